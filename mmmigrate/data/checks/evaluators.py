"""Holds the evaluation settings against the datasets that they score."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Iterator

from mmmigrate.data.checks.heads import Model
from mmmigrate.data.checks.readings import FILE_MISSING, DatasetReader, Reading
from mmmigrate.data.faults import EVALUATE, Fault, Log, brief, listing, stops
from mmmigrate.data.pipelines import Loading
from mmmigrate.data.specs import Dataset, Split, metric_names, same_file, scores_coco
from mmmigrate.findings import Code
from mmmigrate.knowledge.datasets import METRICS_2X, VOC_CLASSES
from mmmigrate.source.tree import ConfigDict, type_of, walk

EVALUATOR_FILE = Code("evaluator-file", "An evaluator's `ann_file` is not its dataset's.")
EVALUATOR_SETTING = Code("evaluator-setting", "A metric does not fit the dataset, the pipeline or the model.")

_CONTEXT = "when it builds the evaluator"


def bad_metrics(split: Split, model: Model) -> Iterator[Fault]:
    for evaluator in split.evaluators:
        for dataset in split.datasets:
            if dataset.kind and not dataset.unknown_keys:
                yield from _bad_metric(evaluator, dataset, model)


def _bad_metric(evaluator: ConfigDict, dataset: Dataset, model: Model) -> Iterator[Fault]:
    def fault(what: str, when: str, error: str, fix: str) -> Fault:
        return Fault(EVALUATOR_SETTING, "error", what, stops(when, error), fix, at=evaluator.place("metric"))

    is_voc = type_of(evaluator) == "VOCMetric"
    if dataset.major == 2 and dataset.kind and dataset.kind.format:
        known = METRICS_2X[dataset.kind.format] + ("cityscapes",) * (dataset.type == "CityscapesDataset")
    elif is_voc or scores_coco(evaluator):
        known = METRICS_2X["voc" if is_voc else "coco"]
    else:
        return
    metrics = metric_names(evaluator, known[0])
    for name in metrics:
        if name not in known:
            fix = f"choose from {listing([repr(one) for one in known])}"
            when = EVALUATE if dataset.major == 2 else _CONTEXT
            yield fault(f"there is no metric {brief(name)} here", when, "KeyError or AssertionError", fix)
        elif name == "segm" and not model.may_give_masks:
            what = "the metric 'segm' needs masks, which the model does not give"
            yield fault(what, EVALUATE, "KeyError: 'segm is not in results'", "remove 'segm'")
    years = ("VOC2007",) if dataset.major == 2 else ("VOC2007", "VOC2012") * is_voc
    has_stock_names = dataset.type == "VOCDataset" and any(year in dataset.img_prefix for year in years)
    if has_stock_names and model.most > len(VOC_CLASSES) and "mAP" in metrics:
        what = "the folder's name makes evaluation print VOC's 20 class names, and the model has more"
        yield fault(what, EVALUATE, "IndexError: list index out of range", "use type='XMLDataset'")
    if dataset.major == 3 and dataset.loading.is_known:
        for what, error, fix in _no_ground_truth(evaluator, dataset, is_voc):
            yield fault(what, EVALUATE, error, fix)


def _no_ground_truth(evaluator: ConfigDict, dataset: Dataset, is_voc: bool) -> Iterator[tuple[str, str, str]]:
    if is_voc and not dataset.loading.boxes:
        what = "VOCMetric takes its boxes from the pipeline, which loads none"
        yield what, "AttributeError or KeyError: 'labels'", "add LoadAnnotations to it, after Resize"
    if not is_voc and evaluator.get("ann_file") is None:
        packed = [step.get("meta_keys", ()) for step in walk(dataset.cfg.get("pipeline"))]
        if not any(not isinstance(keys, (list, tuple)) or "instances" in keys for keys in packed):
            error = "AssertionError: ground truth is required for evaluation when `ann_file` is not provided"
            fix = "give it the dataset's file, or add 'instances' to the `meta_keys` of PackDetInputs"
            yield "the evaluator has no `ann_file`", error, fix


def check_other_files(split: Split, readings: list[Reading], reader: DatasetReader) -> Iterator[Log]:
    """3.x scores against the evaluator's own file, whatever the dataset reads."""
    for evaluator in filter(scores_coco, split.evaluators):
        path, log = evaluator.get("ann_file"), Log(evaluator.place("ann_file"))
        if not isinstance(path, str) or "://" in path:
            continue
        others = [
            one for one in readings if not same_file(path, one.dataset.ann_file) and not one.dataset.is_remote
        ]
        if others and not os.path.isfile(path):
            what = f"the evaluator's file {brief(path)} is not there"
            fix = f"set its ann_file={brief(others[0].dataset.ann_file)}; `data_root` does not apply to it"
            log.add(Fault(FILE_MISSING, "error", what, stops(_CONTEXT, "FileNotFoundError"), fix))
        else:
            for reading in others:
                yield from _compare(reading, str(path), evaluator, reader, log)
        yield log


def _compare(
    reading: Reading, path: str, evaluator: ConfigDict, reader: DatasetReader, log: Log
) -> Iterator[Log]:
    dataset = reading.dataset
    if reading.contents is None or dataset.kind is None:
        return
    metrics = tuple(metric_names(evaluator, "bbox"))
    scored = replace(
        dataset, type="CocoDataset", major=2, ann_file=path, metrics=metrics, loading=Loading(images=False)
    )
    scored = replace(scored, test_mode=True, drops_empty=False, min_size=None, indices=None)
    truth, _, file_log = reader.contents(scored, reading.names)
    yield file_log
    if truth is None:
        return
    names = {image.id: image.name for image in truth.images}
    what = f"the evaluator reads {brief(path)}, but the dataset {brief(dataset.ann_file)}"
    fix = f"set the evaluator's ann_file={brief(dataset.ann_file)}"
    images, is_coco = reading.contents.images, dataset.kind.format == "coco"
    if any(image.id not in names for image in images):
        effect = stops(EVALUATE, "AssertionError: Results do not correspond to current coco set")
        log.add(Fault(EVALUATOR_FILE, "error", what, effect, fix))
    elif is_coco and any(_stem(names[image.id]) != _stem(image.name) for image in images):
        effect = "The ids match but the images do not, so detections are scored against other images' boxes."
        log.add(Fault(EVALUATOR_FILE, "error", what, effect, fix))
    elif truth.labels != reading.contents.labels:
        effect = "Its categories differ or are in another order, so detections are scored as the wrong class."
        log.add(Fault(EVALUATOR_FILE, "error", what, effect, fix))
    else:
        effect = "Detections are scored against its boxes, and its other images count as missed."
        is_alike = truth.total == len(images) and truth.boxes == reading.contents.boxes
        effect = "Both have the same images and as many boxes." if is_alike else effect
        log.add(Fault(EVALUATOR_FILE, "note" if is_alike else "warning", what, effect, fix))


def _stem(name: str) -> str:
    return name.rpartition("/")[2]
