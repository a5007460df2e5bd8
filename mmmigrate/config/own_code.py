"""Keeps the rules off the types that `custom_imports` registers, and names the 2.x code in those modules."""

from __future__ import annotations

from dataclasses import replace
from typing import Callable, Iterator

from mmmigrate.findings import Code, Finding, Place
from mmmigrate.inspect.own_types import named_types
from mmmigrate.inspect.stand_ins import StandIns
from mmmigrate.knowledge.api import is_missing
from mmmigrate.knowledge.components import is_stock
from mmmigrate.knowledge.releases import V3, Release
from mmmigrate.python.custom_imports import CustomImports, OwnType
from mmmigrate.python.module import PythonFile
from mmmigrate.rules.audit_types import UNKNOWN_TYPE
from mmmigrate.rules.rule import BEHAVIOUR_DIFFERS, Migration
from mmmigrate.source.read.config import Config
from mmmigrate.source.tree import clone

OLD_CODE = Code("old-code", "A module that `custom_imports` names is written for 2.x.")

_MOVE = "move the whole project with `mmmigrate project FOLDER -o NEW`, which ports its modules"


def migrate_beside_own_code(config: Config, migrate: Callable[[Config], Migration]) -> Migration:
    imports = CustomImports(config.tree, config.path)
    if not imports.files:
        return migrate(config)
    tree, stand_ins, findings = clone(config.tree), StandIns(), []
    datasets, seen = [], set()
    for named in named_types(tree):
        own = imports.of(named.kind, named.name)
        seen.update([named.name] * bool(own))
        if own and own.stock_dataset:
            stand_ins.hide(named, own.stock_dataset)
            datasets.append(own)
        elif own and is_stock(named.name):
            message = f"{named.name} is registered in {own.file.path}, so its arguments are left as they are"
            findings.append(UNKNOWN_TYPE.warning(message, named.place).about(named.name))
            stand_ins.hide(named)
    migration = migrate(replace(config, tree=tree))
    stand_ins.restore(migration.config)
    migration.original = config.tree
    # A module that has been read gets errors of its own. Its imports say nothing of the labels of 1.x.
    for index, one in enumerate(migration.findings if not migration.model_is_v1 else ()):
        if one.code == UNKNOWN_TYPE.name and one.subject in seen:
            migration.findings[index] = replace(one, severity="warning", fix=None)
    if migration.target.has_mmengine:
        findings += [one for file in imports.files for one in _old_imports(file)]
        findings += [one for own in datasets for one in _old_members(own)]
    migration.findings += dict.fromkeys(findings)
    return migration


def old_code(config: Config, release: Release) -> list[Finding]:
    """What stops that release when it imports the config's modules."""
    files = CustomImports(config.tree, config.path).files if release.has_mmengine else []
    return [finding for file in files for finding in _old_imports(file)]


def _old_imports(file: PythonFile) -> Iterator[Finding]:
    """One finding for a module, at the first import that fails on 3.x."""
    for one in file.imports:
        name = one.dotted if one.name else one.module
        if is_missing(name, V3) and not one.level and not one.is_guarded:
            message = f"this module is written for 2.x: importing `{name}` fails on 3.x"
            yield OLD_CODE.error(message, file.place(one.node), _MOVE)
            return


def _old_members(own: OwnType) -> Iterator[Finding]:
    name, members = own.registration.name, own.members
    if "CLASSES" in members and "METAINFO" not in members:
        message = f"3.x ignores `CLASSES`, so {name} looks for the classes of {own.stock_dataset}"
        fix = f"add METAINFO = dict(classes=CLASSES); or {_MOVE}"
        yield OLD_CODE.error(message, Place(own.file.path, members["CLASSES"].lineno), fix)
    if "evaluate" in members:
        message = f"3.x does not call {name}.evaluate, so the metric of {own.stock_dataset} evaluates it"
        yield BEHAVIOUR_DIFFERS.error(message, Place(own.file.path, members["evaluate"].lineno), _MOVE)
