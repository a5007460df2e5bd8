"""What `LoadAnnotations(with_mask=True)` and the `segm` metric make of each segmentation."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any, Iterator

from mmmigrate.data.faults import EVALUATE, LOAD, Fault, Image, stops
from mmmigrate.data.formats.coco_boxes import Boxes, corners, label
from mmmigrate.data.formats.coco_file import MISSING, Annotation, mask_of
from mmmigrate.data.formats.contents import bad_value, is_size
from mmmigrate.data.specs import Dataset
from mmmigrate.findings import Code, Severity

MASK_MISSING = Code("mask-missing", "Masks are asked for, but an annotation has no segmentation.")
BAD_POLYGON = Code("bad-polygon", "A polygon has an odd number of values, too few points, or the wrong form.")
BAD_RLE = Code("bad-rle", "A run-length mask is malformed, or not of its image's size.")

_BATCH = 2_000
_NUMERALS = b"0123456789.-+eE \t\r\n"
# What is left of polygons with three points or more, once the numerals are gone.
_SOUND = re.compile(rb"\[\[,(?:,,){2,}\](?:,\[,(?:,,){2,}\])*\]")
_POLYGON_FIX = "write each as [[x1, y1, x2, y2, x3, y3, ...]], with three points or more, or remove them"


def check_masks(boxes: Boxes) -> None:
    dataset, log = boxes.request.dataset, boxes.request.log
    is_loaded = dataset.loading.masks and not (dataset.major == 2 and dataset.test_mode)
    is_scored = "segm" in dataset.metrics
    needs_key = (
        dataset.is_v1 or (dataset.major, dataset.type) == (2, "CityscapesDataset")
    ) and dataset.trains
    if not (is_loaded or is_scored or needs_key):
        return
    for one in _unusual(boxes):
        image = boxes.images[one.image_id]
        if one.category_id not in boxes.labels:
            continue
        mask, fault = mask_of(one), None
        is_used = image.kept and (dataset.major == 3 or not one.iscrowd) and boxes.is_instance(one)
        if is_used and is_loaded:
            image.rle = image.rle or isinstance(mask, dict)
            fault = _in_pipeline(dataset, mask, image)
        elif is_used and needs_key and mask is MISSING:
            fault = _missing(LOAD, "KeyError: 'segmentation'")._replace(fix='add "segmentation": []')
        if is_scored and (fault is None or fault.severity != "error"):
            fault = _in_pycocotools(mask, image, EVALUATE) or fault
        if fault:
            log.add(fault, image, label(one), mask, corners(one.bbox))
    if is_loaded and dataset.major == 2 and dataset.loading.bitmaps:
        _check_sizes(boxes)


def _check_sizes(boxes: Boxes) -> None:
    what, error = "whose size has a decimal point", "TypeError: 'float' object cannot be ... an integer"
    fault = bad_value("image", what, LOAD, error, "write `width` and `height` as integers")
    for image in boxes.images.values():
        if image.box and float in (type(image.width), type(image.height)):
            boxes.request.log.add(fault, image, value=(image.width, image.height))


def _unusual(boxes: Boxes) -> Iterator[Annotation]:
    """All but the plainly sound polygons, which are told by their punctuation and never decoded."""
    total = len(boxes.annotations)
    for start in range(0, total, _BATCH):
        boxes.request.progress(f"checking the masks of {boxes.request.path}", start, total)
        batch = boxes.annotations[start : start + _BATCH]
        texts: list[Any] = [one.segmentation or b"" for one in batch]
        try:
            shapes = b"\0".join(texts).translate(None, _NUMERALS).split(b"\0")
        except TypeError:  # The file was decoded whole.
            yield from batch
            continue
        odd = {shape for shape in set(shapes) if not _is_sound(shape)}
        if odd:
            yield from (one for one, shape in zip(batch, shapes) if shape in odd)


@lru_cache(maxsize=4096)
def _is_sound(shape: bytes) -> bool:
    return _SOUND.fullmatch(shape) is not None


def _in_pipeline(dataset: Dataset, mask: Any, image: Image) -> Fault | None:
    bitmaps = dataset.loading.bitmaps
    if dataset.major == 2 and bitmaps:
        absent = _missing(LOAD, "TypeError: 'NoneType' object is not subscriptable")
        return absent if mask is MISSING else _in_pycocotools(mask, image, LOAD)
    if not mask:
        return _missing(LOAD, "KeyError: 'mask'" if dataset.major == 3 else "TypeError or IndexError")
    ignored = "mmdet ignores the whole annotation, box and all, without a word."
    if isinstance(mask, dict):
        if bitmaps and _is_rle(mask):
            return _rle(mask, image, LOAD)
        what = (
            "with a malformed run-length mask" if bitmaps else "with a run-length mask, but poly2mask=False"
        )
        fix = "give `counts` and `size`" if bitmaps else "set poly2mask=True"
        if dataset.major == 2:
            return Fault(
                BAD_RLE, "error", what, stops(LOAD, "TypeError: len() of unsized object"), fix, "annotation"
            )
        return Fault(BAD_RLE, "warning", what, ignored, fix, "annotation")
    if not _are_polygons(mask):
        return _not_polygons(LOAD)
    sound = sum(map(_is_polygon, mask))
    if sound == len(mask):
        return None
    if not sound and dataset.major == 2:
        return _few_points("error", stops("in the mask head", "IndexError: list index out of range"))
    return _few_points("warning", "mmdet drops that part of the mask without a word." if sound else ignored)


def _in_pycocotools(mask: Any, image: Image, when: str) -> Fault | None:
    if mask is MISSING:
        return _missing(when, "KeyError: 'segmentation'")
    if not mask:
        is_list = isinstance(mask, list)
        return _missing(when, "IndexError: list index out of range" if is_list else "TypeError or KeyError")
    if isinstance(mask, dict) or (isinstance(mask, list) and _is_rle(mask[0])):
        return _rle(mask if isinstance(mask, dict) else mask[0], image, when)
    if not _are_polygons(mask):
        return _not_polygons(when)
    if len(mask[0]) == 4:
        error = "TypeError: Argument 'bb' has incorrect type (expected numpy.ndarray, got list)"
        return _few_points("error", stops(when, error))
    if len(mask[0]) < 4:
        return _few_points("error", stops(when, "Exception: input type is not supported."))
    if not all(map(_is_polygon, mask)):
        return _few_points(
            "warning", "pycocotools passes over a last odd value, and fills nothing for a line."
        )
    return None


def _rle(mask: dict[str, Any], image: Image, when: str) -> Fault | None:
    size, counts = mask.get("size"), mask.get("counts")
    if not _is_rle(mask) or not (isinstance(size, list) and len(size) == 2 and all(map(is_size, size))):
        what, effect = "with a malformed run-length mask", stops(when, "KeyError or TypeError")
        return Fault(BAD_RLE, "error", what, effect, "give `counts` and `size`", "annotation")
    if size != [image.height, image.width] and is_size(image.width) and is_size(image.height):
        what = "with a run-length mask whose `size` is not the image's [height, width]"
        effect = stops(when, "ValueError: cannot reshape or stack the masks; if it can, it scrambles them")
        if when == EVALUATE:
            effect = "Evaluation matches no detection with them."
        return Fault(BAD_RLE, "error", what, effect, "encode the masks at the image's size", "annotation")
    if isinstance(counts, list) and not _adds_up(counts, size):
        what = "with run lengths that do not add up to the mask's size"
        effect = stops(
            when, "ValueError: Invalid RLE mask representation; if too few, it decodes a wrong mask"
        )
        return Fault(BAD_RLE, "error", what, effect, "encode the masks again", "annotation")
    return None


def _adds_up(counts: list[Any], size: list[Any]) -> bool:
    try:
        return bool(sum(counts) == size[0] * size[1] and min(counts) >= 0)
    except (TypeError, ValueError, OverflowError):
        return False


def _is_rle(mask: Any) -> bool:
    return (
        isinstance(mask, dict)
        and isinstance(mask.get("counts"), (list, str))
        and mask.get("size") is not None
    )


def _are_polygons(mask: Any) -> bool:
    return isinstance(mask, list) and all(
        isinstance(part, list) and all(map(_is_value, part)) for part in mask
    )


def _is_value(value: Any) -> bool:
    """numpy converts text that spells a number."""
    return is_size(value) or (isinstance(value, str) and value.replace(".", "", 1).lstrip("-").isdigit())


def _is_polygon(part: list[Any]) -> bool:
    return len(part) >= 6 and len(part) % 2 == 0


def _missing(when: str, error: str) -> Fault:
    fix = "add the masks, or go without: no mask head, with_mask=False and no `segm` metric"
    what = "with a missing or empty `segmentation`"
    return Fault(MASK_MISSING, "error", what, stops(when, error), fix, "annotation")


def _not_polygons(when: str) -> Fault:
    what = "whose `segmentation` is not a list of lists of numbers"
    effect = stops(when, "TypeError: object of type 'float' has no len(), or a ValueError")
    return Fault(BAD_POLYGON, "error", what, effect, _POLYGON_FIX, "annotation")


def _few_points(severity: Severity, effect: str) -> Fault:
    what = "with a polygon of an odd number of values, or fewer than six"
    return Fault(BAD_POLYGON, severity, what, effect, _POLYGON_FIX, "annotation")
