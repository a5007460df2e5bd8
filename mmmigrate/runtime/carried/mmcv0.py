"""The functions of mmcv 0.x that later releases call or compute otherwise."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np


def impad(img: Any, shape: Sequence[int], pad_val: Any = 0) -> Any:
    """Today's takes `shape` only by keyword, and puts a single `pad_val` into the first channel alone."""
    padded = np.full((*shape, *img.shape[len(shape) :]), pad_val, img.dtype)
    padded[: img.shape[0], : img.shape[1]] = img
    return padded


def impad_to_multiple(img: Any, divisor: int, pad_val: Any = 0) -> Any:
    return impad(img, [side + -side % divisor for side in img.shape[:2]], pad_val)
