"""Each edit that a finding asks for is made as worded. Real mmdet fails before it, and trains after it."""

import importlib
import re
import sys
from pathlib import Path
from typing import Callable, NamedTuple

import pytest

import mmmigrate
from mmmigrate.runtime.adapters import adapter
from tests.conftest import MMDET_MAJOR, TARGET
from tests.data.projects import Project

pytestmark = [pytest.mark.mmdet, pytest.mark.fork]

MODEL = """model = dict(
    type='RetinaNet',
    backbone=dict(type='ResNet', depth=18, base_channels=4),
    neck=dict(type='FPN', in_channels=[4, 8, 16, 32], out_channels=4, num_outs=4),
    bbox_head=dict(type='RetinaHead', num_classes=2, in_channels=4, feat_channels=4, stacked_convs=1,
        anchor_generator=dict(type='AnchorGenerator', scales=[4], ratios=[1.0], strides=[4, 8, 16, 32]),
        loss_cls=dict(type='FocalLoss', use_sigmoid=True)),
    train_cfg=dict(assigner=dict(type='MaxIoUAssigner', pos_iou_thr=0.5, neg_iou_thr=0.4),
        allowed_border=-1, pos_weight=-1, debug=False),
    test_cfg=dict(nms_pre=9, score_thr=0.05, nms=dict(type='nms', iou_threshold=0.5), max_per_img=5))
"""
DATA = "metainfo=dict(classes=('cat', 'dog')), ann_file='train.json', data_prefix=dict(img='train/')"
V2 = f"""{MODEL}
steps = [dict(type='LoadImageFromFile'), dict(type='LoadAnnotations'),
    dict(type='Resize', img_scale=(96, 64)),
    dict(type='RandomFlip', flip_ratio=0.5), dict(type='Normalize', mean=[120] * 3, std=[60] * 3),
    dict(type='Pad', size_divisor=32), dict(type='DefaultFormatBundle'),
    dict(type='Collect', keys=['img', 'gt_bboxes', 'gt_labels'])]
data = dict(samples_per_gpu=2, workers_per_gpu=0, train=dict(type='CocoDataset', classes=('cat', 'dog'),
    ann_file='train.json', img_prefix='train/', pipeline=steps))
optimizer = dict(type='SGD', lr=0.001, momentum=0.9)
optimizer_config = dict(grad_clip=None)
lr_config = dict(policy='fixed')
runner = dict(type='EpochBasedRunner', max_epochs=1)
"""
PREPROCESSOR = "model['data_preprocessor'] = dict(type='DetDataPreprocessor', pad_size_divisor=32)\n"
STEPS = "[dict(type='LoadImageFromFile'), dict(type='LoadAnnotations'), dict(type='PackDetInputs')]"
DATASET = f"dict(type='CocoDataset', {DATA}, pipeline={STEPS})"
V3 = f"""default_scope = 'mmdet'
{MODEL}{PREPROCESSOR}
train_dataloader = dict(batch_size=2, dataset={DATASET})
optim_wrapper = dict(type='OptimWrapper', optimizer=dict(type='SGD', lr=0.001, momentum=0.9))
"""
BASE = V2 if MMDET_MAJOR == 2 else V3
CHILD = "_base_ = 'base.py'\n"
OPTIMIZER = "optimizer = dict({})" if MMDET_MAJOR == 2 else "optim_wrapper = dict(optimizer=dict({}))"
SWIN = "type='SwinTransformer', depths=[1] * 4, num_heads=[1] * 4"
RESNET = "type='ResNet', depth=18, base_channels=4"
OWN_HEAD = f"""from mmdet.models import RetinaHead
from {"mmdet.models import HEADS as MODELS" if MMDET_MAJOR == 2 else "mmdet.registry import MODELS"}


@MODELS.register_module()
class HarbourRetinaHead(RetinaHead):
    pass
"""


class Case(NamedTuple):
    config: str
    fix: str
    """A pattern of the fix."""
    edit: Callable[[str, re.Match], str]
    base: str = BASE
    majors: tuple = (2, 3)


def instead_of(old):
    return lambda text, fix: text.replace(old, fix[1])


def with_delete(text, _):
    return re.sub(r"dict\((?=type=)", "dict(_delete_=True, ", text, count=1)


def with_step(step):
    return V3.replace("dict(type='PackDetInputs')", f"{step}, dict(type='PackDetInputs')")


def wrapped(inner):
    return V3.replace(DATASET, f"dict(type='RepeatDataset', times=2, dataset={inner})")


