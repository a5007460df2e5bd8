"""Classes that have boxes, of which training uses none."""

from __future__ import annotations

from typing import Any, Callable, Iterator, Tuple

from mmmigrate.data.checks.readings import Reading
from mmmigrate.data.faults import Fault, Image, quoted
from mmmigrate.data.flow import Flow, Visit
from mmmigrate.data.formats.contents import Contents
from mmmigrate.data.formats.voc import box_size_key
from mmmigrate.data.specs import Dataset
from mmmigrate.findings import Code
from mmmigrate.source.tree import ConfigDict, is_pair, type_of

CLASS_LOST = Code("class-lost", "Every box of a class is filtered out or ignored, so it is never learned.")

_Factors = Callable[[Image], Tuple[float, float]]


def lost_classes(readings: list[Reading]) -> Iterator[Fault]:
    """For the datasets of one split."""
    read = [(one.dataset, one.contents) for one in readings if one.contents and one.dataset.indices is None]
    is_explained = any(one.config_log.has_errors or one.file_log.has_errors for one in readings)
    if is_explained or len(read) < len(readings) or not all(dataset.trains for dataset, _ in read):
        return
    used = {name for dataset, contents in read for name in _used(dataset, contents)}
    for dataset, contents in read:
        counts = [(name, contents.boxes[label]) for label, name in enumerate(contents.labels)]
        if not (lost := [name for name, n in counts if name not in used and (n or contents.names.get(name))]):
            continue
        at = dataset.place("ann_file")
        fix = "mend what the warnings name, or clear `iscrowd`, `ignore` or `difficult` on those boxes"
        if any(contents.too_small[name] for name in lost):
            at = dataset.place("min_size" if dataset.major == 2 else "filter_cfg")
            fix = f"lower `{box_size_key(dataset)}`, which is {dataset.box_min_size}, or remove it"
        elif (found := size_filter(dataset)) and any(dict(counts)[name] for name in lost):
            at, fix = found[0].place("min_gt_bbox_wh"), "lower `min_gt_bbox_wh` in FilterAnnotations"
        what = f"every box of {quoted(lost)} is filtered out or ignored"
        yield Fault(CLASS_LOST, "error", what, "The model never learns to find it.", fix, at=at)


def _used(dataset: Dataset, contents: Contents) -> set[Any]:
    labels = {label for label, count in contents.boxes.items() if count}
    if (found := size_filter(dataset)) and contents.by_image:
        (least_width, least_height), labels = found[0]["min_gt_bbox_wh"], set()
        for image, boxes in contents.by_image.items():
            across, down = found[1](image)
            labels.update(
                label
                for label, (left, top, right, bottom) in boxes
                if (right - left) * across > least_width and (bottom - top) * down > least_height
            )
    return {name for label, name in enumerate(contents.labels) if label in labels}


def size_filter(dataset: Dataset) -> tuple[ConfigDict, _Factors] | None:
    """FilterAnnotations, if it drops more than specks and the size of a box is known by then."""
    flow = Flow(dataset.major)
    flow.of(dataset)
    for visit in flow.visits if dataset.trains else ():
        least: Any = visit.cfg.get("min_gt_bbox_wh")
        is_filter = type_of(visit.cfg) == "FilterAnnotations" and visit.cfg.get("by_box", True)
        if is_filter and is_pair(least) and max(least) > 1 and (factors := _factors(visit)):
            return visit.cfg, factors
    return None


def _factors(visit: Visit) -> _Factors | None:
    changes = [cfg for cfg in visit.before.changes if type_of(cfg) != "RandomFlip"]
    if visit.before.is_open or len(changes) > 1:
        return None
    if not changes:
        return lambda _: (1, 1)
    resize = changes[0]
    size: Any = resize.get("scale", resize.get("img_scale"))
    if type_of(resize) != "Resize" or not is_pair(size) or resize.get("ratio_range"):
        return None

    def factors(image: Image) -> tuple[float, float]:
        sides = image.width, image.height
        if not is_pair(sides) or min(sides) <= 0:
            return 1, 1
        if resize.get("keep_ratio", "img_scale" in resize):  # 2.x keeps it by default.
            return (min(max(size) / max(sides), min(size) / min(sides)),) * 2
        return size[0] / sides[0], size[1] / sides[1]

    return factors
