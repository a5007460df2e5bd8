"""A child that is migrated after its base gives what migrating both together gives, or an error."""

import pytest

from mmmigrate import MigrateError, migrate_config, migrate_configs
from mmmigrate.doctor.fit import check_fit
from mmmigrate.findings import has_errors
from mmmigrate.rules.run import settings_of
from mmmigrate.source.read.config import read_config
from mmmigrate.source.tree import plain
from tests.config.test_trees import contents

REST = """
data = dict(train=dict(type='CocoDataset', ann_file='a', pipeline=[dict(type='LoadImageFromFile')]))
optimizer = dict(type='SGD', lr=0.5)
lr_config = dict(policy='step', step=[8])
runner = dict(type='EpochBasedRunner', max_epochs=12)
"""
MODEL = """model = dict(
    type='RetinaNet', pretrained='r.pth', backbone=dict(type='ResNet', depth=18), neck=None,
    bbox_head=dict(type='{}', num_classes=5, in_channels=8{}))
test_cfg = dict(nms_pre=1000, nms=dict(type='nms', iou_thr=0.5))"""
BASES = {
    "2.x": (MODEL.format("RetinaHead", ", anchor_generator=dict(type='AnchorGenerator')") + REST, None),
    "2.7": (MODEL.format("RetinaHead", ", anchor_generator=dict(type='AnchorGenerator')") + REST, "2.7"),
    "1.x": (MODEL.format("RetinaHead", ", anchor_strides=[8]") + REST, "1.0"),
    "1.x with no anchors": (MODEL.format("FCOSHead", "") + REST, "1.0"),
    "with a val phase": (REST + "workflow = [('train', 1), ('val', 1)]", None),
}
CHILDREN = [
    "optimizer = dict(lr=0.1)",
    "fp16 = dict(loss_scale=512.)",
    "seed = 3",
    "resume_from = 'latest.pth'",
    "total_epochs = 3",
    "work_dir = 'here'",
    "data = dict(imgs_per_gpu=8)",
    "data = dict(train=dict(ann_file='b'))",
    "custom_hooks = [dict(type='ExpMomentumEMAHook', momentum=0.1)]",
    "test_cfg = dict(nms=dict(iou_thr=0.7))",
    "model = dict(pretrained=None)",
    "model = dict(pretrained='other.pth')",
    "model = dict(backbone=dict(depth=34))",
    "model = dict(backbone=dict(_delete_=True, type='ResNeXt', depth=50))",
    "model = dict(bbox_head=dict(num_classes=3))",
    "model = dict(test_cfg=dict(min_bbox_size=0))",
]


def settings(path):
    return {name: value for name, value in plain(settings_of(read_config(path).tree)).items() if value}


@pytest.mark.parametrize("to", ["2.28", "3.3"])
@pytest.mark.parametrize("base", BASES)
def test_the_same_or_an_error(tmp_path, base, to):
    text, source = BASES[base]
    (tmp_path / "base.py").write_text(text)
    children = [line for line in CHILDREN if "model" in text or not line.startswith(("model", "test_cfg"))]
    for index, line in enumerate(children):
        (tmp_path / f"kid{index}.py").write_text(f"_base_ = 'base.py'\n{line}\n")
    together = tmp_path / ".together"
    migrate_configs(tmp_path, output=together, to=to, source=source)
    assert "mixed-releases" not in [one.code for one in migrate_configs(together, check=True, to=to).findings]
    migrate_configs(tmp_path / "base.py", in_place=True, to=to, source=source)
    passed = []
    for index, line in enumerate(children):
        kid = tmp_path / f"kid{index}.py"
        before = kid.read_text()
        if "mixed-releases" in [one.code for one in migrate_configs(kid, in_place=True, to=to).findings]:
            assert kid.read_text() == before
        else:
            assert settings(kid) == settings(together / kid.name), line
            passed.append(line)
    assert "work_dir = 'here'" in passed
    assert ("optimizer = dict(lr=0.1)" in passed) == (to == "2.28")


@pytest.fixture
def kid(tmp_path):
    (tmp_path / "base.py").write_text(BASES["2.x"][0])
    migrate_configs(tmp_path, in_place=True, to="3.3")
    return tmp_path / "kid.py"


def test_check_doctor_and_a_single_file_all_see_it(cli, kid):
    kid.write_text("_base_ = 'base.py'\noptimizer = dict(lr=0.1)\nseed = 3\n")
    run = cli("config", "kid.py", "--to", "3.3", "--check")
    assert (run.code, run.out) == (1, "kid.py needs migrating to 3.3\n")
    assert "kid.py:2: error[mixed-releases] 3.x ignores these settings of 2.x: optimizer, seed" in run.err
    assert check_fit(kid, None).findings[0].code == "mixed-releases"
    with pytest.raises(MigrateError, match="mixed-releases"):
        migrate_config(kid, to="3.3")


@pytest.mark.parametrize(
    "text",
    [
        "optim_wrapper = dict(optimizer=dict(lr=0.1))\nmodel = dict(test_cfg=dict(min_bbox_size=0))",
        "model = dict(bbox_head=dict(num_classes=3))",
        "# Migrated to MMDetection 3.3 by mmmigrate.\nmodel = dict(test_cfg=dict(min_bbox_size=0))",
    ],
)
def test_a_new_child_is_no_error(kid, text):
    kid.write_text(f"_base_ = 'base.py'\n{text}\n")
    result = migrate_configs(kid, check=True, to="3.3")
    assert "mixed-releases" not in [one.code for one in result.findings]
    assert not result.configs[-1].changed


def test_a_child_that_cannot_be_migrated_keeps_its_other_bases_old(kid, tmp_path):
    (tmp_path / "runtime.py").write_text("checkpoint_config = dict(interval=2)\n")
    kid.write_text("_base_ = ['base.py', 'runtime.py']\n")
    before = contents(tmp_path)
    with pytest.raises(MigrateError, match="mixed-releases"):
        migrate_configs(tmp_path, in_place=True, to="3.3")
    assert contents(tmp_path) == before


def test_a_stray_key_of_3x_does_not_hold_a_base_back(tmp_path):
    runtime = "checkpoint_config = dict(interval=5)\ndefault_hooks = dict(checkpoint=dict(interval=1))\n"
    (tmp_path / "runtime.py").write_text(runtime)
    (tmp_path / "child.py").write_text(f"_base_ = 'runtime.py'\n{REST}")
    findings = migrate_configs(tmp_path, in_place=True, to="3.3").findings
    assert [one.line for one in findings if one.code == "mixed-releases"] == [2]
    assert read_config(tmp_path / "child.py").tree.find("default_hooks.checkpoint.interval") == 5
    assert "checkpoint_config" not in read_config(tmp_path / "child.py").tree
    again = migrate_configs(tmp_path, check=True, to="3.3")
    assert not has_errors(again.findings)
    assert not any(one.changed for one in again.configs)
