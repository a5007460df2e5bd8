"""Whether two train pipelines make the same of an image, though each may draw its numbers otherwise."""

from __future__ import annotations

import math
from bisect import bisect_right
from typing import Iterator, Mapping, NamedTuple, Sequence

from mmmigrate.knowledge.transforms import OTHER_DRAWS
from mmmigrate.verify.training.format import Draw, Sample, Steps

Measures = Mapping[str, float]

# In the order in which they are compared, so that the first to differ is the nearest to the cause.
_GEOMETRY = {
    "height": "the height",
    "width": "the width",
    "boxes": "the number of boxes",
    "labels": "the sum of the labels",
    **{corner: f"the boxes' mean {corner}" for corner in ("x1", "y1", "x2", "y2")},
    "mask_area": "the area of the masks",
    "label_map": "the mean of the label map",
}
_COLOURS = {
    "brightness": "the mean of the pixels",
    "first_channel": "the mean of the first channel",
    "last_channel": "the mean of the last channel",
    "spread": "the standard deviation of the pixels",
    "left_to_right": "the slope of the brightness from left to right",
    "top_to_bottom": "the slope of the brightness from top to bottom",
    "sharpness": "the mean difference of neighbouring pixels",
}
WORDS = {**_GEOMETRY, **_COLOURS}
# Chance alone gives this many standard deviations about once in two million comparisons.
_BEYOND_CHANCE = 5


class SampleDifference(NamedTuple):
    message: str
    transform: str | None
    """The first of the new pipeline's transforms to give what none of the old ones gave."""
    is_about_colours: bool


def _margin(name: str, measures: Measures) -> float:
    """What another release of OpenCV or of the JPEG decoder can change."""
    if name in _COLOURS:
        return 0.002 * measures.get("spread", 0) + 1e-4
    return 0.005 * measures[name] + 2 if name == "mask_area" else 0.02


def first_unequal(old: Measures, new: Measures) -> str | None:
    known = (name for name in WORDS if name in old and name in new)
    return next((name for name in known if abs(old[name] - new[name]) > _margin(name, old)), None)


def compare_samples(
    old: Sequence[Sample], new: Sequence[Sample], types: Sequence[str]
) -> SampleDifference | None:
    """`types` are those that the new pipeline names."""
    pairs = [pair for was, now in zip(old, new) for pair in zip(was["draws"], now["draws"])]
    traced = {name for was, _ in pairs for name, _ in was["steps"]}
    in_step = sum(was["next"] == now["next"] for was, now in pairs) >= 0.75 * len(pairs)
    draws_alike = in_step and OTHER_DRAWS.isdisjoint({*types, *traced})
    for was, now in zip(old, new):
        found = (draws_alike and next(_by_seed(was["draws"], now["draws"]), None)) or next(
            _by_distribution(was["draws"], now["draws"]), None
        )
        if found:
            return found._replace(
                message=f"the train pipeline makes something else of sample {was['index']}\n{found.message}"
            )
    return None


def _by_seed(old: Sequence[Draw], new: Sequence[Draw]) -> Iterator[SampleDifference]:
    for was, now in zip(old, new):
        before, after = was["measures"], now["measures"]
        if was["next"] == now["next"] and before and after and (name := first_unequal(before, after)):
            message = f"With the same seed, {WORDS[name]} is {after[name]:g}, and was {before[name]:g}."
            yield SampleDifference(message, _first_new_step(old, new), name in _COLOURS)


def _by_distribution(old: Sequence[Draw], new: Sequence[Draw]) -> Iterator[SampleDifference]:
    # A pipeline that leaves nothing to chance is drawn from only once.
    count = max(len(old), len(new))
    before, after = ([one["measures"] for one in draws] * (count // len(draws)) for draws in (old, new))
    kept = [[one for one in side if one] for side in (before, after)]
    if abs(_deviations(len(kept[0]), len(before), len(kept[1]), len(after))) > _BEYOND_CHANCE:
        message = (
            f"It keeps the sample in {len(kept[1])} of {len(after)} draws, and kept it in {len(kept[0])}."
        )
        yield SampleDifference(message, _first_new_step(old, new), False)
    for name in (name for name in WORDS if all(kept) and all(name in one for side in kept for one in side)):
        was, now = (sorted(one[name] for one in side) for side in kept)
        margin = max(_margin(name, one) for one in kept[0])
        if max(_lead(was, now, margin), _lead(now, was, margin)) > _BEYOND_CHANCE:
            message = f"In {count} draws, {WORDS[name]} is {_range(now)}, and was {_range(was)}."
            yield SampleDifference(message, _first_new_step(old, new), name in _COLOURS)


def _range(values: Sequence[float]) -> str:
    if values[0] == values[-1]:
        return f"always {values[0]:g}"
    return f"{values[0]:g} to {values[-1]:g} (mean {sum(values) / len(values):.4g})"


def _deviations(hits: int, of: int, other_hits: int, other_of: int) -> float:
    """By how many standard deviations one share exceeds another, if both are drawn alike."""
    share = (hits + other_hits) / (of + other_of)
    deviation = math.sqrt(share * (1 - share) * (1 / of + 1 / other_of))
    return (hits / of - other_hits / other_of) / deviation if deviation else 0.0


def _lead(lower: Sequence[float], higher: Sequence[float], margin: float) -> float:
    """How surely one sorted list has more of its values below some limit than the other has."""
    return max(
        _deviations(count, len(lower), bisect_right(higher, value + margin), len(higher))
        for count, value in enumerate(lower, 1)
    )


def _first_new_step(old: Sequence[Draw], new: Sequence[Draw]) -> str | None:
    return first_new_transform([one["steps"] for one in old], [one["steps"] for one in new])


def first_new_transform(old: Sequence[Steps], new: Sequence[Steps]) -> str | None:
    """A step's figures are its image's height and width, the sum of its boxes, and its mean pixel."""
    for compared in (3, 4):
        for was, now in zip(old, new):
            for name, figures in now if was else ():
                seen = (zip(figures[:compared], earlier) for _, earlier in was)
                if not any(all(math.isclose(*pair, abs_tol=0.1) for pair in pairs) for pairs in seen):
                    return name
    return None
