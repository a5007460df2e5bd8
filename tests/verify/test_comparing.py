"""Recordings, their comparison, and what `verify` refuses before it needs mmdet."""

import ast
import json
from dataclasses import replace

import pytest
from PIL import Image

from mmmigrate import MigrateError
from mmmigrate.verify import images
from mmmigrate.verify.compare import Tolerance, compare, mask_iou
from mmmigrate.verify.detections import Detections, Mask
from mmmigrate.verify.recording import read_recording
from tests.runtime.families import REFERENCE

# Masks of 2 rows and 3 columns.
LEFT, LEFT_TWO, EMPTY = Mask((2, 3), "024"), Mask((2, 3), "042"), Mask((2, 3), "6")
TWO = Detections([(0, 0, 9, 9), (5, 5, 5, 5)], [0.9, 0.8], [0, 0])


def differ(expected, **changes):
    return compare(expected, replace(expected, **changes), Tolerance())


def test_order_does_not_count_and_boxes_need_no_area():
    assert differ(TWO, boxes=TWO.boxes[::-1], scores=TWO.scores[::-1]).matches


def test_boxes_with_the_same_corners_pair_by_score():
    twins = replace(TWO, boxes=[(5, 5, 5, 5)] * 2)
    assert differ(twins, scores=[0.8, 0.9]).matches


@pytest.mark.parametrize(
    ("changes", "equal"),
    [
        (dict(boxes=[(0, 0, 9, 9.009), (5, 5, 5, 5.011)]), 1),
        (dict(boxes=[(0, 0, 9, float("nan")), (5, 5, 5, 5)]), 1),
        (dict(scores=[0.90009, 0.80011]), 1),
        (dict(labels=[0, 1]), 1),
        (dict(boxes=[*TWO.boxes, (1, 1, 2, 2)], scores=[0.9, 0.8, 0.1], labels=[0, 0, 0]), 2),
        (dict(boxes=TWO.boxes[1:], scores=[0.8], labels=[0]), 1),
    ],
)
def test_each_kind_of_difference_fails(changes, equal):
    found = differ(TWO, **changes)
    assert (found.matches, found.equal) == (False, equal)


def test_masks_are_compared_by_overlap():
    assert [mask_iou(LEFT, other) for other in (LEFT, LEFT_TWO, EMPTY, Mask((3, 2), "024"))] == [1, 0.5, 0, 0]
    assert mask_iou(EMPTY, EMPTY) == 1
    masked = replace(TWO, masks=[LEFT, EMPTY])
    assert differ(masked, masks=[LEFT_TWO, EMPTY]).mask_iou == 0.5
    assert not differ(masked, masks=None).matches


def test_one_score_of_mask_scoring_is_the_masks():
    scored = replace(TWO, mask_scores=[0.5, 0.4])
    assert differ(scored, scores=[0.5, 0.4], mask_scores=None).matches
    assert not differ(scored, mask_scores=[0.5, 0.3]).matches


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_reference_is_a_recording(encoding, tmp_path):
    (tmp_path / "r.json").write_text((REFERENCE / "ms_rcnn/expected.json").read_text(), encoding)
    found = read_recording(tmp_path / "r.json").detections["wide.png"]
    assert (len(found.masks), found.masks[0].size, found.img_shape) == (40, (203, 301), [250, 371])


ENTRY = dict(boxes=[[0, 0, 1, 1]], scores=[0.5], labels=[0])


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("{\n,", "r.json:2: error.*not JSON"),
        ("[" * 100000, "not JSON"),
        ("{}", "maps no image"),
        (dict(ENTRY, scores=[]), "1 `boxes` and 0 `scores`"),
        (dict(ENTRY, scores=[float("nan")]), "NaN"),
        (dict(ENTRY, boxes=[[0, 0, 1]]), "length 4"),
        (dict(ENTRY, format=2), "format 2"),
        (dict(ENTRY, masks=[dict(size=[2, 3], counts="025")]), "do not add up"),
        (dict(ENTRY, masks=[dict(size=[2, 3], counts="\u00e9")]), "not compressed RLE"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_damaged_recording_is_refused(content, said, tmp_path):
    (tmp_path / "r.json").write_text(content if isinstance(content, str) else json.dumps({"a.png": content}))
    with pytest.raises(MigrateError, match=said):
        read_recording(tmp_path / "r.json")


def test_old_and_new_are_drawn_side_by_side_with_masks_in_place(tmp_path):
    Image.new("RGB", (3, 2), "white").save(tmp_path / "a.png")
    old = Detections([(900, 900, 901, 901)], [1], [0], [LEFT])
    files = images.in_folder(tmp_path)
    (path,) = images.draw(tmp_path / "out", files, {"a.png": replace(old, masks=[LEFT_TWO])}, {"a.png": old})
    picture = Image.open(path)
    tinted = [x for x in range(picture.width) if picture.getpixel((x, picture.height - 1)) != (255, 255, 255)]
    assert tinted == [0, picture.width - 3, picture.width - 2]


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ([], "bad-option"),
        (["absent.py"], "cannot-read"),
        (["c.py", "absent.pth"], "cannot-read"),
        (["c.py", "--expect", "r.json"], "bad-option"),
        (["c.py", "--train-steps", "-1"], "bad-option"),
        (["c.py", "--tolerance", "1", "1", "2"], "bad-option"),
        (["c.py", "w.pth", "--config-weights"], "bad-option"),
        (["c.py", "--images", "."], "no-images"),
        (["c.py", "--config-weights", "--expect", "r.json"], "no-images"),
    ],
)
def test_misuse_is_refused(words, code, cli, tmp_path):
    (tmp_path / "c.py").write_text("model = dict(type='RetinaNet')\n")
    (tmp_path / "r.json").write_text(json.dumps({"a.png": ENTRY}))
    run = cli("verify", *words, "--format", "json")
    assert (run.code, run.json["findings"][0]["code"]) == (2, code)


def test_the_recorder_stands_alone_on_python_3_6(cli):
    tree = ast.parse(cli("verify", "--recorder").out, feature_version=(3, 6))
    imported = {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    imported |= {node.names[0].name for node in ast.walk(tree) if isinstance(node, ast.Import)}
    assert "mmdet" in imported
    assert not {"mmmigrate", "__future__", "dataclasses"} & {name.split(".")[0] for name in imported}


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        (dict(format=3), "format 3"),
        (dict(detections=[]), "maps no image"),
        (dict(training=dict(datasets=dict(train=dict(length="many", classes=[])))), "in `training`.*length"),
        (dict(training=dict(samples=[dict(index=0, draws=[])])), "`draws` is empty"),
        (
            dict(training=dict(schedule=dict(epoch_length=0, points=[]))),
            "`epoch_length` is empty or out of range",
        ),
        (dict(not_recorded=["losses"]), "in `not_recorded`"),
    ],
)
def test_a_damaged_recording_of_format_2_is_refused(changes, said, tmp_path):
    (tmp_path / "r.json").write_text(json.dumps({"format": 2, "detections": {"a.png": ENTRY}, **changes}))
    with pytest.raises(MigrateError, match=said):
        read_recording(tmp_path / "r.json")


def test_no_two_modules_of_the_recorder_define_one_name(cli):
    body = ast.parse(cli("verify", "--recorder").out).body
    names = [node.name for node in body if isinstance(node, (ast.FunctionDef, ast.ClassDef))]
    targets = [target for node in body if isinstance(node, ast.Assign) for target in node.targets]
    names += [node.id for target in targets for node in ast.walk(target) if isinstance(node, ast.Name)]
    assert "main" in names and len(names) == len(set(names))
