"""What changed within 2.x, and the arguments of optimizers."""

import inspect

import pytest

from mmmigrate import migrate_config
from mmmigrate.knowledge.parameters import OPTIMIZER_ARGUMENTS
from mmmigrate.knowledge.releases import Release
from tests.rules.migrating import migrate, reported

RPN = "model = dict(rpn_head=dict(type='RPNHead', in_channels=8), test_cfg=dict(rpn=dict(min_bbox_size=0)))"
DENSE = """model = dict(test_cfg=dict(nms_pre=100),
    bbox_head=dict(type='FCOSHead', num_classes=%d, in_channels=8))"""


@pytest.mark.parametrize(("minor", "size"), [(0, -1), (12, -1), (13, 0), (14, -1), (15, 0)])
def test_the_rpn_keeps_empty_proposals_if_it_did(minor, size):
    assert migrate(RPN, source=Release(2, minor)).config.find("model.test_cfg.rpn.min_bbox_size") == size


@pytest.mark.parametrize(("minor", "stock", "limit"), [(17, False, 100), (17, True, 300), (18, False, 100)])
def test_nms_pre_keeps_every_class_of_its_anchors(minor, stock, limit):
    migration = migrate(DENSE % 3, source=Release(2, minor), stock=stock)
    assert migration.config.find("model.test_cfg.nms_pre") == limit
    assert migration.config.find("model.test_cfg.by_anchor", False) == (minor == 17 and not stock)
    assert reported(migration) == [("error" if stock else "note", "needs-mmmigrate", 1)] * (minor == 17)


def test_a_head_that_counts_anchors_on_2_28_still_does_on_3_3(tmp_path):
    (tmp_path / "old.py").write_text(DENSE % 3)
    migrate_config(tmp_path / "old.py", source="2.17", output=tmp_path / "two.py")
    text = migrate_config(tmp_path / "two.py", to="3.3").text
    assert "'mmmigrate.FCOSHead'" in text and "by_anchor=True" in text and text.count("mmmigrate.compat") == 1


def test_an_argument_of_the_bases_optimizer_is_reported_and_the_fix_works(tmp_path):
    (tmp_path / "base.py").write_text("optimizer = dict(type='SGD', lr=0.1, momentum=0.9)\n")
    child = tmp_path / "child.py"
    child.write_text("_base_ = 'base.py'\noptimizer = dict(type='AdamW', lr=0.001)\n")
    (finding,) = migrate_config(child, source="2.28").findings
    assert "gets `momentum`" in finding.message and "_delete_=True" in finding.fix
    child.write_text(child.read_text().replace("dict(", "dict(_delete_=True, "))
    assert not migrate_config(child, source="2.28").findings


@pytest.mark.mmdet
@pytest.mark.fork
@pytest.mark.parametrize("name", OPTIMIZER_ARGUMENTS)
def test_no_argument_that_torch_takes_is_reported(name):
    import torch

    assert set(inspect.signature(getattr(torch.optim, name)).parameters) <= {
        "params",
        *OPTIMIZER_ARGUMENTS[name],
    }
