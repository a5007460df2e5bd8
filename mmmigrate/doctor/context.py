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
from mmmigrate.doctor.messages.cause import CONFIG_IS_FAULTY, PORT, SCRIPT_IS_OLD
from mmmigrate.findings import Code, Finding, PathLike, has_errors
from mmmigrate.inspect.versions import infer
from mmmigrate.knowledge.releases import V2, V3, Release, target_for
from mmmigrate.python.class_files import file_that_registers, how_to_import
from mmmigrate.source.read.config import Config, read_config
from mmmigrate.source.tree import ConfigDict, walk

_ARGUMENT = re.compile(r"> .*init(?:__)?\(\) got an unexpected keyword argument '(\w+)'")
_TYPE = re.compile(r"> .*?(\w+) is not in the (?!mm(?!det)\w+::)\S+(?: \S+)? registry")


def settle(logged: Sequence[Finding], path: PathLike, mmdet: Version | None) -> list[Finding]:
    """The log's findings, each with the config's own fault in place of a guess where it has one."""
    config = read_config(path)
    require_config(config)
    fit = check_fit(path, mmdet)
    settled = []
    for finding in logged:
        named = _ARGUMENT.search(finding.message) or _TYPE.search(finding.message)
        if named and fit.is_foreign:
            cause = fit.findings[0].message.partition("\n")[0]
            settled.append(_restated(finding, OTHER_RELEASE, cause, fit.migration or "install a newer mmdet"))
        elif named:
            settled += _from_config(finding, named[1], config, mmdet)
        else:
            settled.append(finding)
    return list(dict.fromkeys([*settled, *(fit.findings if mmdet is None else ())]))


def _from_config(finding: Finding, name: str, config: Config, mmdet: Version | None) -> list[Finding]:
    if not _mentions(config.tree, name):
        cause = f"the config has no `{name}`, so it comes from code, or from --cfg-options"
        fix = f"look at the last lines of your own in the traceback; if they are for an older mmdet, {PORT}"
        return [_restated(finding, SCRIPT_IS_OLD, cause, fix)]
    if path := file_that_registers(name):
        cause = f"{name} is registered in {path.as_posix()}, which was not imported"
        return [_restated(finding, CONFIG_IS_FAULTY, cause, how_to_import(path))]
    versions = infer(config)
    if versions.ambiguous:
        return [finding]
    written_for = max(versions.source, V3) if versions.source.has_mmengine else V2
    release = target_for(Release(mmdet.major, mmdet.minor) if mmdet and mmdet.major > 1 else written_for)
    migration = Options(release).migrate(config)
    about = re.compile(rf"`{name}`|^{name} is n")
    faults = [one for one in findings_of(config, migration) if about.search(one.message)]
    if has_errors(faults):
        cause = "the config has a fault, which is named below"
        return [_restated(finding, CONFIG_IS_FAULTY, cause, None), *faults]
    if finding.fix and "--python PYTHON" in finding.fix and not _mentions(migration.config, name):
        cause = f"`{name}` is of an older release than mmdet {release}"
        return [_restated(finding, OTHER_RELEASE, cause, migrate_command(config.path, release))]
    return [finding]


def _mentions(tree: ConfigDict, name: str) -> bool:
    return any(name in cfg or (cfg.type or "").rpartition(".")[2] == name for cfg in walk(tree))


def _restated(finding: Finding, code: Code, cause: str, fix: str | None) -> Finding:
    quote = finding.message.split("\n")[1]
    return replace(finding, code=code.name, severity="error", message=f"{cause}\n{quote}", fix=fix)
