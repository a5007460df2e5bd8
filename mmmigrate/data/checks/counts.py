"""Holds the number of classes that the heads predict against the labels in the data."""

from __future__ import annotations

from mmmigrate.data.checks import classes, heads, labels
from mmmigrate.data.checks.readings import Reading
from mmmigrate.data.faults import EVALUATE, Fault, Log, error_if, stops
from mmmigrate.data.specs import Dataset
from mmmigrate.findings import Code

LABEL_RANGE = Code("label-out-of-range", "The annotations have a label that the classes or the heads do not.")


def check_label_range(reading: Reading, model: heads.Model) -> None:
    """Only mmdet's own format gives labels as numbers."""
    dataset, contents = reading.dataset, reading.contents
    if contents is None or dataset.format != "middle":
        return
    count = len(contents.labels) or model.classes
    # 1.x counts labels from 1.
    beyond = {label: n for label, n in contents.boxes.items() if count and label >= count + dataset.is_v1}
    if beyond:
        effect = "Label `num_classes` is the background; at a higher one, most losses raise a RuntimeError."
        what = f"with a label that is not from 0 to {(count or 0) - 1}"
        effect = effect if dataset.trains else "Evaluation passes over them."
        fault = Fault(
            LABEL_RANGE,
            error_if(dataset.trains),
            what,
            effect,
            "count labels from 0",
            "box",
            dataset.ann_file,
        )
        reading.config_log.add(fault, item="labels", value=sorted(beyond), count=sum(beyond.values()))


def check_heads(readings: list[Reading], model: heads.Model) -> Log:
    log, first = Log(), readings[0]
    dataset, contents = first.dataset, first.contents
    explained = (classes.CLASSES_NOT_PASSED, classes.CLASSES_EMPTY, labels.CLASSES_ABSENT)
    if any(
        fault.code in explained and fault.severity == "error"
        for one in readings
        for fault in one.config_log.faults
    ):
        return log
    count, source = _class_count(first, model)
    if not count or not model.mismatches(count):
        return log
    effect = "The outputs that have no class are never trained."
    effect = effect if count < model.most else "Some classes have no output."
    is_fatal = model.has_check_hook
    if contents and dataset.trains and max(contents.boxes, default=-1) >= (model.classes or 0):
        effect = "Label `num_classes` is the background; at a higher one, most losses raise a RuntimeError."
        is_fatal = True
    elif count < model.most and any(_names_each_output(one.dataset) for one in readings):
        effect = stops(EVALUATE, "IndexError: index out of range, at a label that has no class")
        is_fatal = True
    log.add(heads.mismatch(model, count, source, error_if(is_fatal), effect))
    return log


def _class_count(reading: Reading, model: heads.Model) -> tuple[int, str]:
    """How many classes the heads should have, and what says so."""
    dataset, contents = reading.dataset, reading.contents
    if isinstance(reading.names, str) or not reading.names:
        stock = dataset.kind.lvis_classes if dataset.kind and model.has_check_hook else 0
        return stock or len(contents.labels if contents and dataset.kind else ()), "the dataset"
    is_given = classes.intended(dataset) is not None
    return len(reading.names), "`classes`" if is_given else f"{dataset.type}, which is given no names,"


def _names_each_output(dataset: Dataset) -> bool:
    """Whether evaluation looks up one of the dataset's classes for every label that the model can give."""
    has_stock_names = dataset.type == "VOCDataset" and "VOC2007" in dataset.img_prefix
    return bool(dataset.metrics and dataset.kind and not has_stock_names)
