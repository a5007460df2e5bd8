"""`mmmigrate config` adds the hook to the configs that need it, and to no others."""

from pathlib import Path

import pytest

from mmmigrate.knowledge.releases import Release, Target
from mmmigrate.rules.run import migrate_tree
from mmmigrate.source.read.config import read_text
from mmmigrate.weights.facts import checkpoint_facts
from tests.weights.handmade import tensors, zipped

REFERENCE = Path(__file__).parent.parent / "reference_1x"
ZOO = "https://download.openmmlab.com/mmdetection/"
BACKBONE = "model = dict(type='RetinaNet', backbone=dict(type={!r}, init_cfg=dict(type='Pretrained', {})))\n"


def migrated(text, target=(2, 28), source=None):
    """The modules that the result imports, and what is said about its checkpoints."""
    migration = migrate_tree(
        read_text(text, "config.py"),
        Target(*target),
        source and Release(*source),
        read_checkpoint=checkpoint_facts,
    )
    found = [f for f in migration.findings if f.code in ("detector-as-pretrained", "old-checkpoint")]
    imports = migration.config.find("custom_imports.imports", [])
    return [name for name in imports if name == "mmmigrate.hook" or not name.startswith("mmmigrate.")], found


def pretrained(name, more="", kind="ResNet", **options):
    return migrated(
        BACKBONE.format(kind, f"checkpoint={str(name)!r}, {more}"), source=Release(2, 28), **options
    )


def old(family, line):
    return (REFERENCE / family / "config.py").read_text() + f"\n{line}\n"


@pytest.mark.parametrize(
    "name", [ZOO + "v2.0/pisa/x-0.pth", "weights/cascade_rcnn_r50.pth", "work_dirs/mine/epoch_12.pth"]
)
def test_a_whole_detector_as_pretrained_gets_the_hook_and_both_cures(name):
    imports, [finding] = pretrained(name)
    assert imports == ["mmmigrate.hook"] and finding.line == 1
    assert "mmmigrate.hook" in finding.message and "load_from" in finding.fix


@pytest.mark.parametrize(
    "name", ["torchvision://resnet50", "/home/me/mmdetection/faster_rcnn/resnet50.pth", "yolox_backbone.pth"]
)
def test_a_backbones_own_weights_need_nothing(name):
    assert pretrained(name) == ([], [])


def test_a_prefix_or_swins_own_loader_already_does_the_work():
    assert pretrained("mask_rcnn.pth", "prefix='backbone.'") == ([], [])
    assert pretrained("mask_rcnn.pth", kind="SwinTransformer") == ([], [])


def test_a_file_at_hand_is_judged_by_its_keys(tmp_path):
    (tmp_path / "weights.pth").write_bytes(zipped(tensors({"backbone.conv1.weight": (1,)})))
    (tmp_path / "mask_rcnn.pth").write_bytes(zipped(tensors({"conv1.weight": (1,)})))
    assert pretrained(tmp_path / "weights.pth")[0] == ["mmmigrate.hook"]
    assert pretrained(tmp_path / "mask_rcnn.pth") == ([], [])
    assert migrated(old("faster_rcnn", f"load_from = {str(tmp_path / 'weights.pth')!r}")) == ([], [])


@pytest.mark.parametrize("imports", ["['mine']", "'mine'", "('mine',)", "['mine', 'mmmigrate.hook']"])
def test_the_hook_joins_existing_imports_once(imports):
    line = f"custom_imports = dict(imports={imports})\nmodel['pretrained'] = 'latest.pth'"
    assert migrated(old("retinanet", line))[0] == ["mine", "mmmigrate.hook"]


def test_a_target_too_old_for_the_hook_gets_only_the_other_cure():
    imports, [finding] = migrated(old("retinanet", "model['pretrained'] = 'latest.pth'"), target=Target(2, 5))
    assert imports == [] and "load_from" in finding.fix


@pytest.mark.parametrize(
    ("family", "line", "needed"),
    [
        ("faster_rcnn", "load_from = 'mine.pth'", True),
        ("faster_rcnn", "resume_from = 'mine.pth'", True),
        ("ssd300", "load_from = 'mine.pth'", True),
        ("faster_rcnn", f"load_from = '{ZOO}v2.0/faster_rcnn/x.pth'", False),
        ("faster_rcnn", "load_from = None", False),
        ("retinanet", "load_from = 'mine.pth'", False),
    ],
)
def test_a_1x_checkpoint_gets_the_hook_where_its_layout_changed(family, line, needed):
    assert migrated(old(family, line))[0] == ["mmmigrate.hook"] * needed


@pytest.mark.parametrize(("head", "key"), [("DETRHead", "load_from"), ("RetinaHead", "resume_from")])
def test_a_2x_checkpoint_may_need_the_hook_on_3x(head, key):
    text = f"model = dict(bbox_head=dict(type={head!r}))\n{key} = 'mine.pth'\n"
    assert migrated(text, (2, 28), (2, 28))[0] == []
    assert migrated(text, (3, 3), (2, 28))[0] == ["mmmigrate.hook"]


@pytest.mark.parametrize(
    ("coder", "version", "is_warned"),
    [("Delta", "1.2.0+abc", True), ("LegacyDelta", "1.2.0", False), ("Delta", "2.11.0", False)],
)
def test_1x_weights_in_a_config_ported_by_hand_are_said_to_detect_otherwise(
    tmp_path, coder, version, is_warned
):
    content = dict(meta=dict(mmdet_version=version), state_dict=tensors({"backbone.conv1.weight": (1,)}))
    (tmp_path / "mine.pth").write_bytes(zipped(content))
    text = f"load_from = {str(tmp_path / 'mine.pth')!r}\n"
    text += f"model = dict(bbox_head=dict(type='RetinaHead', bbox_coder=dict(type='{coder}XYWHBBoxCoder')))"
    findings = migrate_tree(
        read_text(text, "config.py"), source=Release(2, 28), read_checkpoint=checkpoint_facts
    ).findings
    assert [one.line for one in findings if one.code == "checkpoint-geometry"] == [2] * is_warned
