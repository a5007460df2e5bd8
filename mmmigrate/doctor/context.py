"""Settles, from the config and the environment, what a message about a type or an argument leaves open."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Sequence

from packaging.version import Version

from mmmigrate.config.faults import findings_of
from mmmigrate.config.options import Options, require_config
from mmmigrate.doctor.codes import OTHER_RELEASE
from mmmigrate.doctor.fit import check_fit, migrate_command
from mmmigrate.doctor.log import Logged
from mmmigrate.doctor.messages.cause import CONFIG_IS_FAULTY, PORT, SCRIPT_IS_OLD
from mmmigrate.findings import Code, Finding, PathLike, Place, has_errors
from mmmigrate.inspect.versions import infer
from mmmigrate.knowledge.releases import V2, V3, Release, target_for
from mmmigrate.python.class_files import file_that_registers, how_to_import
from mmmigrate.rules.audit_types import UNKNOWN_TYPE
from mmmigrate.source.read.config import Config, read_config
from mmmigrate.source.tree import ConfigDict, walk

_ARGUMENT = re.compile(r"init(?:__)?\(\) got an unexpected keyword argument '(\w+)'")
_TYPE = re.compile(r"(\w+) is not in the (?!mm(?!det)\w+::)\S+(?: \S+)? registry")


def settle(logged: Sequence[Logged], path: PathLike, mmdet: Version | None) -> list[Finding]:
    """The log's findings, each with the config's own fault in place of a guess where it has one."""
    config = read_config(path)
    require_config(config)
    fit = check_fit(path, mmdet)
    settled = []
    for one in logged:
        named = _ARGUMENT.search(one.line) or _TYPE.search(one.line)
        if named and fit.is_foreign:
            cause = f"this config is written for mmdet {fit.written_for}, and mmdet {mmdet} is installed"
            settled.append(_restated(one, OTHER_RELEASE, cause, fit.migration or "install a newer mmdet"))
        elif named:
            settled += _from_config(one, named[1], config, mmdet)
        else:
            settled.append(one.finding)
    return list(dict.fromkeys([*settled, *(fit.findings if mmdet is None else ())]))


def _from_config(logged: Logged, name: str, config: Config, mmdet: Version | None) -> list[Finding]:
    if not _places(config.tree, name):
        cause = f"the config has no `{name}`, so it comes from code, or from --cfg-options"
        fix = f"look at the last lines of your own in the traceback; if they are for an older mmdet, {PORT}"
        return [_restated(logged, SCRIPT_IS_OLD, cause, fix)]
    if path := file_that_registers(name):
        cause = f"{name} is registered in {path.as_posix()}, which was not imported"
        return [_restated(logged, CONFIG_IS_FAULTY, cause, how_to_import(path))]
    versions = infer(config)
    if versions.ambiguous:
        return [logged.finding]
    written_for = max(versions.source, V3) if versions.source.has_mmengine else V2
    release = target_for(Release(mmdet.major, mmdet.minor) if mmdet and mmdet.major > 1 else written_for)
    migration = Options(release).migrate(config)
    places = _places(config.tree, name)
    faults = [one for one in findings_of(config, migration) if (one.file, one.line) in places]
    faults = [one for one in faults if one.code != UNKNOWN_TYPE.name or one.subject == name]
    if has_errors(faults):
        cause = "the config has a fault, which is named below"
        return [_restated(logged, CONFIG_IS_FAULTY, cause, None), *faults]
    if logged.is_vague and not _places(migration.config, name):
        cause = f"`{name}` is of an older release than mmdet {release}"
        return [_restated(logged, OTHER_RELEASE, cause, migrate_command(config.path, release))]
    return [logged.finding]


def _places(tree: ConfigDict, name: str) -> list[Place | None]:
    """Where the name stands as an argument or a type."""
    keys = ((cfg, "type" if (cfg.type or "").rpartition(".")[2] == name else name) for cfg in walk(tree))
    return [cfg.place(key) for cfg, key in keys if key in cfg]


def _restated(logged: Logged, code: Code, cause: str, fix: str | None) -> Finding:
    message = f"{cause}\n> {logged.line}"
    return replace(logged.finding, code=code.name, severity="error", message=message, fix=fix)
