"""One image's detections."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import accumulate
from typing import List, Optional, Tuple, Union

Box = Tuple[float, float, float, float]

# msgspec evaluates these annotations, also on Python 3.8.
# ruff: noqa: UP006, UP007, UP045


@dataclass(frozen=True)
class Mask:
    """COCO's compressed run-length encoding."""

    size: Tuple[int, int]
    counts: str

    def spans(self) -> list[tuple[int, int]]:
        """Where each run of set pixels starts and ends, counting down the columns.

        pycocotools does not check the runs, and never returns from comparing some damaged ones.
        """
        runs: list[int] = []
        value = shift = 0
        for code in (ord(letter) - 48 for letter in self.counts):
            if not 0 <= code < 64 or shift > 60:
                raise ValueError("a mask's `counts` is not compressed RLE")
            value, shift = value | (code & 31) << shift, shift + 5
            if not code & 32:
                value -= 1 << shift if code & 16 else 0
                runs.append(value + (runs[-2] if len(runs) > 2 else 0))
                value = shift = 0
        if min((*runs, *self.size)) < 0 or sum(runs) != self.size[0] * self.size[1]:
            raise ValueError("a mask's `counts` do not add up to its `size`")
        edges = list(accumulate(runs))
        return list(zip(edges[0::2], edges[1::2]))


@dataclass(frozen=True)
class Detections:
    """Best score first. The shapes and the factor are what the test pipeline made of the image."""

    boxes: List[Box]
    scores: List[float]
    labels: List[int]
    masks: Optional[List[Mask]] = None
    mask_scores: Optional[List[float]] = None
    img_shape: Optional[List[int]] = None
    pad_shape: Optional[List[int]] = None
    scale_factor: Union[float, List[float], None] = None
    mmdet: Optional[str] = None
    """The release that detected them."""
    format: int = 1


def checked(found: Detections) -> Detections:
    for key in ("scores", "labels", "masks", "mask_scores"):
        values = getattr(found, key)
        if values is not None and len(values) != len(found.boxes):
            raise ValueError(f"there are {len(found.boxes)} `boxes` and {len(values)} `{key}`")
    for mask in found.masks or ():
        mask.spans()
    return found
