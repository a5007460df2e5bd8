"""A value of the wrong kind gives a result or a clean refusal, and is named where mmdet would stop at it."""

import ast
import contextlib
import random

import pytest

from mmmigrate import MigrateError, migrate_config
from mmmigrate.knowledge.releases import Target
from mmmigrate.source.text import Source
from tests.conftest import ROOT
from tests.rules.migrating import migrate, reported

FIXTURES = ROOT / "configs_fixtures"
CONFIGS = sorted(FIXTURES.glob("*.py")) + sorted(FIXTURES.glob("rules/*/before.py"))
WRONG_VALUES = (
    *("None", "True", "0", "-1", "0.5", "''", "'x'", "[]", "()", "{}", "[None]", "(1,)", "[[1], [2]]"),
    *("dict(a=1)", "[dict(a=1)]", "dict(type=None)", "dict(type=['a'])", "open('x').read()"),
)


def damaged(text, chance):
    source = Source(text, "old.py")
    node = chance.choice(
        [n.value for n in ast.walk(source.module) if isinstance(n, (ast.keyword, ast.Assign))]
    )
    new = chance.choice([*WRONG_VALUES, f"[{source.segment(node)}]"])
    return text[: source.start(node)] + new + text[source.end(node) :]


@pytest.mark.parametrize("seed", range(8))
def test_damage_never_raises_another_exception(tmp_path, seed):
    chance = random.Random(seed)
    for config in chance.choices(CONFIGS, [path.stat().st_size for path in CONFIGS], k=25):
        text = config.read_text(encoding="utf-8")
        for _ in range(chance.randint(1, 4)):
            text = damaged(text, chance)
        (tmp_path / "old.py").write_text(text, encoding="utf-8")
        with contextlib.suppress(MigrateError):
            ast.parse(migrate_config(tmp_path / "old.py", to=chance.choice(["2.28", "3.3"])).text)


@pytest.mark.parametrize("target", [(2, 28), (3, 3)])
@pytest.mark.parametrize(
    "line",
    [
        "model = 'MaskRCNN'",
        "optimizer = 'SGD'",
        "data['train'] = 'coco'",
        "model['backbone'] = 'ResNet'",
        "model['roi_head']['mask_head'] = dict(num_classes=2)",
    ],
)
def test_what_cannot_be_built_is_an_error_at_its_line(line, target):
    text = (FIXTURES / "mask_rcnn_2x.py").read_text(encoding="utf-8") + line
    assert ("error", "not-a-component", text.count("\n") + 1) in reported(
        migrate(text, target=Target(*target))
    )


def test_a_part_that_was_half_written_for_2x_gets_its_type():
    text = (FIXTURES / "faster_rcnn_1x.py").read_text(encoding="utf-8")
    expected = migrate(text).config["model"]["rpn_head"]["anchor_generator"]
    migration = migrate(text + "model['rpn_head']['anchor_generator'] = dict(scales=[2])")
    assert migration.config["model"]["rpn_head"]["anchor_generator"] == {**expected, "scales": [2]}


def test_a_roi_head_that_was_gathered_by_hand_gets_its_type():
    text = "model = dict(type='CascadeRCNN', roi_head=dict(num_stages=3))"
    assert migrate(text).config.find("model.roi_head.type") == "CascadeRoIHead"


@pytest.mark.parametrize(("old", "new"), [("nms_thr=", "iou_threshold="), ("max_per_img=", "max_num=")])
def test_a_filter_that_was_renamed_wrongly_is_an_error(old, new):
    text = (FIXTURES / "faster_rcnn_1x.py").read_text(encoding="utf-8").replace(old, new)
    assert {finding[:2] for finding in reported(migrate(text))} == {("error", "missing-argument")}


@pytest.mark.parametrize(
    "extra", ["dict(rotate=dict(angle=5))", "[dict(type='Rotate')]", "dict(expand=True)"]
)
def test_a_forks_extra_augmentation_is_not_dropped_in_silence(extra):
    text = (FIXTURES / "retinanet_0_6.py").read_text(
        encoding="utf-8"
    ) + f"data['train']['extra_aug'] = {extra}"
    assert ("error", "no-equivalent", text.count("\n") + 1) in reported(migrate(text))


def test_retinanet_keeps_its_focal_loss_when_only_the_other_was_written_out():
    text = (FIXTURES / "retinanet_0_6.py").read_text(encoding="utf-8")
    head = migrate(text + "model['bbox_head']['loss_bbox'] = dict(type='L1Loss')").config["model"][
        "bbox_head"
    ]
    assert (head["loss_cls"].type, head["loss_cls"]["gamma"]) == ("FocalLoss", 1.5)
