"""Which of a project's configs are migrated, and where each goes."""

from __future__ import annotations

import ast
import contextlib
import os
import posixpath
import re
from dataclasses import dataclass, field, replace
from typing import Callable, Sequence

from mmmigrate.config.gather import BORROWED, is_within
from mmmigrate.config.options import require_config
from mmmigrate.config.toolboxes import OTHER_TOOLBOX, foreign_configs
from mmmigrate.files import read_bytes
from mmmigrate.findings import BAD_OPTION, Finding, MigrateError, Progress
from mmmigrate.project.inventory import Inventory
from mmmigrate.project.stock import Stock
from mmmigrate.python.codebase import parents
from mmmigrate.python.module import MAX_MODULE_BYTES, PythonFile
from mmmigrate.source.merge import BAD_BASE
from mmmigrate.source.read.config import Config, ConfigReader
from mmmigrate.source.read.evaluate import CONFIG_FAILS
from mmmigrate.source.text import SYNTAX_ERROR, read_source
from mmmigrate.source.tree import walk

_NAMES_STOCK_BASE = re.compile(r"_base_/|mmdet|_coco\.py")
_NAMES_PACKAGE = re.compile(rb"\w::|read_base")


@dataclass
class Selection:
    places: dict[Config, str] = field(default_factory=dict)
    """Each config to migrate, bases first, with its name in the output."""
    named_by: dict[Config, list[Config]] = field(default_factory=dict)
    """The configs that a model names by their paths, as a teacher's."""
    foreign: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """What is left out, and why."""
    findings: list[Finding] = field(default_factory=list)
    unreadable: dict[str, Finding] = field(default_factory=dict)
    broken: set[str] = field(default_factory=set)
    """Those of them that the old mmdet could not read either."""
    named: set[str] = field(default_factory=set)
    """The configs that `--config` gave one by one."""
    read: list[Config] = field(default_factory=list)
    """All the configs that can be read, also those that do not move."""


def select(
    inventory: Inventory,
    wanted: Sequence[str],
    stock: Stock | None,
    on_read: Callable[[Sequence[Config]], None],
    on_missing_base: Callable[[Finding], bool],
    progress: Progress | None,
) -> Selection:
    """`on_missing_base` says whether all the bases that the old project had are at hand."""
    reader, selection = ConfigReader(stock.configs if stock else None), Selection()
    names = [name for one in wanted for name in _meant_by(one, inventory)]
    selection.named = {inventory.name(inventory.path(one)) for one in wanted}.intersection(names)
    # What a project's tests feed to mmdet is broken on purpose as often as not.
    fixtures = {name for name in inventory.configs if "tests" in name.split("/")}
    names = names or [name for name in inventory.configs if name not in fixtures]
    read: dict[str, Config] = {}
    failures: dict[str, MigrateError] = {}
    for index, name in enumerate(names):
        try:
            read[name] = reader.read(inventory.path(name))
            if wanted:
                require_config(read[name])
        except MigrateError as error:
            failures[name] = error
            with contextlib.suppress(MigrateError):  # Without its bases, it may still show its toolbox.
                read[name] = reader.resolve(read_source(inventory.path(name)), bases=[])
        if progress and len(names) > 20:
            progress("Reading", index + 1, len(names))
    selection.read = list(read.values())
    on_read(selection.read)
    for name in set(inventory.configs).difference(names, fixtures):
        with contextlib.suppress(MigrateError):
            selection.read.append(reader.read(inventory.path(name)))
    foreign = foreign_configs(read.values())
    selection.foreign = [name for name, config in read.items() if config in foreign]
    for name in (name for name in failures if name not in selection.foreign):
        finding = failures[name].finding
        is_broken = finding.code in (SYNTAX_ERROR.name, CONFIG_FAILS.name, BAD_BASE.name)
        with contextlib.suppress(MigrateError):  # The old environment may have had the package of a base.
            is_broken &= not _NAMES_PACKAGE.search(read_bytes(finding.file or "", MAX_MODULE_BYTES))
        if finding.code == BAD_BASE.name and _NAMES_STOCK_BASE.search(finding.subject or ""):
            is_broken = on_missing_base(finding)
        if len(names) == 1:
            raise MigrateError(_with_advice(finding))
        read.pop(name, None)
        selection.skipped[name] = "it cannot be read"
        selection.unreadable[name] = _with_advice(finding)
        selection.broken.update([name] * is_broken)
    for name in sorted(selection.named.intersection(selection.foreign)):
        message = "this config is for another OpenMMLab toolbox, and is left as it is"
        selection.findings.append(OTHER_TOOLBOX.error(message, inventory.path(name), "name a detector's"))
    if selection.foreign and not selection.named.issuperset(selection.foreign):
        message = f"{len(selection.foreign)} configs are for other toolboxes, and are left as they are"
        selection.findings.append(OTHER_TOOLBOX.note(message, inventory.path(selection.foreign[0])))
    untouched = {config for name, config in read.items() if not wanted and _is_stock(name, config, stock)}
    chosen = [
        c for name, c in read.items() if name not in selection.foreign and not untouched >= set(c.chain)
    ]
    for config in chosen:  # It grows.
        selection.named_by[config] = _named_by(config, inventory, reader)
        chosen += [other for other in selection.named_by[config] if other not in chosen]
    files = set(inventory.copied)
    for config in (config for child in chosen for config in child.chain):
        if config not in selection.places:
            selection.places[config] = _place(config, inventory, files, stock, set(selection.places.values()))
    kept = {*selection.places.values(), *selection.foreign, *fixtures}
    reason = "it was not asked for" if wanted else "it is stock mmdet's, and nothing inherits it"
    selection.skipped = {
        **{name: reason for name in inventory.configs if name not in kept},
        **selection.skipped,
    }
    return selection


