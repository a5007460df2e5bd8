"""How far two sets of detections are apart."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Iterable, NamedTuple

from mmmigrate.findings import BAD_OPTION
from mmmigrate.verify.detections import Box, Detections, Mask


class Tolerance(NamedTuple):
    box: float = 0.01
    score: float = 1e-4
    mask_iou: float = 0.99


def checked_tolerance(tolerance: tuple[float, float, float], steps: int) -> Tolerance:
    limits = Tolerance(*tolerance)
    if steps < 0:
        raise BAD_OPTION.refusal("--train-steps cannot be negative")
    if not (limits.box >= 0 and limits.score >= 0 and 0 <= limits.mask_iou <= 1):
        raise BAD_OPTION.refusal("--tolerance takes pixels and a score from 0 up, and an IoU from 0 to 1")
    return limits


@dataclass(frozen=True)
class Difference:
    """The worst differences between paired detections. A figure is None if there was no such pair."""

    expected: int
    found: int
    equal: int
    """The expected detections whose partner is within the tolerance."""
    box: float | None
    """In pixels, of any one coordinate."""
    score: float | None
    mask_iou: float | None

    @property
    def matches(self) -> bool:
        return self.expected == self.found == self.equal

    def __str__(self) -> str:
        text = f"{self.equal} of {self.expected} detections equal"
        text += "" if self.found == self.expected else f", {self.found} found"
        if self.box is not None and self.score is not None:
            text += f"; worst box {self.box:.4f} px, score {self.score:.1e}"
        return text + ("" if self.mask_iou is None else f", mask IoU {self.mask_iou:.3f}")


def distance(one: Box, other: Box) -> float:
    return max(_apart(a, b) for a, b in zip(one, other))


def _apart(one: float, other: float) -> float:
    return math.inf if math.isnan(one - other) else abs(one - other)


def pairs(expected: Detections, found: Detections) -> list[tuple[int, int]]:
    """Each expected detection with the unused result of its label whose box is nearest.

    The nearest pairs go first, so that one lost detection does not spoil the partners of those after it.
    """
    by_label: dict[int, list[int]] = {}
    for index, label in enumerate(found.labels):
        by_label.setdefault(label, []).append(index)
    candidates = sorted(
        # Boxes that were clipped to the same corners are told apart by their scores.
        (round(distance(box, found.boxes[new]), 2), _apart(score, found.scores[new]), old, new)
        for old, (box, score, label) in enumerate(zip(expected.boxes, expected.scores, expected.labels))
        for new in by_label.get(label, ())
    )
    partners: dict[int, int] = {}
    used = set()
    for _, _, old, new in candidates:
        if old not in partners and new not in used:
            partners[old] = new
            used.add(new)
    return sorted(partners.items())


def compare(expected: Detections, found: Detections, tolerance: Tolerance) -> Difference:
    each = []
    for old, new in pairs(expected, found):
        box, score = distance(expected.boxes[old], found.boxes[new]), _score(expected, old, found, new)
        overlap = None
        if expected.masks is not None:
            overlap = mask_iou(expected.masks[old], found.masks[new]) if found.masks else 0.0
        is_equal = box <= tolerance.box and score <= tolerance.score
        is_equal = is_equal and (overlap is None or overlap >= tolerance.mask_iou)
        each.append(Difference(0, 0, is_equal, box, score, overlap))
    return total([Difference(len(expected.boxes), len(found.boxes), 0, None, None, None), *each])


def _score(expected: Detections, old: int, found: Detections, new: int) -> float:
    if expected.mask_scores is None:
        return _apart(expected.scores[old], found.scores[new])
    if found.mask_scores is None:  # 3.x reports the mask score of Mask Scoring R-CNN as its one score.
        return _apart(expected.mask_scores[old], found.scores[new])
    of_mask = _apart(expected.mask_scores[old], found.mask_scores[new])
    return max(of_mask, _apart(expected.scores[old], found.scores[new]))


def total(differences: Iterable[Difference]) -> Difference:
    parts = list(differences)
    return Difference(
        sum(part.expected for part in parts),
        sum(part.found for part in parts),
        sum(part.equal for part in parts),
        max((part.box for part in parts if part.box is not None), default=None),
        max((part.score for part in parts if part.score is not None), default=None),
        min((part.mask_iou for part in parts if part.mask_iou is not None), default=None),
    )


def mask_iou(one: Mask, other: Mask) -> float:
    """1 for two empty masks, and 0 for masks of different images."""
    if one.size != other.size:
        return 0.0
    spans = sorted(one.spans() + other.spans())
    union = reached = 0
    for start, end in spans:
        union += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return (sum(end - start for start, end in spans) - union) / union if union else 1.0
