"""Builds and trains migrated configs with real mmdet 2.28.2."""

import copy
import json
import re
from contextlib import contextmanager
from unittest import mock

from mmmigrate import migrate_config

_SIZE = 160


def load(old, folder, **options):
    """Migrate `old` to stock geometry, and read the result as mmdet does. tests/runtime has the exact one."""
    from mmcv import Config

    import mmmigrate.compat  # noqa: F401  (a config's own `custom_imports` may name what is not here)

    result = migrate_config(old, **{"geometry": "legacy", **options})
    path = folder / "migrated.py"
    path.write_text(result.text, encoding="utf-8")
    return Config.fromfile(str(path), import_custom_modules=False), result.findings


@contextmanager
def _no_random_weights():
    """Filling layers with noise takes most of the time that a build takes."""
    import torch

    with mock.patch.object(torch.nn.init, "kaiming_uniform_"), mock.patch.object(
        torch.nn.init, "kaiming_normal_"
    ):
        yield


def build_model(config):
    from mmcv.runner import build_optimizer
    from mmdet.models import build_detector

    with _no_random_weights():
        model = build_detector(copy.deepcopy(config.model), config.get("train_cfg"), config.get("test_cfg"))
    if "optimizer" in config:
        build_optimizer(model, config.optimizer)
    return model


def _datasets(value):
    if isinstance(value, (list, tuple)):
        return [dataset for item in value for dataset in _datasets(item)]
    inner = value.get("dataset") or value.get("datasets")
    return [value, *_datasets(inner)] if inner else [value]


def build_pipelines(config):
    from mmdet.datasets.pipelines import Compose

    for split in ("train", "val", "test"):
        for dataset in _datasets(config.get("data", {}).get(split) or []):
            Compose(copy.deepcopy(dataset.get("pipeline", [])))


def write_coco(folder, names):
    """Two images with two objects each, as boxes, masks and semantic maps. Returns a dataset's arguments."""
    from PIL import Image

    images, annotations = [], []
    for number in (1, 2):
        Image.effect_noise((_SIZE, _SIZE), 60).convert("RGB").save(folder / f"{number}.jpg")
        Image.new("L", (_SIZE, _SIZE), number).save(folder / f"{number}.png")
        images.append(dict(id=number, file_name=f"{number}.jpg", width=_SIZE, height=_SIZE))
        for category, (x, y, w, h) in ((1, (10, 20, 70, 60)), (len(names), (60, 70, 90, 80))):
            outline = [[x, y, x + w, y, x + w, y + h, x, y + h]]
            shape = dict(bbox=[x, y, w, h], segmentation=outline, area=w * h, iscrowd=0)
            annotations.append(dict(id=len(annotations) + 1, image_id=number, category_id=category, **shape))
    categories = [dict(id=number, name=name) for number, name in enumerate(names, 1)]
    path = folder / "annotations.json"
    path.write_text(json.dumps(dict(images=images, annotations=annotations, categories=categories)))
    return dict(
        type="CocoDataset", ann_file=str(path), img_prefix=str(folder), seg_prefix=str(folder), classes=names
    )


def _shrink(value):
    """Small images and few RoIs, so that a step takes seconds."""
    for item in value.values() if isinstance(value, dict) else value:
        if isinstance(item, (dict, list)):
            _shrink(item)
    if isinstance(value, dict):
        steps = [value, *value.get("transforms", ())]
        if value.get("img_scale") and all(step.get("keep_ratio", True) for step in steps):
            value["img_scale"] = (_SIZE, _SIZE)
        if "pos_fraction" in value:
            value["num"] = min(value["num"], 16)
        if "max_per_img" in value:
            value["max_per_img"] = min(value["max_per_img"], 16)


def class_count(config):
    counts = re.findall(r"'num_classes': (\d+)", repr(config.model))
    return int(counts[0]) if counts else 1


def train_and_detect(config, folder):
    """One epoch of one step through mmdet's own loop, then a test image. Returns the losses."""
    import torch
    from mmcv.parallel import MMDataParallel
    from mmdet.apis import set_random_seed, train_detector
    from mmdet.datasets import build_dataloader, build_dataset
    from mmdet.models import build_detector

    set_random_seed(0)
    _shrink(config._cfg_dict)
    data = write_coco(folder, [f"class {number}" for number in range(class_count(config))])
    train, test = (_datasets(config.data[split])[-1] for split in ("train", "test"))
    train.update(data)
    test.update(data, test_mode=True)
    config.data.update(samples_per_gpu=2, workers_per_gpu=0)
    config.log_config = dict(interval=1, hooks=[dict(type="TextLoggerHook")])
    config.runner.max_epochs = 1
    config.merge_from_dict(dict(work_dir=str(folder), seed=0, gpu_ids=[0], device="cpu", log_level="ERROR"))
    config.merge_from_dict(dict(load_from=None, resume_from=None, checkpoint_config=None))
    config.workflow = [("train", 1)]

    # No weights are fetched.
    assert "pretrained" not in config.model
    for part in (config.model.backbone, config.model.get("roi_head", {}).get("shared_head", {})):
        part.pop("init_cfg", None)
    model = build_detector(config.model)
    model.init_weights()
    dataset = build_dataset(train)
    model.CLASSES = dataset.CLASSES
    before = [parameter.clone() for parameter in model.parameters()]
    train_detector(model, [dataset], config, timestamp="run")
    assert not all(map(torch.equal, before, model.parameters()))

    batch = next(iter(build_dataloader(build_dataset(test), 1, 0, dist=False, shuffle=False)))
    with torch.no_grad():
        assert len(MMDataParallel(model.eval())(return_loss=False, rescale=True, **batch)) == 1
    step = json.loads((folder / "run.log.json").read_text().splitlines()[-1])
    return {key: value for key, value in step.items() if "loss" in key}
