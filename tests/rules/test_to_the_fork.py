"""`--to 3.5`, from a config that is already written for 3.x."""

import pytest

from mmmigrate import MigrateError, check_data, migrate_config, migrate_configs

BASE = """default_scope = 'mmdet'
model = dict(roi_head=dict(bbox_head=dict(cls_predictor_cfg=dict(type='NormedLinear', tempearture=20))))
"""
CHILD = """_base_ = 'base.py'
model = dict(roi_head=dict(bbox_head=dict(cls_predictor_cfg=dict(tempearture=30))))
"""


@pytest.fixture
def write(tmp_path):
    def run(text, name="a.py"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return run


def test_a_family_keeps_its_shape_and_a_second_run_changes_nothing(write, tmp_path):
    write(BASE, "base.py")
    child = write(CHILD, "child.py")
    migrate_configs(tmp_path, in_place=True, to="3.5")
    assert child.read_text().endswith(CHILD.replace("tempearture", "temperature"))
    assert not any(config.changed for config in migrate_configs(tmp_path, check=True, to="3.5").configs)
    assert [finding.code for finding in migrate_config(child, to="3.3").findings] == ["newer-than-target"]


def test_3_3_leaves_it_as_it_is(write):
    assert not migrate_config(write(BASE), to="3.3").changed


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("train_dataloader = dict(dataset=dict(pipeline=[dict(type='Corrupt')]))", "removed-type"),
        ("train_dataloader = dict(dataset=dict(pipeline=[dict(type='Albu')]))", "behaviour-differs"),
        ("from mmengine.config import read_base\nwith read_base():\n    from .base import *", "not-static"),
    ],
)
def test_what_only_the_fork_refuses_is_an_error(write, text, code):
    write(BASE, "base.py")
    config = write(f"{text}\ndefault_scope = 'mmdet'\n")
    on_fork, upstream = (migrate_config(config, to=to).findings for to in ("3.5", "3.3"))
    assert [one.code for one in on_fork if one.severity == "error" and one not in upstream] == [code]


def test_the_data_is_checked_for_the_release_that_the_config_names(write):
    text = "# Migrated to MMDetection 3.5 by mmmigrate.\ntrain_dataloader = dict(dataset=dict(type='Mine'))\n"
    assert check_data(write(text)).release == "3.5.1"


def test_a_release_between_the_targets_is_refused(write):
    with pytest.raises(MigrateError, match=r"3\.3 and 3\.5"):
        migrate_config(write(BASE), to="3.4")
