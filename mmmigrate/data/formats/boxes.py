"""What is wrong with a box, whatever the format."""

from __future__ import annotations

from math import isfinite

from mmmigrate.data.faults import Corners, Fault, Image
from mmmigrate.data.formats.contents import is_size
from mmmigrate.data.specs import Dataset
from mmmigrate.findings import Code

BOX_EMPTY = Code("box-empty", "A box has a width or height that is negative or under one pixel.")
BOX_NOT_FINITE = Code("box-not-finite", "A box has a coordinate that is NaN or infinite.")
BOX_OUTSIDE = Code("box-outside", "A box lies outside its image, wholly or in part.")
BOX_NORMALISED = Code("box-normalised", "A box is given in fractions of the image, not in pixels.")
BOX_FORM = Code("box-wrong-form", "Boxes are corners where a width and height belong, or the reverse.")

NOT_FINITE = Fault(BOX_NOT_FINITE, "warning", "with NaN or infinity", "", "correct or remove them", "box")
NORMALISED = Fault(
    BOX_NORMALISED, "warning", "with no value above 1", "", "multiply by the image's width and height", "box"
)
NEGATIVE = Fault(BOX_EMPTY, "warning", "with a negative width or height", "", "swap the corners", "box")
EMPTY = Fault(BOX_EMPTY, "warning", "under one pixel wide or high", "", "correct or remove them", "box")
OUTSIDE = Fault(BOX_OUTSIDE, "warning", "wholly outside the image", "", "check the image's size too", "box")
STICKS_OUT = Fault(
    BOX_OUTSIDE,
    "warning",
    "partly outside the image",
    "mmdet keeps them, and for training cuts them at the border.",
    "cut them at the border, or check the image's size",
    "box",
)
UNMATCHED = "Evaluation counts them as objects, which no detection will match."
SLACK = 1.0
"""Tools round, and count pixels from 0 or from 1."""


def flaw(box: Corners, image: Image) -> Fault | None:
    """What is wrong with the box. Only `STICKS_OUT` has the same effect in every format."""
    x1, y1, x2, y2 = box
    if not all(map(isfinite, box)):
        return NOT_FINITE
    if x2 < x1 or y2 < y1:
        return NEGATIVE
    if x2 - x1 < 1 or y2 - y1 < 1:
        return NORMALISED if min(box) >= 0 and max(x1, y1) < 1 and x1 < x2 <= 2 and y1 < y2 <= 2 else EMPTY
    if not (is_size(image.width) and is_size(image.height)):
        return None
    if x1 >= image.width or y1 >= image.height or x2 <= 0 or y2 <= 0:
        return OUTSIDE
    if min(x1, y1) < -SLACK or x2 - SLACK > image.width or y2 - SLACK > image.height:
        return STICKS_OUT
    return None


def unfiltered(fault: Fault, dataset: Dataset) -> Fault:
    """The effect of a flaw in the formats whose datasets drop no box."""
    if fault is STICKS_OUT:
        return fault
    if not dataset.trains:
        return fault._replace(effect=UNMATCHED)
    if fault is EMPTY or fault is OUTSIDE:
        return fault._replace(
            effect="mmdet keeps them as boxes with no area, which can make the loss infinite."
        )
    return fault._replace(
        severity="error", effect="mmdet trains on them as they are, and the loss can become NaN."
    )
