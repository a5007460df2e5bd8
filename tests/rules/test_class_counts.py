"""`num_classes` loses the background where it counted it, and is never guessed at."""

import pytest

from mmmigrate import MigrateError
from mmmigrate.knowledge.releases import Release
from mmmigrate.source.tree import walk
from tests.rules.migrating import migrate

OLD_BATCH, NEW_BATCH = "data = dict(imgs_per_gpu=2)", "data = dict(samples_per_gpu=2)"
TWO_NAMES = "classes = ('a', 'b')"


def fcos(count):
    return f"model = dict(bbox_head=dict(type='FCOSHead', in_channels=8, num_classes={count}))"


def two_stage_1x(boxes, masks):
    return f"""model = dict(
        type='MaskRCNN', bbox_roi_extractor=dict(),
        bbox_head=dict(type='SharedFCBBoxHead', num_classes={boxes}),
        mask_head=dict(type='FCNMaskHead', num_classes={masks}))"""


def two_stage_2x(count):
    return f"model = dict(roi_head=dict(bbox_head=dict(type='Shared2FCBBoxHead', num_classes={count})))"


def counts(*lines, **options):
    model = migrate("\n".join(lines), **options).config["model"]
    return [part["num_classes"] for part in walk(model) if "num_classes" in part]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([two_stage_1x(81, 81)], [80, 80]),
        ([two_stage_1x(3, 81)], [2, 80]),
        ([two_stage_1x(3, 3), NEW_BATCH], [2, 2]),
        ([two_stage_1x(2, 3), TWO_NAMES], [2, 2]),
        ([two_stage_1x(3, 3), "classes = ('__background__', 'a', 'b')"], [2, 2]),
        ([two_stage_2x(5)], [5]),
        ([two_stage_2x(5), OLD_BATCH], [5]),
        ([two_stage_2x(2), OLD_BATCH, TWO_NAMES], [2]),
        ([fcos(1), OLD_BATCH], [1]),
        ([fcos(5), OLD_BATCH], [4]),
        ([fcos(5), NEW_BATCH], [5]),
        ([fcos(3), TWO_NAMES], [2]),
        ([fcos(2), TWO_NAMES], [2]),
        ([fcos("4 + 1")], [4]),
        ([fcos(3), TWO_NAMES, "runner = dict(type='EpochBasedRunner', max_epochs=1)"], [3]),
    ],
)
def test_the_evidence_decides(lines, expected):
    assert counts(*lines) == expected


AMBIGUOUS = {
    "no evidence": [fcos(5)],
    "old and new keys": [fcos(5), "data = dict(imgs_per_gpu=2, samples_per_gpu=2)"],
    "one renamed key against the names": [fcos(3), NEW_BATCH, TWO_NAMES],
    "an old head with a new count": [two_stage_1x(2, 2), TWO_NAMES],
    "a new head with an old count": [two_stage_2x(3), OLD_BATCH, TWO_NAMES],
    "an old head in a new place": [two_stage_2x(5).replace("Shared2FC", "SharedFC")],
    "heads that differ by one": [two_stage_1x(4, 5)],
}


@pytest.mark.parametrize("lines", AMBIGUOUS.values(), ids=list(AMBIGUOUS))
def test_doubt_is_refused_until_the_user_says(lines):
    with pytest.raises(MigrateError) as refusal:
        counts(*lines)
    finding = refusal.value.finding
    assert (finding.code, finding.file) == ("ambiguous-num-classes", "old.py")
    assert "num_classes" in "\n".join(lines).split("\n")[finding.line - 1]
    assert [count + 1 for count in counts(*lines, source=Release(1, 0))] == counts(
        *lines, source=Release(2, 0)
    )


def test_heads_that_never_counted_the_background_keep_their_count():
    text = """model = dict(
        type='HybridTaskCascade', num_stages=1, bbox_roi_extractor=dict(),
        bbox_head=[dict(type='SharedFCBBoxHead', num_classes=81)],
        mask_head=dict(type='OurMaskHead', num_classes=81),
        semantic_head=dict(type='FusedSemanticHead', num_classes=183))"""
    assert counts(text) == [80, 81, 183]


@pytest.mark.parametrize(
    ("lines", "warns"),
    [
        ([two_stage_1x(3, 3), NEW_BATCH], True),
        ([two_stage_2x(5), OLD_BATCH], True),
        ([two_stage_1x(3, 3), NEW_BATCH, TWO_NAMES], False),
        ([two_stage_1x(3, 3), OLD_BATCH], False),
        ([two_stage_2x(5), NEW_BATCH], False),
        ([two_stage_2x(1), OLD_BATCH], False),
    ],
)
def test_a_count_that_only_its_head_speaks_for_gets_a_warning(lines, warns):
    def is_warned(**options):
        return any(one.code == "assumed-num-classes" for one in migrate("\n".join(lines), **options).findings)

    assert (is_warned(), is_warned(source=Release(1, 0))) == (warns, False)
