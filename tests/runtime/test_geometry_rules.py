"""What `--geometry` writes and says."""

import pytest

from mmmigrate import MigrateError, check_data, migrate_config
from mmmigrate.inspect.exact import wrapped
from mmmigrate.source.read.config import read_config
from mmmigrate.source.tree import plain
from tests.runtime import families


@pytest.fixture
def migrate(tmp_path):
    def run(name, edits=(), output="new.py", **options):
        text = families.config_text(name)
        for old, new in dict(edits).items():
            assert old in text
            text = text.replace(old, new)
        (tmp_path / "old.py").write_text(text)
        return migrate_config(tmp_path / "old.py", output=tmp_path / output, **options)

    return run


def said(result, code):
    return [finding for finding in result.findings if finding.code == code]


def test_the_default_is_exact(migrate):
    result = migrate("mask_rcnn")
    assert result.text == migrate("mask_rcnn", geometry="exact").text
    assert [finding.severity for finding in said(result, "geometry")] == ["note"]


@pytest.mark.parametrize("to", ["2.28", "3.3", "3.5"])
@pytest.mark.parametrize("name", ["mask_rcnn", "ssd300"])
def test_stock_names_nothing_of_ours_and_is_an_error_at_the_model(migrate, name, to):
    result = migrate(name, stock=True, to=to)
    assert "'mmmigrate." not in result.text
    error = said(result, "needs-mmmigrate")[0]
    assert error.severity == "error" and error.line


@pytest.mark.parametrize(("first", "then"), [("2.28", "3.3"), ("3.3", "3.5")])
def test_stock_is_an_error_for_a_config_that_is_already_exact(migrate, first, then):
    errors = said(migrate_config(migrate("fcos", to=first).output, to=then, stock=True), "needs-mmmigrate")
    assert "error" in [finding.severity for finding in errors]


def test_stock_is_no_error_with_a_geometry_that_was_chosen(migrate):
    assert not said(migrate("mask_rcnn", stock=True, geometry="legacy"), "needs-mmmigrate")
    with pytest.raises(MigrateError, match="no exact geometry"):
        migrate("mask_rcnn", stock=True, geometry="exact")


@pytest.mark.parametrize("to", ["2.28", "3.3"])
def test_exact_wraps_the_parts_that_measure_boxes(migrate, to):
    tree = read_config(migrate("mask_rcnn", geometry="exact", to=to).output).tree
    metric = {"CocoMetric"} if to == "3.3" else set()
    assert {part["of"] for part in wrapped(tree)} == {
        "MaskRCNN",
        "Resize",
        "RandomFlip",
        "CocoDataset",
        *metric,
    }
    assert tree.find("custom_imports.imports") == ["mmmigrate.exact", *["mmmigrate.compat"] * (to == "3.3")]


@pytest.mark.parametrize(
    "name", ["faster_rcnn_nms_post", "rpn/large_only", "ga_faster_rcnn", "ssd300", "htc"]
)
def test_exact_survives_a_second_run_and_a_later_move_to_3_3(migrate, name, tmp_path):
    first = migrate(name, geometry="exact").output
    assert not migrate_config(first).changed
    assert not migrate_config(first, geometry="exact").changed
    later = migrate_config(first, output=tmp_path / "later.py", to="3.3").output
    direct = migrate(name, geometry="exact", to="3.3", output="direct.py").output
    trees = [plain(read_config(path).tree) for path in (later, direct)]
    for tree in trees:
        tree["custom_imports"]["imports"].sort()
    for key in ("model", "train_dataloader", "test_dataloader", "test_evaluator", "custom_imports"):
        assert trees[0][key] == trees[1][key]


def test_albumentations_own_transforms_are_left_alone(migrate):
    albu = "dict(type='Albu', transforms=[dict(type='Resize', height=9, width=9)]),"
    result = migrate("fcos", {"dict(type='DefaultFormatBundle'),": albu}, geometry="exact")
    assert "dict(type='Resize', height=9, width=9)" in result.text


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("'FCNMaskHead'", "'MyMaskHead'", "MyMaskHead is not mmdet's"),
        ("mask_thr_binary=0.5", "mask_thr_binary=0.5, crop_mask=True", "crop_mask"),
    ],
)
def test_what_cannot_match_is_an_error(migrate, old, new, words):
    (error,) = said(migrate("mask_rcnn", {old: new}, source="1.0"), "not-exact")
    assert error.severity == "error" and words in error.message and error.line


@pytest.mark.parametrize("source", ["1.0", "1.2", None])
def test_soft_nms_needs_the_release_where_weak_boxes_reach_it(migrate, source):
    result = migrate(
        "mask_rcnn", {"type='nms', iou_thr=0.5": "type='soft_nms', iou_thr=0.5, min_score=0.1"}, source=source
    )
    assert ("spare_lone=True" in result.text) == (source == "1.0")
    assert [one.code for one in result.findings if one.severity == "error"] == ["not-exact"] * (
        source is None
    )


def test_guided_anchoring_warns_of_its_training_unless_it_is_exact(migrate):
    assert "location map" in said(migrate("ga_retinanet", geometry="legacy"), "behaviour-differs")[0].message
    assert not said(migrate("ga_retinanet", geometry="exact"), "behaviour-differs")


def test_exact_says_where_it_does_not_apply(migrate):
    early = migrate("fcos", geometry="exact", to="2.10")
    assert [finding.severity for finding in said(early, "not-exact")] == ["error"]
    legacy = migrate("fcos", geometry="legacy").output
    assert "no effect" in said(migrate_config(legacy, geometry="exact"), "geometry")[0].message


def test_wrapped_parts_are_still_checked(migrate, shapes_data):
    edits = {"data/shapes/": f"{shapes_data}/", "pretrained=None": "colour='red'"}
    result = migrate("fcos", edits, geometry="exact")
    assert "colour" in said(result, "unknown-argument")[0].message
    assert [dataset.images for dataset in check_data(result.output).datasets] == [2, 2, 2]
