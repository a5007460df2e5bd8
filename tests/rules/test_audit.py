"""Whatever the rules leave that the target would refuse is a finding, at its line."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from mmmigrate.knowledge.releases import Target
from tests.rules.migrating import migrate, reported

ROOT = Path(__file__).resolve().parents[2]
FORK = (ROOT / "configs_fixtures/fork_1x.py").read_text(encoding="utf-8")
STOCK = (ROOT / "configs_fixtures/faster_rcnn_1x.py").read_text(encoding="utf-8")


def line_of(word, text):
    return next(number for number, line in enumerate(text.split("\n"), 1) if word in line)


@pytest.mark.parametrize("target", [(2, 0), (2, 9), (2, 28)])
def test_a_stock_config_leaves_nothing(target):
    assert migrate(STOCK, target=Target(*target)).findings == []


@pytest.mark.parametrize("target", [(2, 5), (2, 28), (3, 3)])
def test_each_of_a_forks_types_gets_one_finding(target):
    findings = [
        finding for finding in reported(migrate(FORK, target=Target(*target))) if finding[1] == "unknown-type"
    ]
    names = ("StripNet", "SeverityBBoxHead", "WeldDataset")
    assert findings == [("error", "unknown-type", line_of(f"'{name}'", FORK)) for name in names]


def test_a_forks_types_keep_their_arguments():
    migration = migrate(FORK)
    model, old = migration.config["model"], migration.original["model"]
    assert (model["backbone"], model["roi_head"]["bbox_head"]) == (old["backbone"], old["bbox_head"])
    assert len(migration.findings) == 3


def test_a_type_that_an_import_may_register_is_a_warning():
    text = "custom_imports = dict(imports=['ours'])\nmodel = dict(neck=dict(type='OurNeck'))"
    assert reported(migrate(text)) == [("warning", "unknown-type", 2)]


def test_a_forks_type_is_not_taken_for_the_later_stock_type_of_that_name():
    text = "model = dict(bbox_head=dict(type='GFLHead', num_classes=81, in_channels=8))"
    text += "\ndata = dict(imgs_per_gpu=2)"
    assert reported(migrate(text)) == [("error", "unknown-type", 1)]


@pytest.mark.parametrize(
    ("old", "new", "severity"),
    [
        ("frozen_stages=1", "frozen_stage=1", "error"),
        ("num_fcs=2", "dropout=0.5", "error"),
        ("min_score=0.05", "floor=0.05", "error"),
        ("warmup_iters=500", "warmup_steps=500", "error"),
        ("dict(grad_clip=", "dict(update_interval=2, grad_clip=", "error"),
        ("flip_ratio=0.5", "chance=0.5", "error"),
        ("add_gt_as_proposals=True", "add_truth=True", "note"),
    ],
)
def test_an_argument_that_a_stock_type_lacks(old, new, severity):
    text = STOCK.replace(old, new)
    assert reported(migrate(text)) == [(severity, "unknown-argument", line_of(new, text))]


def test_a_misspelt_argument_gets_its_name():
    (finding,) = migrate(STOCK.replace("frozen_stages", "frozen_stage")).findings
    assert "`frozen_stages`" in finding.fix


def test_parts_with_exact_geometry_are_checked_as_their_stock_types():
    text = STOCK.replace("type='FasterRCNN',", "type='FasterRCNN', pair_train=True,")
    expected = ("error", "unknown-argument", line_of("pair_train", text))
    assert expected in reported(migrate(text, geometry="exact"))


def test_a_missing_argument():
    assert reported(migrate("model = dict(backbone=dict(type='ResNet'))")) == [
        ("error", "missing-argument", 1)
    ]


def test_the_transforms_of_albumentations_are_not_looked_up():
    step = "dict(type='Albu', transforms=[dict(type='Blur')], bbox_params=dict(type='BboxParams'))"
    assert migrate(f"data = dict(train=dict(pipeline=[{step}]))").findings == []


@pytest.mark.parametrize(
    ("rule", "word", "code"),
    [
        ("samples-per-gpu", "imgs_per_gpu", "old-key"),
        ("runner", "total_epochs", "old-key"),
        ("init-cfg", "pretrained", "old-key"),
        ("train-test-cfg", "train_cfg", "old-key"),
        ("proposal-nms", "nms_thr", "old-key"),
        ("roi-layer-arguments", "out_size", "unknown-argument"),
        ("anchor-generator", "anchor_scales", "unknown-argument"),
        ("shared-fc-head", "SharedFCBBoxHead", "removed-type"),
    ],
)
def test_what_a_skipped_rule_leaves(rule, word, code):
    assert (code, line_of(word, STOCK)) in [finding[1:] for finding in reported(migrate(STOCK, skip=[rule]))]


def test_a_part_that_only_running_the_config_would_give():
    text = "import ours\nmodel = dict(\n    rpn_head=ours.head())\ndata = dict(imgs_per_gpu=2)"
    assert reported(migrate(text)) == [("error", "not-static", 3)]


def test_a_type_of_2x_that_3x_lacks():
    text = "model = dict(neck=dict(type='DetrTransformerEncoder'))\ndata = dict(samples_per_gpu=2)"
    assert ("error", "removed-type", 1) in reported(migrate(text, target=Target(3, 3)))


@pytest.mark.mmdet
@pytest.mark.fork
def test_the_tables_are_those_of_the_real_release():
    code = "import list_components as it; print(it.table_text(), it.table_path().read_text(), sep='=====')"
    printed = subprocess.check_output([sys.executable, "-B", "-c", code], cwd=ROOT / "scripts", text=True)
    real, stored = map(json.loads, printed[printed.index("{") :].split("====="))
    assert stored == real


def test_a_rejected_argument_is_one_finding_but_for_the_forks_types_in_it():
    text = """data = dict(samples_per_gpu=2, train=dict(type='CocoDataset', ann_file='a.json', pipeline=[],
    template_pipeline=[
        dict(type='Resize', img_scale=(64, 48)),
        dict(type='AlignToTemplate'),
        dict(type='Collect', keys=['img'])]))"""
    errors = [
        finding[1:] for finding in reported(migrate(text, target=Target(3, 3))) if finding[0] == "error"
    ]
    assert errors == [("unknown-argument", 2), ("unknown-type", 4)]