OLD_RESIZE, OLD_FLIP = "dict(type='Resize', img_scale=(96, 64))", "dict(type='RandomFlip', flip_ratio=0.5)"
OLD_SCALES = "dict(type='Resize', img_scale=[(96, 64), (96, 48)], multiscale_mode='value')"
IN_PLACE, ONLY_3 = r"write (.*) in place of this step", dict(majors=(3,))
PIPELINE_ON_WRAPPER = f"{CHILD}train_dataloader = dict(dataset=dict(pipeline={STEPS}))"
CASES = {
    "another optimizer": Case(
        CHILD + OPTIMIZER.format("type='AdamW', lr=0.001"), "add _delete_=True to this dict$", with_delete
    ),
    "another backbone": Case(
        f"{CHILD}model = dict(backbone=dict({SWIN}, embed_dims=4))",
        "_delete_=True to this dict$",
        with_delete,
    ),
    "another neck that keeps some arguments": Case(
        f"{CHILD}model = dict(neck=dict(type='ChannelMapper'))",
        "_delete_=True to this dict, and copy .*: `in_channels`, `out_channels`, `num_outs`$",
        lambda text, fix: with_delete(text, fix).replace(
            "'ChannelMapper'", "'ChannelMapper', in_channels=[4, 8, 16, 32], out_channels=4, num_outs=4"
        ),
        BASE.replace("num_outs=4", "num_outs=4, start_level=0"),
    ),
    "a wrapper over the base's dataset": Case(
        f"{CHILD}train_dataloader = dict(dataset=dict(type='RepeatDataset', times=2, dataset={DATASET}))",
        "add _delete_=True to this dict$",
        with_delete,
        **ONLY_3,
    ),
    "a pipeline above two wrappers": Case(
        PIPELINE_ON_WRAPPER,
        "move it into `dataset.dataset`$",
        lambda *_: (
            f"{CHILD}train_dataloader = dict(dataset=dict(dataset=dict(dataset=dict(pipeline={STEPS}))))"
        ),
        wrapped(f"dict(type='RepeatDataset', times=2, dataset={DATASET})"),
        **ONLY_3,
    ),
    "a pipeline above a list of datasets": Case(
        PIPELINE_ON_WRAPPER,
        "into each dataset in `dataset.datasets`; .* copy all of it from base.py$",
        lambda *_: f"{CHILD}train_dataloader = dict(dataset=dict(dataset=dict(datasets=[{DATASET}])))",
        wrapped(f"dict(type='ConcatDataset', datasets=[{DATASET}])"),
        **ONLY_3,
    ),
    "Resize of 2.x": Case(with_step(OLD_RESIZE), IN_PLACE, instead_of(OLD_RESIZE), **ONLY_3),
    "scales of 2.x": Case(with_step(OLD_SCALES), IN_PLACE, instead_of(OLD_SCALES), **ONLY_3),
    "RandomFlip of 2.x": Case(with_step(OLD_FLIP), IN_PLACE, instead_of(OLD_FLIP), **ONLY_3),
    "Collect": Case(
        V3.replace("'PackDetInputs'", "'Collect'"), IN_PLACE, instead_of("dict(type='Collect')"), **ONLY_3
    ),
    "DefaultFormatBundle": Case(
        with_step("dict(type='DefaultFormatBundle')"), "^remove it", lambda *_: V3, **ONLY_3
    ),
    "no preprocessor": Case(
        V3.replace(PREPROCESSOR, ""),
        r"add (data_preprocessor=.*) to `model`",
        lambda text, fix: text.replace("type='RetinaNet',", f"type='RetinaNet', {fix[1]},"),
        **ONLY_3,
    ),
    "a float for mlp_ratio": Case(
        V3.replace(RESNET, f"{SWIN}, embed_dims=4, mlp_ratio=4."),
        "write (.*)",
        instead_of("mlp_ratio=4."),
        **ONLY_3,
    ),
    "a misspelt argument": Case(
        BASE.replace("out_channels=4, num", "out_chanels=4, num"), "write `(.*)`", instead_of("out_chanels")
    ),
    "an argument of nothing": Case(
        BASE.replace("depth=18", "depth=18, tint=1"), "^remove it", lambda *_: BASE
    ),
    "a misspelt type": Case(BASE.replace("'FPN'", "'Fpn'"), r"write (\w+),", instead_of("Fpn"), majors=(2,)),
    "a class that nothing imports": Case(
        BASE.replace("'RetinaHead'", "'HarbourRetinaHead'"),
        r"add ('.*') to custom_imports",
        lambda text, fix: f"{text}custom_imports = dict(imports=[{fix[1]}])\n",
        majors=(2,),
    ),
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Project(major=MMDET_MAJOR).write(".")
    Path("harbour").mkdir()
    Path("harbour/heads.py").write_text(OWN_HEAD)
    importlib.invalidate_caches()
    yield tmp_path
    sys.modules.pop("harbour", None)


def one_step(config):
    """With nothing of ours between the file and mmdet."""
    cfg = adapter().Config.fromfile(config)
    model = adapter().build_model(cfg)
    dataset = adapter().dataset(cfg.data.train if MMDET_MAJOR == 2 else cfg.train_dataloader.dataset, "train")
    return adapter().trainer(model.train(), cfg)([dataset[0], dataset[1]])["loss"]


def errors(config):
    return [one for one in mmmigrate.migrate_config(config, to=TARGET).findings if one.severity == "error"]


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if MMDET_MAJOR in case.majors])
def test_the_fix_mends_the_fault(name, folder):
    case = CASES[name]
    Path("base.py").write_text(case.base)
    Path("cfg.py").write_text(case.config)
    with pytest.raises((TypeError, KeyError)):
        one_step("cfg.py")
    found = errors("cfg.py")
    assert {(finding.file, finding.fix) for finding in found} == {("cfg.py", found[0].fix)}
    fix = re.search(case.fix, found[0].fix.partition("; if it is left")[0])
    assert fix, found[0].fix
    Path("mended.py").write_text(case.edit(case.config, fix))
    assert errors("mended.py") == [] and one_step("mended.py") > 0