def _with_advice(finding: Finding) -> Finding:
    fix = finding.fix or "mend this config in the old project, and move again"
    if "--base-dir" in fix:
        fix = "correct the path; or, for a stock base, give a checkout that has it as --mmdet"
    return replace(finding, fix=fix)


def _meant_by(wanted: str, inventory: Inventory) -> list[str]:
    name = inventory.name(inventory.path(wanted))
    found = [one for one in inventory.configs if one.startswith(f"{name}/") or name == "."]
    if name not in inventory.copied and not found:
        message = f"--config {wanted}: the project has no such config"
        raise BAD_OPTION.refusal(message, inventory.folder, "give its path from the project's folder")
    return found or [name]


def _is_stock(name: str, config: Config, stock: Stock | None) -> bool:
    inner = f"/{name}".partition("/configs/")[2]
    path = os.path.join(stock.configs, inner) if stock and stock.configs and inner else ""
    if not os.path.isfile(path):
        return False
    theirs = PythonFile(path, read_bytes(path, MAX_MODULE_BYTES))
    return theirs.text == config.source.text or ast.dump(theirs.tree) == ast.dump(config.source.module)


def _named_by(config: Config, inventory: Inventory, reader: ConfigReader) -> list[Config]:
    values = (value for part in walk(config.tree.get("model")) for value in part.values())
    found = []
    for path in (value for value in values if isinstance(value, str) and value.endswith(".py")):
        names = (posixpath.normpath(posixpath.join(up, path)) for up in parents(inventory.name(config.path)))
        name = next((name for name in names if name in inventory.configs), None)
        try:
            found += [reader.read(inventory.path(name))] if name else []
        except MigrateError:
            continue  # It has its own finding, and the model gets one for naming no migrated config.
    return found


def _place(
    config: Config, inventory: Inventory, files: set[str], stock: Stock | None, taken: set[str]
) -> str:
    """A base from outside the project is copied in."""
    name = inventory.name(config.path)
    if name in files:
        return name
    is_stock = stock and stock.configs and is_within(config.path, stock.configs)
    inner = (
        os.path.relpath(config.path, stock.configs) if stock and is_stock else os.path.basename(config.path)
    )
    folder = BORROWED
    while inventory.has(folder) or (place := posixpath.join(folder, *inner.split(os.sep))) in taken:
        folder += "_"
    return place
