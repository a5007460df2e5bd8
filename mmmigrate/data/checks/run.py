"""Runs every check on the datasets that were read, in the order in which one explains another."""

from __future__ import annotations

from collections import Counter
from typing import Iterator

from mmmigrate.data.checks import (
    arguments,
    classes,
    counts,
    evaluators,
    filters,
    labels,
    lengths,
    normalisation,
    steps,
    wrappers,
)
from mmmigrate.data.checks.heads import Model
from mmmigrate.data.checks.image_files import check_overlap
from mmmigrate.data.checks.readings import DatasetReader, Reading
from mmmigrate.data.faults import Log
from mmmigrate.data.specs import Split
from mmmigrate.data.summary import SplitSummary
from mmmigrate.source.tree import ConfigDict


def summarise(split: Split, readings: list[Reading]) -> SplitSummary:
    by_identity = {id(reading.dataset): reading for reading in readings}
    images = lengths.length(split.root, lambda dataset: by_identity[id(dataset)])
    known = [reading.contents for reading in readings if reading.contents]
    if len(known) < len(readings):
        return SplitSummary(split.name, None, None, None, ())
    boxes: Counter[str] = Counter()
    for contents in known:
        for label in sorted({*range(len(contents.labels)), *contents.boxes}):
            name = str(contents.labels[label]) if label < len(contents.labels) else f"label {label}"
            boxes[name] += contents.boxes[label]
    kept, total = sum(len(one.images) for one in known), sum(one.total for one in known)
    return SplitSummary(split.name, images, kept, total, tuple(boxes.items()))


def judge(
    tree: ConfigDict,
    splits: list[Split],
    readings: list[list[Reading]],
    summaries: tuple[SplitSummary, ...],
    reader: DatasetReader,
) -> Iterator[tuple[str, Log]]:
    """Each log of faults, with the config key that it is about."""
    every = [reading for group in readings for reading in group]
    if not every:
        return
    first, model = every[0].dataset, reader.model
    unpassed = classes.UnpassedClasses(tree, [reading.dataset for reading in every])
    for split, group in zip(splits, readings):
        for reading in group:
            dataset = reading.dataset
            for fault in (*arguments.faults(dataset, model), *steps.faults(tree, split, dataset, model)):
                reading.config_log.add(fault)
            effect = lengths.empty_effect(reading, split, group, tree)
            labels.check_names(reading, model, unpassed.meant_for(dataset), effect, first.place())
    yield from _across_datasets(every, model)
    for split, group, summary in zip(splits, readings, summaries):
        log = Log(split.loader.place())
        faults = [*wrappers.bad_wrappers(split, first.major, model), *evaluators.bad_metrics(split, model)]
        for fault in (
            *faults,
            *lengths.small_batch(split, first.major, summary.images),
            *filters.lost_classes(group),
        ):
            log.add(fault)
        for one in (log, *evaluators.check_other_files(split, group, reader)):
            yield split.key, one
    log = counts.check_heads(every, model)
    for fault in arguments.absent_splits(tree) if first.major == 2 and not first.is_v1 else ():
        log.add(fault)
    running = [reading.dataset for reading in every if not steps.fails(reading.config_log)]
    for fault in normalisation.faults(tree, running):
        log.add(fault)
    yield "", log


def _across_datasets(every: list[Reading], model: Model) -> Iterator[tuple[str, Log]]:
    trained_on = [reading for reading in every if reading.dataset.trains and reading.digests]
    for reading in every:
        counts.check_label_range(reading, model)
        if reading is not every[0]:
            labels.check_agreement(every[0], reading)
        for trained in () if reading.dataset.trains else trained_on:
            log = Log(reading.dataset.ann_file)
            check_overlap((trained.dataset, trained.digests), (reading.dataset, reading.digests), log)
            yield reading.dataset.key, log
        yield reading.dataset.key, reading.config_log
        yield reading.dataset.key, reading.file_log
