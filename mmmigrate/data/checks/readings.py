"""Opens what a dataset names: its class file, its annotations and its images."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from typing import Any, Sequence

from mmmigrate.data.checks import classes
from mmmigrate.data.checks.heads import Model
from mmmigrate.data.checks.image_files import Digests, check_images
from mmmigrate.data.faults import BUILD, Fault, Log, brief, error_if, listing, stops
from mmmigrate.data.formats import documents
from mmmigrate.data.formats.coco import read_coco
from mmmigrate.data.formats.contents import NOT_CHECKED, Contents, Request
from mmmigrate.data.formats.documents import Unreadable
from mmmigrate.data.formats.middle import read_middle
from mmmigrate.data.formats.voc import read_voc
from mmmigrate.data.locate import Finder
from mmmigrate.data.specs import Dataset
from mmmigrate.findings import Code, Progress
from mmmigrate.inspect.classes import is_bare_name

FILE_MISSING = Code("data-file-missing", "An annotation file or a file of class names is not there.")

_PEEK = 2**20


@dataclass
class Reading:
    dataset: Dataset
    names: Sequence[Any] | None = None
    """The classes that mmdet looks for. None if it takes every name."""
    contents: Contents | None = None
    digests: Digests = field(default_factory=dict)
    config_log: Log = field(default_factory=Log)
    file_log: Log = field(default_factory=Log)
    """Shared by the datasets that read the same file in the same way."""

    @property
    def has_errors(self) -> bool:
        return self.config_log.has_errors or self.file_log.has_errors


@dataclass
class DatasetReader:
    model: Model
    finder: Finder
    progress: Progress
    reads_images: bool
    keeps_boxes: bool
    _done: dict[Any, tuple[Contents | None, Digests, Log]] = field(default_factory=dict)

    def read(self, dataset: Dataset) -> Reading:
        reading = Reading(dataset, config_log=Log(dataset.place()))
        if not self._is_within_reach(dataset, reading.config_log):
            return reading
        try:
            reading.names = self._names(dataset, reading.config_log)
        except Unreadable:
            self.finds(dataset, reading.config_log)
            return reading
        if self.finds(dataset, reading.config_log):
            reading.contents, reading.digests, reading.file_log = self.contents(dataset, reading.names)
        return reading

    def finds(self, dataset: Dataset, log: Log) -> bool:
        """Whether the annotation file is there."""
        path = dataset.ann_file
        if path is None or os.path.isfile(path):
            return path is not None
        if dataset.kind is None and os.path.exists(path):
            return False
        log.add(
            self._missing(dataset, path, "ann_file", "the annotation file")._replace(
                at=dataset.place("ann_file")
            )
        )
        return False

    def contents(self, dataset: Dataset, names: Sequence[Any] | None) -> tuple[Contents | None, Digests, Log]:
        if (dataset, names) not in self._done:
            self._done[dataset, names] = self._contents(dataset, names)
        return self._done[dataset, names]

    def _contents(
        self, dataset: Dataset, names: Sequence[Any] | None
    ) -> tuple[Contents | None, Digests, Log]:
        log = Log(dataset.ann_file)
        known = dataset if dataset.kind else _nearest_stock(dataset)
        if known is None or known.kind is None:
            return None, {}, log
        request = Request(known, names, log, self.progress, self.keeps_boxes)
        try:
            if known.kind.format == "voc":
                contents = read_voc(request, self.finder)
            else:
                contents = (read_coco if known.kind.format == "coco" else read_middle)(request)
        except Unreadable:
            return None, {}, log
        opens_images = self.reads_images and dataset.loading.images
        digests = check_images(request, contents.images, self.finder) if opens_images else {}
        if known is not dataset:
            log.soften()
        return contents, digests, log

    def _is_within_reach(self, dataset: Dataset, log: Log) -> bool:
        unknown = dataset.unknown_keys
        if unknown:
            keys = listing([f"`{key}`" for key in unknown])
            what = f"not checked, since only running the config gives {keys}"
            fix = "give the value with --cfg-options"
            log.add(Fault(NOT_CHECKED, "warning", what, "", fix, at=dataset.place(unknown[0])))
        elif dataset.is_remote:
            log.add(Fault(NOT_CHECKED, "note", "not checked, since the files are not on this disk", "", None))
        elif dataset.kind is None and dataset.type:
            what = f"the code of {dataset.type} is not known here, so its length and labels are not predicted"
            effect = (
                "A file in COCO's or VOC's form is checked as such, with warnings in the place of errors."
            )
            log.add(Fault(NOT_CHECKED, "note", what, effect, None, at=dataset.place("type")))
        return not (unknown or dataset.is_remote)

    def _names(self, dataset: Dataset, log: Log) -> Sequence[Any] | None:
        given, kind = classes.intended(dataset), dataset.kind
        if isinstance(given, (list, tuple)):
            return tuple(str(name) if not isinstance(name, int) else int(name) for name in given)
        if not isinstance(given, str):
            takes_all = kind is None or (dataset.is_v1 and kind.format == "coco")
            return None if takes_all or not (kind and kind.classes) else kind.classes
        if os.path.isfile(given):
            return tuple(documents.read_lines(str(given), log))
        if kind is None:
            return None
        if not is_bare_name(given):
            fault = self._missing(dataset, given, "classes", "the file of class names")
            if dataset.major == 3:
                effect = "mmdet takes the path for the names, and stops with a ValueError or AssertionError."
                fault = fault._replace(effect=effect)
            log.add(fault._replace(at=classes.classes_place(dataset)))
            if dataset.major == 2:
                raise Unreadable
            return str(given)
        works = dataset.major == 3 and kind.format != "voc" and not self.model.has_check_hook
        log.add(classes.bare_name(dataset, error_if(not works)))
        return str(given) if works else tuple(name.strip() for name in given.split(","))

    def _missing(self, dataset: Dataset, path: str, key: str, title: str) -> Fault:
        what = f"{title} {brief(path)} {'is a folder' if os.path.isdir(path) else 'is not there'}"
        return Fault(
            FILE_MISSING,
            "error",
            what,
            stops(BUILD, "FileNotFoundError"),
            self.finder.advice(path, key, dataset.img_prefix),
        )


def _nearest_stock(dataset: Dataset) -> Dataset | None:
    """The stock dataset that a user's own type probably derives from, going by its files."""
    path = dataset.ann_file or ""
    if path.endswith(".txt") and os.path.isdir(os.path.join(dataset.img_prefix, dataset.subdirs[1])):
        return replace(dataset, type="XMLDataset")
    if not path.endswith(".json"):
        return None
    try:
        with open(path, "rb") as file:
            sample = file.read(_PEEK)
            file.seek(max(os.path.getsize(path) - _PEEK, len(sample)))
            sample += file.read()
    except OSError:
        return None
    has = {
        key for key in ("categories", "image_id", "bbox", "segments_info") if f'"{key}"'.encode() in sample
    }
    return replace(dataset, type="CocoDataset") if has == {"categories", "image_id", "bbox"} else None
