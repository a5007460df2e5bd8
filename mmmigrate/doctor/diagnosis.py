"""Examines an environment, and names the install or the migration that would make things fit."""

from __future__ import annotations

import os
import shlex
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Iterator

from packaging.version import Version

from mmmigrate.doctor.codes import (
    NO_OPERATORS,
    NOT_INSTALLED,
    OPERATORS_DO_NOT_FIT,
    TOO_NEW,
    VERSIONS_DO_NOT_FIT,
)
from mmmigrate.doctor.environment import Environment
from mmmigrate.doctor.installation import check_installation
from mmmigrate.doctor.probe import probe_operators
from mmmigrate.doctor.recipes import install_command
from mmmigrate.doctor.repairs import NEWEST_FORK, past_upstream
from mmmigrate.doctor.versions import check_versions
from mmmigrate.findings import Code, Finding, PathLike, has_errors
from mmmigrate.knowledge.releases import FORK
from mmmigrate.knowledge.requirements import FORKED, needs_of, recipe_for, within

if TYPE_CHECKING:
    from mmmigrate.doctor.fit import Fit

WAY_OUT = Code("way-out", "The install that fits the config, or the migration that fits the install.")

_NEWEST = Version("3.3.0")
_TOO_NEW_FOR_UPSTREAM = {
    code.name for code in (NOT_INSTALLED, NO_OPERATORS, OPERATORS_DO_NOT_FIT, TOO_NEW, VERSIONS_DO_NOT_FIT)
}


@dataclass(frozen=True)
class Diagnosis:
    findings: tuple[Finding, ...]
    python: str | None = None
    """The interpreter that was examined. None if only a log was read."""
    python_version: str | None = None
    packages: dict[str, str] = field(default_factory=dict)
    """The version of each package that matters, by its name in pip."""
    operators_ran_on: str | None = None
    """`cpu` or `cuda`. None if they failed or were not tried."""
    config_release: str | None = None
    install_command: str | None = None
    """Installs the stack that fits the config as it is, or with no config the installed mmdet."""
    migrate_command: str | None = None
    """Rewrites the config for the installed mmdet."""


def examine(environment: Environment, config: PathLike | None, seconds: float | None) -> Diagnosis:
    fit, device = None, None
    if config is not None:
        from mmmigrate.doctor.fit import check_fit  # Importing the rules takes longer than all the rest.

        fit = check_fit(config, environment.version("mmdet"))
    findings = [*check_installation(environment), *check_versions(environment, fit.types if fit else ())]
    if seconds and not has_errors(findings):
        device, failures = probe_operators(environment, seconds)
        findings += failures
    home = _home(environment, fit)
    install = install_command(home, _checkout(environment, home)) if _needs_install(findings, fit) else None
    findings += fit.findings if fit else []
    offers = [] if within(home, FORKED) else _offer_fork(environment, findings, config)
    findings += [*_ways_out(environment, fit, install), *offers]
    return Diagnosis(
        findings=tuple(findings),
        python=environment.python,
        python_version=environment.python_version,
        packages=dict(package.label.split(" ", 1) for package in environment.packages.values()),
        operators_ran_on=device,
        config_release=fit.written_for if fit else None,
        install_command=install,
        migrate_command=fit.migration if fit else None,
    )


def _needs_install(findings: list[Finding], fit: Fit | None) -> bool:
    return has_errors(findings) or (fit is not None and fit.is_foreign)


def _home(environment: Environment, fit: Fit | None) -> Version:
    """The release to install afresh."""
    mmdet = environment.version("mmdet")
    if fit and (fit.is_foreign or mmdet is None):
        return fit.home
    if mmdet and needs_of(mmdet):
        return mmdet
    return NEWEST_FORK if past_upstream(environment) else _NEWEST


def _checkout(environment: Environment, home: Version) -> str | None:
    return environment.checkout if home == environment.version("mmdet") else None


def _ways_out(environment: Environment, fit: Fit | None, install: str | None) -> Iterator[Finding]:
    mmdet, home = environment.version("mmdet"), _home(environment, fit)
    if install:
        aim = "to keep the config as it is" if fit else "to start afresh"
        what = "this copy of mmdet" if _checkout(environment, home) else "mmdet"
        message = f"{aim}, install {what} {home} in a new environment with Python {recipe_for(home).python}"
        yield WAY_OUT.note(message, fix=install)
    if fit and fit.migration:
        aim = f"to keep mmdet {mmdet}" if mmdet else "to use a newer mmdet"
        yield WAY_OUT.note(f"{aim}, migrate the config", fix=fit.migration)


def _offer_fork(environment: Environment, findings: list[Finding], config: PathLike | None) -> list[Finding]:
    """Upstream's releases need an old Python and torch, and those do not run on a new GPU."""
    mmdet = environment.version("mmdet")
    troubles = [one for one in findings if one.severity != "note" and one.code in _TOO_NEW_FOR_UPSTREAM]
    cause = "this GPU" if any("this GPU" in one.message for one in troubles) else past_upstream(environment)
    if not troubles or not cause or (mmdet and within(mmdet, FORKED)):
        return []
    path = shlex.quote(os.fspath(config)) if config else "CFG"
    message = (
        f"upstream does not keep up with {cause}, and the maintained fork does\n"
        f"Install onedl-mmdetection {NEWEST_FORK} in a new environment with Python "
        f"{recipe_for(NEWEST_FORK).python}, and run `mmmigrate config {path} --to {FORK} -o new.py`."
    )
    return [WAY_OUT.note(message, fix=install_command(NEWEST_FORK))]
