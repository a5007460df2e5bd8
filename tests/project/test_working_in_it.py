"""Follows docs/moved.md on the installed 3.x."""

import json
import re
import sys
from pathlib import Path

import pytest

from mmmigrate import migrate_project
from tests.project.comparison import draw_dataset, installed_target, run
from tests.project.fixtures import PLUGIN, write

pytestmark = [pytest.mark.mmdet(3), pytest.mark.fork]

PAGE = Path(__file__).parents[2] / "docs/moved.md"
SPARE = """
from mmdet.models import HEADS, RetinaHead
@HEADS.register_module()
class HalfHead(RetinaHead):
    def loss(self, *arguments, **options):
        return {name: sum(one) / 2 for name, one in super().loss(*arguments, **options).items()}
"""
# What stands under tests/ does not go along.
UNUSED_NECK = "from mmdet.models import NECKS\n@NECKS.register_module()\nclass CSPNeXtPAFPN: pass\n"


@pytest.fixture(scope="module")
def seen(tmp_path_factory, stack_python):
    folder = tmp_path_factory.mktemp("moved")
    files = {name: text for name, text in PLUGIN.items() if "custom_imports" not in text}
    files.update(
        {"configs/base.py": PLUGIN["configs/everything.py"], "tests/neck.py": UNUSED_NECK, "half.py": SPARE}
    )
    draw_dataset(write(folder / "old", files) / "data")
    options = dict(to=installed_target(), mmdet=Path(stack_python(2)).parents[1])
    migrate_project(folder / "old", output=folder / "new", **options)
    for name, text in re.findall(r"```python\n# (\S+)\n(.*?)```", PAGE.read_text(), re.DOTALL):
        write(folder / "new" / ("configs" if "_base_" in text else ""), {name: text})
    output = run([sys.executable, Path(__file__).with_name("use_new_types.py")], folder / "new")
    return json.loads(output.splitlines()[-1])


def test_a_stock_backbone_learns_inside_a_carried_model(seen):
    assert seen["base"]["backbone"] == "carried.mmdet.models.backbones.resnet"
    assert (seen["backbone"]["backbone"], seen["backbone"]["learns"]) == (
        "mmdet.models.backbones.cspnext",
        True,
    )


def test_a_new_loss_changes_its_own_term_alone(seen):
    assert seen["loss"]["loss_cls"] == pytest.approx(seen["base"]["loss_cls"])
    assert 0 < seen["loss"]["loss_bbox"] != pytest.approx(seen["base"]["loss_bbox"])


def test_a_stock_transform_moves_the_image_and_its_annotations_together(seen):
    assert seen["augmented"]["boxes"] != seen["base"]["boxes"]
    assert seen["shifted"] in [dict(lefts=[left] * 4, labels=[1], shape=[40, 100, 3]) for left in (30, 50)]


def test_a_type_that_no_old_config_named_can_be_used(seen):
    assert seen["spare"]["loss_cls"] == pytest.approx(seen["base"]["loss_cls"] / 2)


def test_a_backbone_of_3x_takes_the_weights_that_an_old_detector_hands_it(seen):
    assert seen["first_weights"] == [None, "mine.pth"]


def test_the_classes_change(seen):
    assert (seen["base"]["labels"], seen["classes"]["labels"]) == ([0, 1], [0])


def test_what_cannot_be_named_says_why(seen):
    assert "cannot run inside carried code" in seen["RTMDetHead"]
    assert "write 'mmdet.CSPNeXtPAFPN'" in seen["CSPNeXtPAFPN"]
    assert "`custom_imports`" in seen["Nowhere"]
