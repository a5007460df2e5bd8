"""Real mmdet loads the result of each rule's example, and builds every component that it holds."""

import copy
import importlib
import json
import logging
import pickle
from pathlib import Path

import pytest

from scripts import generated
from tests.conftest import MMDET_MAJOR, TARGET

pytestmark = [pytest.mark.mmdet, pytest.mark.fork]

EXAMPLES = [
    path.parent
    for path in sorted(generated.FIXTURES.glob("rules/*/before.py"))
    if generated.options_of(path).get("to", "2.28") == TARGET
]
# The words of the error, where the example's point is that mmdet refuses it, or the stack lacks a package.
REFUSED = {
    "optimizer-arguments": "amsgrad",
    "albu-fields": "albumentations",
    "mmpretrain": "mmpretrain",
    "frozen-parameters": "ThawHook",
}
# Their constructors only store these.
BUILT_LATER = ("train_cfg", "test_cfg", "init_cfg")
WITHOUT_TYPE = ("lr_config", "optimizer_config")


def builders_of_both(torch, ops):
    from mmcv.cnn import build_conv_layer
    from mmcv.cnn.bricks.transformer import build_attention

    def dcn(cfg):
        cfg.pop("fallback_on_stride", None)
        return build_conv_layer(cfg, 4, 4, 3)

    return dict(
        dcn=dcn,
        attn_cfgs=build_attention,
        roi_layer=lambda cfg: getattr(ops, cfg.pop("type"))(**cfg),
        nms=lambda cfg: ops.batched_nms(torch.ones(1, 4), torch.ones(1), torch.zeros(1), cfg),
    )


def builders_of_v2(torch, layer):
    from mmcv import runner
    from mmcv.cnn import INITIALIZERS
    from mmdet import core, datasets, models

    def new_runner(cfg):
        parts = dict(model=models.BaseDetector.__new__(models.RPN), logger=logging.Logger("quiet"))
        return runner.build_runner(cfg, parts)

    def hook_of(method):
        return lambda cfg: getattr(new_runner(dict(type="EpochBasedRunner")), method)(cfg)

    def dataset(cfg):
        return datasets.build_dataset(cfg, dict(test_mode=True, pipeline=[]))

    return dict(
        dict.fromkeys(("train", "val", "test"), dataset),
        model=models.DETECTORS.build,
        pipeline=datasets.PIPELINES.build,
        assigner=core.build_assigner,
        sampler=core.build_sampler,
        init_cfg=INITIALIZERS.build,
        optimizer=lambda cfg: core.build_optimizer(layer, cfg),
        runner=new_runner,
        lr_config=hook_of("register_lr_hook"),
        optimizer_config=hook_of("register_optimizer_hook"),
        custom_hooks=hook_of("register_custom_hooks"),
    )


def builders_of_v3(torch, layer):
    from mmdet import registry
    from mmengine.optim import build_optim_wrapper
    from mmengine.runner import Runner

    runner = Runner(layer, "work", log_level="ERROR", default_scope="mmdet", experiment_name=Path.cwd().name)
    loader, optimizer = torch.utils.data.DataLoader([0]), torch.optim.SGD(layer.parameters(), 0.1)

    def loop(cfg):
        more = {} if "Train" in cfg["type"] else dict(evaluator=[])
        return registry.LOOPS.build(dict(cfg, runner=runner, dataloader=loader, **more))

    def sampler(cfg):
        if cfg["type"] in registry.DATA_SAMPLERS:
            return registry.DATA_SAMPLERS.build(dict(cfg, dataset=[0]))
        return registry.TASK_UTILS.build(cfg)

    return dict(
        **dict.fromkeys(("pipeline", "tta_pipeline"), registry.TRANSFORMS.build),
        **dict.fromkeys(("train_cfg", "val_cfg", "test_cfg"), loop),
        **dict.fromkeys(("val_evaluator", "test_evaluator"), runner.build_evaluator),
        **dict.fromkeys(("custom_hooks", "default_hooks"), runner.register_hook),
        model=registry.MODELS.build,
        cls_predictor_cfg=lambda cfg: registry.MODELS.build(dict(cfg, in_features=2, out_features=2)),
        tta_model=lambda cfg: registry.MODELS.build(dict(cfg, module=layer)),
        dataset=lambda cfg: registry.DATASETS.build(dict(cfg, lazy_init="ann_file" not in repr(cfg))),
        assigner=registry.TASK_UTILS.build,
        sampler=sampler,
        batch_sampler=lambda cfg: registry.DATA_SAMPLERS.build(
            dict(cfg, sampler=loader.sampler, batch_size=1)
        ),
        init_cfg=registry.WEIGHT_INITIALIZERS.build,
        optim_wrapper=lambda cfg: build_optim_wrapper(layer, cfg),
        param_scheduler=lambda cfg: registry.PARAM_SCHEDULERS.build(
            dict(cfg, optimizer=optimizer, epoch_length=9)
        ),
        visualizer=lambda cfg: registry.VISUALIZERS.build(dict(cfg, name="example", save_dir="work")),
        log_processor=runner.build_log_processor,
    )


