"""Whether a config is written for the mmdet in use, and the command that makes it so."""

from __future__ import annotations

import os
import shlex
from typing import NamedTuple

from packaging.version import Version

from mmmigrate.config.faults import missing_scope
from mmmigrate.config.late_children import left_behind
from mmmigrate.config.options import Options, is_unchanged, require_config
from mmmigrate.config.training_faults import training_faults
from mmmigrate.data.checks.config_only import check_pipelines
from mmmigrate.doctor.codes import OTHER_RELEASE
from mmmigrate.findings import Finding, PathLike
from mmmigrate.inspect.versions import infer
from mmmigrate.knowledge.releases import V1, V2, Release, last_version, target_for
from mmmigrate.source.read.config import Config, read_config
from mmmigrate.source.tree import type_of, walk


class Fit(NamedTuple):
    written_for: str
    """As in `1.x` or `2.9 or earlier`."""
    home: Version
    """The release to install for the config as it is."""
    migration: str | None
    """The command that makes the config fit, if it does not and can."""
    findings: list[Finding]
    types: frozenset[str | None] = frozenset()
    """Those that the config names."""

    @property
    def is_foreign(self) -> bool:
        """The installed mmdet cannot run the config as it is."""
        return any(one.code == OTHER_RELEASE.name and one.severity == "error" for one in self.findings)


def check_fit(path: PathLike, mmdet: Version | None) -> Fit:
    config = read_config(path)
    require_config(config)
    fit = _fit(config, mmdet)
    types = frozenset(map(type_of, walk(config.tree)))
    if fit.is_foreign:
        return fit._replace(types=types)
    release = infer(config).source
    faults = [*training_faults(config.tree, release, release), *check_pipelines(config, release)]
    said = {one.code for one in fit.findings}
    return fit._replace(
        findings=[*fit.findings, *(one for one in faults if one.code not in said)], types=types
    )


def _fit(config: Config, mmdet: Version | None) -> Fit:
    versions = infer(config)
    last = min(versions.source, V1) if versions.model_is_v1 else versions.source
    home = Version(last_version(last))
    written_for = "1.x or an early 2.x" if versions.ambiguous else _written_for(config, last)
    installed = Release(mmdet.major, mmdet.minor) if mmdet else max(V2, last)
    target = target_for(installed)
    command = migrate_command(config.path, target) + (" --from RELEASE" if versions.ambiguous else "")
    if mixed := left_behind(config):
        return Fit("2.x and 3.x at once" if last.has_mmengine else written_for, home, None, [mixed])
    if mmdet is None:
        return Fit(written_for, home, command if last < target else None, [])
    misfit = f"this config is written for mmdet {written_for}, and mmdet {mmdet} is installed"
    first = _first_release(config, last)
    if installed < first:
        message = f"{misfit}\nIt needs {first} or later, and configs are only migrated forward."
        return Fit(written_for, home, None, [OTHER_RELEASE.error(message, config.path)])
    if installed.counts_background:
        found = [OTHER_RELEASE.error(misfit, config.path)] if last.major != installed.major else []
        return Fit(written_for, home, None, found)
    if versions.ambiguous:
        finding = OTHER_RELEASE.error(
            f"{misfit}\n{versions.ambiguous.message}", config.path, versions.ambiguous.fix
        )
        return Fit(written_for, home, command, [finding])
    if last.major < installed.major or (last < installed <= V2 and not config.marked):
        return Fit(written_for, home, command, [OTHER_RELEASE.error(misfit, config.path)])
    if (installed <= V2 or installed.is_fork) and not is_unchanged(Options(target).migrate(config)):
        message = f"this config has settings that mmdet {mmdet} has renamed, moved or given another default"
        return Fit(written_for, home, command, [OTHER_RELEASE.warning(message, config.path)])
    return Fit(written_for, home, None, list(missing_scope(config)) if last.has_mmengine else [])


def _written_for(config: Config, last: Release) -> str:
    if config.marked:
        return str(last)
    return f"{last.major}.x" if last.major != 2 or last == V2 else f"2.{last.minor} or earlier"


def _first_release(config: Config, last: Release) -> Release:
    """The oldest release that can read the config."""
    if last.major != 2:
        return Release(last.major, 0)
    model = config.tree.dict_at("model")
    if any("init_cfg" in part for part in walk(model)):
        return Release(2, 12)
    return Release(2, 9 if model and "test_cfg" in model and "test_cfg" not in config.tree else 0)


def migrate_command(path: str, target: Release) -> str:
    to = str(target)
    output = f"{os.path.splitext(os.path.basename(path))[0]}_{to.replace('.', '_')}.py"
    return f"mmmigrate config {shlex.quote(path)} --to {to} -o {shlex.quote(output)}"
