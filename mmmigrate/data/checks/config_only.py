"""The checks of a config's datasets that need no data, for `config` and `doctor`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mmmigrate.data.checks import classes, heads, normalisation, steps
from mmmigrate.data.checks.arguments import misplaced_classes
from mmmigrate.data.checks.old_settings import ignored_settings
from mmmigrate.data.faults import Log, error_if, merge
from mmmigrate.data.specs import Dataset, read_splits
from mmmigrate.findings import Finding
from mmmigrate.inspect.classes import is_bare_name, names_in
from mmmigrate.inspect.exact import unwrap, wrapped
from mmmigrate.inspect.stand_ins import as_mmdet_reads_it
from mmmigrate.knowledge.releases import Release
from mmmigrate.source.tree import ConfigDict, clone

if TYPE_CHECKING:
    from mmmigrate.source.read.config import Config

_ASK_THE_DATA = "`mmmigrate check-data` says what that does with your data."


def check_config(config: Config, release: Release) -> list[Finding]:
    """What is wrong with the classes of a config that was written for `release`."""
    tree = config.tree
    if wrapped(tree):
        unwrap(tree := clone(tree))
    splits = read_splits(tree, release.major)
    datasets = [dataset for split in splits for dataset in split.datasets]
    all_unpassed = classes.UnpassedClasses(tree, datasets)
    logs = [(dataset.key, _check_classes(dataset, all_unpassed)) for dataset in datasets]
    if datasets and not any(log.has_errors for _, log in logs):
        logs.append(("", _check_heads(tree, release, datasets[0], all_unpassed)))
    return [merged.finding for merged in merge(logs)]


def check_pipelines(config: Config, release: Release) -> list[Finding]:
    """The steps that fail or displace the truth, normalisation, and the settings of 2.x that 3.x ignores."""
    unwrap(tree := clone(config.tree))
    as_mmdet_reads_it(tree, config.path, release.major)
    model = heads.read_model(tree, release.counts_background)
    logs, running = [("", Log())], []
    for split in read_splits(tree, release.major):
        for dataset in split.datasets:
            logs.append((dataset.key, log := Log()))
            for fault in steps.faults(tree, split, dataset, model):
                log.add(fault)
            running += [] if steps.fails(log) else [dataset]
    for fault in normalisation.faults(tree, running):
        logs[0][1].add(fault)
    return [
        *(one.finding for one in merge(logs)),
        *(ignored_settings(config) if release.has_mmengine else ()),
    ]


def _check_classes(dataset: Dataset, all_unpassed: classes.UnpassedClasses) -> Log:
    log = Log()
    for fault in misplaced_classes(dataset):
        log.add(fault)
    unpassed = all_unpassed.meant_for(dataset)
    if unpassed and not log.has_errors:
        effect = f"{dataset.type} does not look for these names. {_ASK_THE_DATA}"
        log.add(classes.not_passed(unpassed, "warning", effect))
    if dataset.kind and is_bare_name(dataset.classes):
        log.add(classes.bare_name(dataset, "warning"))
    elif dataset.kind and names_in(dataset.classes) == ():
        log.add(classes.empty(dataset, "warning", _ASK_THE_DATA))
    return log


def _check_heads(
    tree: ConfigDict, release: Release, first: Dataset, all_unpassed: classes.UnpassedClasses
) -> Log:
    log = Log()
    if first.kind is None or first.unknown_keys or isinstance(first.classes, str):
        return log
    model = heads.read_model(tree, counts_background=release.counts_background)
    unpassed = all_unpassed.meant_for(first)
    given = names_in(first.classes)
    names = unpassed.names if unpassed else given
    count = first.kind.class_count if names is None else len(names)
    if count and model.mismatches(count):
        source = "`classes`" if names else f"{first.type}, which is given no names,"
        naming = f"add {classes.setting(first.major, '(...)')} to each dataset; or, for the stock classes, "
        severity = error_if(given and model.has_check_hook)
        log.add(heads.mismatch(model, count, source, severity, _ASK_THE_DATA, "" if names else naming))
    return log