@pytest.fixture(scope="module")
def builders(tmp_path_factory):
    """By the key that a component stands under. Any other is a part of a model."""
    import torch
    from mmcv import ops

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("examples"))
        for name in ("kaiming_uniform_", "kaiming_normal_"):  # Noise takes most of a build's time.
            patch.setattr(torch.nn.init, name, lambda tensor, *_, **__: tensor)
        layer = torch.nn.Linear(1, 1)
        layer.test_step = None
        yield {
            **builders_of_both(torch, ops),
            **(builders_of_v2 if MMDET_MAJOR == 2 else builders_of_v3)(torch, layer),
        }


def components(value, key, is_built=False):
    """Each outermost dict with a type, with the key that it stands under."""
    if isinstance(value, (list, tuple)):
        for item in value:
            yield from components(item, key, is_built)
    elif isinstance(value, dict):
        is_component = "type" in value or key in WITHOUT_TYPE
        if is_component and not is_built:
            yield key, value
        for inner, item in value.items():
            is_inside = (is_built or is_component) and inner not in BUILT_LATER
            yield from components(item, key if key == "default_hooks" else inner, is_inside)


def write_empty_annotations(value):
    for item in value.values() if isinstance(value, dict) else value:
        if isinstance(item, (dict, list, tuple)):
            write_empty_annotations(item)
    if isinstance(value, dict) and value.get("ann_file"):
        path = Path(value["ann_file"])
        path.parent.mkdir(parents=True, exist_ok=True)
        coco = json.dumps(dict(images=[], annotations=[], categories=[])).encode()
        path.write_bytes({".json": coco, ".pkl": pickle.dumps([])}.get(path.suffix, b""))
        if MMDET_MAJOR == 3 and "Metric" not in value["type"]:
            value["serialize_data"] = False  # An empty list cannot be serialised.


def build_all(folder, builders):
    from mmmigrate.knowledge.settings import SETTINGS
    from mmmigrate.runtime.adapters import adapter

    config = adapter().Config.fromfile(str(folder / "after.py"), import_custom_modules=False)
    for name in {"mmmigrate.exact", "mmmigrate.compat"} & set(
        config.get("custom_imports", {}).get("imports", ())
    ):
        importlib.import_module(name)
    settings = {key: config[key] for key in config if key in SETTINGS}
    assert settings
    write_empty_annotations(settings)
    for key, cfg in components(settings, ""):
        builders.get(key, builders["model"])(copy.deepcopy(cfg))


@pytest.mark.parametrize("folder", EXAMPLES, ids=lambda folder: folder.name)
def test_mmdet_builds_what_a_rule_writes(folder, builders):
    if folder.name not in REFUSED:
        build_all(folder, builders)
        return
    with pytest.raises(Exception, match=REFUSED[folder.name]):
        build_all(folder, builders)
