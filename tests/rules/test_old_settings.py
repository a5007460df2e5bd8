"""What the rules to 2.28 do where one example cannot show it: clashes, losses and targets."""

from pathlib import Path

import pytest

from mmmigrate.knowledge.releases import Target
from mmmigrate.rules.run import migrate_tree
from mmmigrate.rules.within_v2.pretrained import NAMES
from mmmigrate.source.read.config import read_config
from mmmigrate.source.tree import plain, same, walk
from tests.rules.migrating import migrate, reported

ROOT = Path(__file__).resolve().parents[2]
STOCK = (ROOT / "configs_fixtures/faster_rcnn_1x.py").read_text(encoding="utf-8")
CONFIGS = [*sorted(ROOT.glob("tests/reference_1x/*/config.py")), ROOT / "configs_fixtures/retinanet_0_6.py"]


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.parent.name)
@pytest.mark.parametrize("target", [(2, 0), (2, 28)])
def test_a_second_run_changes_nothing_even_without_the_marker(path, target):
    once = plain(migrate_tree(read_config(path), target=Target(*target)).config)
    text = "".join(f"{name} = {value!r}\n" for name, value in once.items())
    assert same(plain(migrate(text, target=Target(*target)).config), once)


def test_an_earlier_target_gets_only_the_rules_up_to_it():
    config = migrate(STOCK, target=Target(2, 7)).config
    assert config.find("model.roi_head.bbox_roi_extractor.roi_layer.output_size") == 7
    assert config.find("test_cfg.rpn.nms_thr") == 0.7
    assert "total_epochs" in config and "pretrained" in config["model"]


@pytest.mark.parametrize(("geometry", "count"), [("legacy", 4), ("modern", 0)])
def test_legacy_geometry_unless_modern_is_asked_for(geometry, count):
    parts = walk(migrate(STOCK, geometry=geometry).config["model"])
    assert sum(str(part.type).startswith("Legacy") or part.get("aligned") is False for part in parts) == count


def test_where_old_and_new_nms_keys_differ_the_new_one_stays():
    migration = migrate(
        "test_cfg = dict(rpn=dict(\n nms_thr=0.6,\n nms=dict(type='nms', iou_threshold=0.7)))"
    )
    assert migration.config.find("test_cfg.rpn") == dict(nms=dict(type="nms", iou_threshold=0.7))
    assert reported(migration) == [("error", "set-twice", 2)]


def test_of_two_batch_sizes_the_one_that_mmdet_used_stays():
    migration = migrate("data = dict(imgs_per_gpu=4, samples_per_gpu=2)")
    assert migration.config["data"] == dict(samples_per_gpu=4)
    assert reported(migration) == [("warning", "set-twice", 1)]


def test_an_old_key_in_a_child_overrides_the_new_key_of_its_base(tmp_path):
    (tmp_path / "base.py").write_text(
        "runner = dict(type='EpochBasedRunner', max_epochs=12)\nlog_level = 'INFO'"
    )
    (tmp_path / "child.py").write_text("_base_ = 'base.py'\ntotal_epochs = 36")
    migration = migrate_tree(read_config(tmp_path / "child.py"))
    assert (migration.config.find("runner.max_epochs"), migration.findings) == (36, [])


def test_a_cut_per_level_that_is_lost_is_reported():
    migration = migrate(STOCK.replace("nms_post=1000", "nms_post=100"))
    assert migration.config.find("model.test_cfg.rpn.max_per_img") == 1000
    assert [finding.code for finding in migration.findings] == ["behaviour-differs"]


def test_attention_in_some_blocks_of_a_stage_has_no_equivalent():
    text = """model = dict(backbone=dict(
        type='ResNet', depth=50, gen_attention=dict(num_heads=8),
        stage_with_gen_attention=[[], [], [0, 1], []]))"""
    assert reported(migrate(text)) == [("error", "no-equivalent", 3)]


@pytest.mark.mmdet(2)
def test_each_old_name_of_pretrained_weights_leads_to_one_that_mmcv_has():
    from mmcv.runner.checkpoint import get_deprecated_model_names, get_external_models

    # mmcv's own table leads the two `_bgr` names to names that it does not have.
    renamed = {old: new.replace("_bgr", "") for old, new in get_deprecated_model_names().items()}
    assert set(renamed.values()) <= set(get_external_models())
    assert {f"open-mmlab://{old}": f"open-mmlab://{new}" for old, new in renamed.items()} == NAMES


@pytest.mark.mmdet(2)
def test_ssd_keeps_the_only_candidate_of_a_level():
    import torch
    from mmdet.core.utils import filter_scores_and_topk

    config = migrate_tree(read_config(ROOT / "tests/reference_1x/ssd300/config.py")).config
    limits = (-1, config.find("model.test_cfg.nms_pre"))
    assert [len(filter_scores_and_topk(torch.ones(1, 1), 0.5, limit)[0]) for limit in limits] == [0, 1]
