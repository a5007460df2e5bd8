"""What training and evaluation make of each box in a COCO file."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any

from mmmigrate.data.faults import BUILD, EVALUATE, LOAD, Corners, Fault, Image, brief
from mmmigrate.data.formats import boxes
from mmmigrate.data.formats.coco_file import MISSING, Annotation, mask_of
from mmmigrate.data.formats.contents import (
    BAD_VALUE,
    Contents,
    Request,
    bad_value,
    is_size,
    missing_key,
    report_size,
)
from mmmigrate.findings import Code

AREA_ZERO = Code("area-zero", "An annotation's `area` is 0 or less, so its box is dropped.")

_BATCH = 20_000
_MALFORMED = (TypeError, ValueError, OverflowError)
_CORNER_SAMPLE = 200
_DROPPED = "mmdet drops them without a word."
_AREA_FIX = "set `area` to the box's width times its height, or to the mask's area"
_NO_AREA = Fault(AREA_ZERO, "warning", "whose `area` is 0 or less", "", _AREA_FIX, "annotation")
_BOX_FIX = "write `bbox` as [x, y, width, height], in pixels and without quotes"


@dataclass(frozen=True)
class Boxes:
    request: Request
    annotations: list[Annotation]
    owners: list[Image]
    """The image of each annotation."""
    images: dict[Any, Image]
    labels: dict[Any, int]
    """By category id."""

    def is_instance(self, annotation: Annotation) -> bool:
        """Whether the dataset's parser takes it, as a box or as a crowd."""
        try:
            return self._passes(annotation, self.images[annotation.image_id])
        except _MALFORMED:
            return False

    def count(self, contents: Contents) -> None:
        """Count the boxes that are used, and report those that are not."""
        labels, total = self.labels, len(self.annotations)
        used: list[Annotation] = []
        for start in range(0, total, _BATCH):
            self.request.progress(f"checking the boxes of {self.request.path}", start, total)
            batch = slice(start, start + _BATCH)
            for one, image in zip(self.annotations[batch], self.owners[batch]):
                try:
                    x, y, w, h = box = one.bbox
                    is_plain = (
                        0 <= x <= image.width - w
                        and 0 <= y <= image.height - h
                        and w >= 1
                        and h >= 1
                        and one.area > 0
                        and one.iscrowd == 0
                        and not one.ignore
                    )
                except _MALFORMED:
                    is_plain = False
                if (is_plain or self._judge(one, image)) and image.kept and one.category_id in labels:
                    image.box = box
                    used.append(one)
        contents.boxes.update({labels[id]: n for id, n in Counter([one.category_id for one in used]).items()})
        for one in used if self.request.keeps_boxes else ():
            if found := corners(one.bbox):
                contents.by_image.setdefault(self.images[one.image_id], []).append(
                    (labels[one.category_id], found)
                )
        self._check_form()

    def _passes(self, one: Annotation, image: Image) -> bool:
        """mmdet's tests in mmdet's order, so that this raises where it would."""
        dataset = self.request.dataset
        if one.ignore:
            return False
        x, y, w, h = one.bbox
        if not dataset.is_v1 and (dataset.major, dataset.type) != (2, "CityscapesDataset"):
            across = max(0, min(x + w, image.width) - max(x, 0))
            down = max(0, min(y + h, image.height) - max(y, 0))
            if across * down == 0:
                return False
        return not (one.area <= 0 or w < 1 or h < 1) and one.category_id in self.labels

    def _judge(self, one: Annotation, image: Image) -> bool:
        """Report what is unusual about an annotation, and say whether its box is used."""
        dataset, log = self.request.dataset, self.request.log
        is_wanted, box = one.category_id in self.labels, corners(one.bbox)
        is_parsed = dataset.major == 3 or (image.kept and not dataset.test_mode)
        if is_wanted and dataset.metrics:
            self._check_scored(one, image, is_parsed)
        if is_parsed and (dataset.type, dataset.major) == ("CityscapesDataset", 2) and one.iscrowd is MISSING:
            log.add(missing_key("annotation", "iscrowd", BUILD), image, label(one))
        try:
            passes = self._passes(one, image)
        except _MALFORMED as error:
            if is_parsed:
                self._report_malformed(one, image, box, error)
                return False
            passes = not one.ignore
        if not (is_wanted and image.kept and box):
            return False
        if one.ignore or one.iscrowd:
            image.ignored = box
            if isinstance(one.iscrowd, str):
                effect = "Any text counts as true, so mmdet takes them for crowds and does not train on them."
                what, fix = "whose `iscrowd` is text", "write 0 or 1 without quotes"
                fault = Fault(BAD_VALUE, "warning", what, effect, fix, "annotation")
                log.add(fault, image, label(one), one.iscrowd, box)
            return False
        self._report_flaw(one, image, box, passes)
        return passes

    def _report_flaw(self, one: Annotation, image: Image, box: Corners, passes: bool) -> None:
        dataset, flaw = self.request.dataset, boxes.flaw(box, image)
        if flaw is None and not passes:
            flaw = _NO_AREA if is_size(one.area) and one.area <= 0 else boxes.EMPTY
        if flaw is _NO_AREA and not dataset.trains:
            flaw = flaw._replace(effect="Evaluation counts them as small objects, or not at all.")
        elif flaw and not (passes and flaw is boxes.STICKS_OUT):
            kept = "mmdet keeps them, and for training cuts them at the border."
            effect = boxes.UNMATCHED if not dataset.trains else kept if passes else _DROPPED
            flaw = (_NO_AREA if flaw is boxes.STICKS_OUT else flaw)._replace(effect=effect)
        if flaw and (flaw.code is not boxes.BOX_EMPTY or not passes):
            self.request.log.add(flaw, image, label(one), one.bbox, box)

    def _report_malformed(self, one: Annotation, image: Image, box: Corners | None, error: Exception) -> None:
        when, log = BUILD if self.request.dataset.major == 3 else LOAD, self.request.log
        if one.bbox is MISSING:
            log.add(missing_key("annotation", "bbox", when, _BOX_FIX), image, label(one))
        elif box is None:
            fault = bad_value("annotation", "whose `bbox` is not four numbers", when, error, _BOX_FIX)
            log.add(fault, image, label(one), one.bbox)
        elif not (is_size(image.width) and is_size(image.height)):
            is_reported = self.request.dataset.min_size is not None or MISSING in (image.width, image.height)
            if not is_reported:
                report_size(self.request, image, when)
        elif one.area is MISSING:
            log.add(missing_key("annotation", "area", when, _AREA_FIX), image, label(one), box=box)
        else:
            fault = bad_value("annotation", "whose `area` is not a number", when, error, _AREA_FIX)
            log.add(fault, image, label(one), one.area, box)

    def _check_scored(self, one: Annotation, image: Image, is_parsed: bool) -> None:
        """pycocotools reads the annotation itself, also where the dataset does not."""
        log, metrics = self.request.log, self.request.dataset.metrics
        kind = self.request.dataset.kind
        if not (kind and kind.lvis_classes):
            if one.iscrowd is MISSING:
                fault = missing_key("annotation", "iscrowd", EVALUATE, 'give each annotation "iscrowd": 0')
                log.add(fault, image, label(one))
            elif not _converts(int, [one.iscrowd]):
                fault = bad_value(
                    "annotation", "whose `iscrowd` is not 0 or 1", EVALUATE, "TypeError", "write 0"
                )
                log.add(fault, image, label(one), one.iscrowd)
        if is_parsed and not one.ignore:
            return
        if not one.iscrowd and one.area is MISSING:
            log.add(missing_key("annotation", "area", EVALUATE, _AREA_FIX), image, label(one))
        elif not one.iscrowd and not is_size(one.area):
            fault = bad_value("annotation", "whose `area` is not a number", EVALUATE, "TypeError", _AREA_FIX)
            log.add(fault, image, label(one), one.area)
        if set(metrics) == {"segm"}:
            return
        if one.bbox is MISSING:
            log.add(missing_key("annotation", "bbox", EVALUATE, _BOX_FIX), image, label(one))
        elif not (isinstance(one.bbox, list) and len(one.bbox) == 4 and _converts(float, one.bbox)):
            error = "Exception: list input can be bounding box (Nx4) or RLEs ([RLE])"
            fault = bad_value("annotation", "whose `bbox` is not four numbers", EVALUATE, error, _BOX_FIX)
            log.add(fault, image, label(one), one.bbox)

    def _check_form(self) -> None:
        """Report corners in the place of a size: all boxes must fit as corners, and many not otherwise."""
        votes, tested = [], 0
        for one, image in zip(self.annotations, self.owners):
            box = corners(one.bbox)
            if box is None:
                continue
            if one.bbox[2] < one.bbox[0] or one.bbox[3] < one.bbox[1] or boxes.flaw(tuple(one.bbox), image):
                return
            tested += 1
            if tested <= _CORNER_SAMPLE and _speaks_for_corners(one, box, image):
                votes.append((one, image, box))
        if len(votes) >= max(min(tested, _CORNER_SAMPLE) / 3, 2):
            self.request.log.forget(boxes.BOX_OUTSIDE)
            effect = (
                "mmdet takes x2 and y2 for the width and height, so it works with boxes that are too large."
            )
            what = "the boxes are [x1, y1, x2, y2], not [x, y, width, height]"
            fault = Fault(
                boxes.BOX_FORM,
                "error",
                what,
                f"{effect}\nAll {tested:,} boxes fit their images as corners.",
                _BOX_FIX,
            )
            for one, image, box in votes:
                self.request.log.add(fault, image, label(one), one.bbox, box)


def label(annotation: Annotation) -> str:
    return f"annotation {brief(annotation.id)}"


def _speaks_for_corners(one: Annotation, box: Corners, image: Image) -> bool:
    x1, y1, x2, y2 = one.bbox
    mask = mask_of(one)
    if isinstance(mask, list) and mask and all(isinstance(part, list) and part for part in mask):
        xs = [x for part in mask for x in part[::2]]
        if all(map(is_size, xs)) and x1 > 2:
            return bool(x2 - 1.5 <= max(xs) <= x2 + 1.5)
    area = (x2 - x1) * (y2 - y1)
    if is_size(one.area) and area * 0.999 <= one.area <= area * 1.001 and area < 0.9 * x2 * y2:
        return True
    return boxes.flaw(box, image) is boxes.STICKS_OUT


def corners(bbox: Any) -> Corners | None:
    if (
        not isinstance(bbox, list)
        or len(bbox) != 4
        or not all(map(is_size, bbox))
        or not _converts(float, bbox)
    ):
        return None
    x, y, w, h = map(float, bbox)
    return x, y, x + w, y + h


def _converts(kind: type, values: list[Any]) -> bool:
    try:
        for value in values:
            kind(value)
    except _MALFORMED:
        return False
    return True
