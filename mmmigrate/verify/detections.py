"""One image's detections, and the file that holds those of the old install."""

from __future__ import annotations

import codecs
import json
import os
from dataclasses import dataclass
from itertools import accumulate
from typing import List, Optional, Tuple, Union

import msgspec

from mmmigrate.files import read_bytes
from mmmigrate.findings import Code, PathLike, Place

BAD_RECORDING = Code("bad-recording", "The file of `verify --expect` is not a recording of detections.")

FORMAT = 1
MAX_RECORDING_BYTES = 2**28
Box = Tuple[float, float, float, float]
_RECORD_AGAIN = "record it with the script that `mmmigrate verify --recorder` prints"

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
    format: int = FORMAT


def read_recording(path: PathLike) -> dict[str, Detections]:
    """Image name -> what was detected in it."""
    content = read_bytes(path, MAX_RECORDING_BYTES)
    try:
        is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        entries = json.loads(content.decode("utf-16" if is_wide else "utf-8-sig"), parse_constant=_refuse)
    except (ValueError, RecursionError) as error:
        at = Place(os.fspath(path), getattr(error, "lineno", None))
        raise BAD_RECORDING.refusal(f"this is not JSON: {getattr(error, 'msg', error)}", at) from None
    if not isinstance(entries, dict) or not entries:
        raise BAD_RECORDING.refusal("this file maps no image's name to detections", path, _RECORD_AGAIN)
    recording = {}
    for name, entry in entries.items():
        if isinstance(entry, dict) and entry.get("format", FORMAT) != FORMAT:
            message = f"this recording has format {entry['format']!r}, and this mmmigrate reads {FORMAT}"
            raise BAD_RECORDING.refusal(message, path, "upgrade mmmigrate")
        try:
            recording[name] = _checked(msgspec.convert(entry, Detections))
        except (msgspec.ValidationError, ValueError) as error:
            raise BAD_RECORDING.refusal(f"in the entry {name!r}: {error}", path, _RECORD_AGAIN) from None
    return recording


def _refuse(constant: str) -> float:
    raise ValueError(f"it holds {constant}")


def _checked(found: Detections) -> Detections:
    for key in ("scores", "labels", "masks", "mask_scores"):
        values = getattr(found, key)
        if values is not None and len(values) != len(found.boxes):
            raise ValueError(f"there are {len(found.boxes)} `boxes` and {len(values)} `{key}`")
    for mask in found.masks or ():
        mask.spans()
    return found
