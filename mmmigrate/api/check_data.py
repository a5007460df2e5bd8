"""Says what mmdet will do with the data of a config."""

from __future__ import annotations

import contextlib
import gc
import os
from typing import Any, Iterator, Mapping

from mmmigrate.config.own_code import old_code
from mmmigrate.data.checks import filters, heads
from mmmigrate.data.checks.old_settings import ignored_settings
from mmmigrate.data.checks.readings import DatasetReader
from mmmigrate.data.checks.run import judge, summarise
from mmmigrate.data.faults import Illustrated, merge
from mmmigrate.data.formats.contents import NOT_CHECKED
from mmmigrate.data.locate import Finder
from mmmigrate.data.specs import read_splits
from mmmigrate.data.summary import DataCheck
from mmmigrate.files import OVERWRITES_INPUT
from mmmigrate.findings import TOO_LARGE, Code, Finding, PathLike, Progress
from mmmigrate.inspect.exact import unwrap
from mmmigrate.inspect.stand_ins import as_mmdet_reads_it
from mmmigrate.inspect.versions import infer
from mmmigrate.knowledge.datasets import RELEASES, SPLITS
from mmmigrate.knowledge.releases import FORK, last_version
from mmmigrate.source.read.config import read_config
from mmmigrate.source.tree import ConfigDict, Opaque, place

NO_DATASETS = Code("no-datasets", "The config names no dataset.")


def check_data(
    config: PathLike,
    *,
    options: Mapping[str, Any] | None = None,
    report: PathLike | None = None,
    read_images: bool = True,
    progress: Progress | None = None,
) -> DataCheck:
    """Check the datasets of a config, without running it and without torch.

    Relative paths start at the working directory, as they do for mmdet. `options` maps dotted keys to
    values, as `--cfg-options` does. `report` names an HTML page to write. With `read_images=False`, only
    the annotations are checked. Raises `MigrateError` if the config cannot be read or names no dataset.
    """
    read = read_config(config, options=dict(options or {}))
    if report is not None:
        _refuse_replacing(report)
    unwrap(read.tree)
    versions = infer(read)
    as_mmdet_reads_it(read.tree, read.path, versions.source.major)
    splits = read_splits(read.tree, versions.source.major)
    if not splits:
        raise NO_DATASETS.refusal(
            "the config has no dataset that can be read without running it",
            config,
            "name a config that sets `data` (up to 2.x) or `train_dataloader` (3.x), itself or in a `_base_`",
        )
    model = heads.read_model(read.tree, versions.model_is_v1)
    finder = Finder(os.fspath(config))
    is_filtered = any(filters.size_filter(dataset) for split in splits for dataset in split.datasets)
    reader = DatasetReader(
        model,
        finder,
        progress or (lambda *_: None),
        read_images,
        keeps_boxes=report is not None or is_filtered,
    )
    try:
        with _without_collection():
            readings = [[reader.read(dataset) for dataset in split.datasets] for split in splits]
            summaries = tuple(map(summarise, splits, readings))
            merged = merge(judge(read.tree, splits, readings, summaries, reader))
    except MemoryError:
        raise TOO_LARGE.refusal("the annotations do not fit in memory", config) from None
    merged += [
        Illustrated(finding)
        for finding in (*read.findings, *old_code(read, versions.source), *_unknown_splits(read.tree))
    ]
    if versions.source.has_mmengine:
        merged += map(Illustrated, ignored_settings(read))
    is_v1 = any(dataset.is_v1 for split in splits for dataset in split.datasets)
    release = RELEASES[1 if is_v1 else max(versions.source.major, 2)]
    release = last_version(FORK) if versions.source.is_fork else release
    result = DataCheck(tuple(one.finding for one in merged), summaries, release)
    if report is not None:
        from mmmigrate.data.report.page import write_report

        write_report(report, os.fspath(config), result, merged, readings)
    return result


def _refuse_replacing(report: PathLike) -> None:
    """Any file but a page may be one of the inputs, of which there can be a million."""
    is_page = os.path.realpath(report).lower().endswith((".html", ".htm"))
    if not is_page and os.path.isfile(report) and os.path.getsize(report):
        message = "the report would replace a file that is not an HTML page"
        raise OVERWRITES_INPUT.refusal(message, report, "name a file that ends in .html")


@contextlib.contextmanager
def _without_collection() -> Iterator[None]:
    """A large file makes millions of objects and no cycle, and looking for one would double the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _unknown_splits(tree: ConfigDict) -> Iterator[Finding]:
    for name in SPLITS:
        for key in (f"data.{name}", f"{name}_dataloader", f"{name}_dataloader.dataset"):
            value = tree.find(key)
            if isinstance(value, Opaque):
                message = f"{key}: not checked, since it is known only when the config runs"
                yield NOT_CHECKED.warning(message, place(value), "write it out")