def test_a_config_of_swins_authors_trains_with_no_edit(folder):
    theirs = f"{SWIN}, embed_dim=4, ape=False, use_checkpoint=False, mlp_ratio=4., patch_norm=True"
    hook = "type='DistOptimizerHook', update_interval=1, coalesce=True, bucket_size_mb=-1, grad_clip=None"
    text = V2.replace(RESNET, theirs).replace("grad_clip=None", hook).replace("Runner'", "RunnerAmp'")
    Path("cfg.py").write_text(text)
    assert mmmigrate.migrate_config("cfg.py", output="new.py", to=TARGET).findings == ()
    assert one_step("new.py") > 0


@pytest.mark.mmdet(2)
def test_the_average_resumes_once_the_hook_has_the_file_too(folder):
    import torch
    from mmdet.apis import train_detector

    def resumed(more):
        """The hook's copy of a tensor, before the first step of a run that has one epoch to go."""
        rest = "log_config = checkpoint_config = load_from = None\nworkflow = [('train', 1)]\n"
        rest += "log_level, gpu_ids, seed, device, work_dir = 'ERROR', [0], 0, 'cpu', '.'\n"
        rest += "data['val'] = data['test'] = data['train']\n"
        Path("run.py").write_text(V2 + rest + more)
        cfg = adapter().Config.fromfile("run.py")
        model = adapter().build_model(cfg)
        train_detector(model, adapter().dataset(cfg.data.train, "train"), cfg, meta={})
        return model.state_dict()["ema_backbone_conv1_weight"]

    hook = "custom_hooks = [dict(type='ExpMomentumEMAHook', priority=49)]\n"
    resumed(f"{hook}resume_from, checkpoint_config = None, dict(interval=1)\n")
    saved = torch.load("epoch_1.pth")["state_dict"]["ema_backbone_conv1_weight"]
    assert not resumed(f"{hook}resume_from = 'epoch_1.pth'\n").equal(saved)
    [finding] = [one for one in mmmigrate.migrate_config("run.py").findings if one.code == "ema-not-resumed"]
    mended = hook.replace("priority", re.search("write (.*) in this hook", finding.fix)[1] + ", priority")
    assert resumed(f"{mended}resume_from = 'epoch_1.pth'\n").equal(saved)


@pytest.mark.parametrize(("mode", "is_faulty"), [("RGB", True), ("P", True), ("L", False)])
def test_a_semantic_map_is_faulted_when_mmdet_reads_it_in_colour(folder, mode, is_faulty):
    import mmcv
    from PIL import Image

    Path("maps").mkdir()
    for image in Path("train").iterdir():
        Image.open(image).convert(mode).save(path := Path("maps", image.stem + ".png"))
    text = V2.replace("'LoadAnnotations'", "'LoadAnnotations', with_seg=True")
    Path("cfg.py").write_text(text.replace("img_prefix=", "seg_prefix='maps/', img_prefix="))
    assert ("not-a-label-map" in [one.code for one in mmmigrate.check_data("cfg.py").findings]) == is_faulty
    assert (mmcv.imfrombytes(path.read_bytes(), flag="unchanged").ndim == 3) == is_faulty
