"""Judges the versions of a stack against the table of releases."""

from __future__ import annotations

import re
from typing import Collection, Iterator

from packaging.version import Version

from mmmigrate.doctor.codes import TOO_NEW, VERSIONS_DO_NOT_FIT
from mmmigrate.doctor.environment import Environment, Package
from mmmigrate.doctor.repairs import env_command
from mmmigrate.findings import Code, Finding, Severity
from mmmigrate.knowledge.requirements import (
    CONFLICTS,
    FORKED,
    OPERATORS_IN_MMCV,
    OWN_OPERATORS,
    Conflict,
    needs_of,
    parse_version,
    within,
)

UNKNOWN_VERSION = Code("unknown-version", "A package's version cannot be read, or is not in the table.")


def check_versions(environment: Environment, types: Collection[str | None] = ()) -> Iterator[Finding]:
    """`types` are those of the config that is to run there."""
    for name in ("mmdet", "mmcv", "mmengine", "torch"):
        package = environment.packages.get(name)
        if package and not package.version:
            yield UNKNOWN_VERSION.warning(f"{name} states no version, so it is not judged", package.folder)
    if (mmdet := environment.version("mmdet")) and not environment.is_mended:
        yield from _ranges(environment, mmdet)
    for conflict in conflicts(environment):
        newer, user = (environment.packages[name].label for name in (conflict.package, conflict.user))
        severity: Severity = (
            "error" if conflict.stops_type and conflict.stops_type in types else conflict.severity
        )
        message = f"{newer} is too new for {user}\n{conflict.effect}"
        yield TOO_NEW.finding(severity, message, fix=_conflict_fix(environment, conflict))


def _conflict_fix(environment: Environment, conflict: Conflict) -> str:
    if conflict.instead:
        return f"{environment.tool('pip')} install {conflict.instead}"
    if conflict.is_mended:
        return env_command(environment)
    return f'{environment.tool("pip")} install "{conflict.package}<{conflict.since}"'


def conflicts(environment: Environment) -> Iterator[Conflict]:
    for conflict in CONFLICTS:
        version, user = environment.version(conflict.package), environment.version(conflict.user)
        if not (version and user and Version(version.base_version) >= Version(conflict.since)):
            continue
        if not within(user, conflict.user_versions) or (conflict.spared and within(version, conflict.spared)):
            continue
        if not _matters(conflict, user, environment.version("mmdet")):
            continue
        if conflict.is_mended and environment.is_mended:
            continue
        if conflict.only_with and conflict.only_with not in environment.packages:
            continue
        file, pattern = conflict.evidence or ("", "")
        source = environment.packages[conflict.user].read(file)
        if source is None or re.search(pattern, source):
            yield conflict


def _matters(conflict: Conflict, user: Version, mmdet: Version | None) -> bool:
    """An mmcv or mmengine that mmdet does not use, or that has to go anyway, needs nothing mended."""
    needs = needs_of(mmdet) if mmdet else None
    if mmdet is None or needs is None:
        return not conflict.mmdet_versions
    wanted = {"mmcv": needs.mmcv, "mmengine": needs.mmengine}.get(conflict.user, "")
    return wanted is not None and within(user, wanted) and within(mmdet, conflict.mmdet_versions)


def _ranges(environment: Environment, version: Version) -> Iterator[Finding]:
    mmdet, needs = environment.packages["mmdet"], needs_of(version)
    if needs is None:
        yield UNKNOWN_VERSION.warning(f"{mmdet.label} is not a release that is known here", mmdet.folder)
        return
    for name, wanted in (("mmcv", needs.mmcv), ("mmengine", needs.mmengine), ("torch", needs.torch)):
        found = environment.version(name)
        if found and wanted and not within(found, wanted):
            severity, effect = _effect(mmdet, version, name, found)
            message = (
                f"{mmdet.label} needs {name}{wanted}, and has {environment.packages[name].label}\n{effect}"
            )
            yield VERSIONS_DO_NOT_FIT.finding(severity, message, fix=env_command(environment))


def _effect(mmdet: Package, version: Version, name: str, found: Version) -> tuple[Severity, str]:
    if within(version, FORKED):
        return "warning", "The fork checks no version, and is not tested with that one."
    if name == "torch":
        if within(version, OPERATORS_IN_MMCV) or within(found, "<1.5"):
            return "error", "That torch is older than the release."
        effect = "The operators of this mmdet do not compile against that torch unless they are patched."
        return "warning" if mmdet.compiled(OWN_OPERATORS) else "error", effect
    if not within(version, OPERATORS_IN_MMCV):
        if found.major == 1 and within(version, "<2.2.1"):
            return (
                "error",
                "This mmdet checks nothing, and stops later: `impad() takes 1 positional argument`.",
            )
        return "error", "This mmdet checks nothing, and calls functions that this mmcv lacks or has changed."
    if _assert_admits(mmdet, name, found):
        return "warning", "The assert in this copy of mmdet was edited to let it pass."
    return "error", f"`import mmdet` stops with `...=={found} is used but incompatible`."


def _assert_admits(mmdet: Package, name: str, found: Version) -> bool:
    """Forks and their users often widen the range by hand."""
    pattern = rf"""^{name}_m(?:in|ax)imum_version *= *['"](.+)['"]"""
    bounds = [parse_version(text) for text in re.findall(pattern, mmdet.read("__init__.py") or "", re.M)]
    return (
        len(bounds) == 2
        and bounds[0] is not None
        and bounds[1] is not None
        and bounds[0] <= found < bounds[1]
    )
