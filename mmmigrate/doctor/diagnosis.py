"""Examines an environment, and names the install or the migration that would make things fit."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Iterator

from packaging.version import Version

from mmmigrate.doctor.environment import Environment
from mmmigrate.doctor.installation import check_installation
from mmmigrate.doctor.probe import probe_operators
from mmmigrate.doctor.repairs import env_command
from mmmigrate.doctor.versions import check_versions
from mmmigrate.findings import Code, Finding, PathLike, has_errors
from mmmigrate.knowledge.requirements import needs_of

if TYPE_CHECKING:
    from mmmigrate.doctor.fit import Fit

WAY_OUT = Code("way-out", "The install that fits the config, or the migration that fits the install.")

_NEWEST = Version("3.3.0")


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
    install = env_command(environment, home) if _needs_install(findings, fit) else None
    findings += fit.findings if fit else []
    is_said = any(one.fix == install for one in findings)
    findings += _ways_out(environment, fit, None if is_said else install)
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
    return mmdet if mmdet and needs_of(mmdet) else _NEWEST


def _ways_out(environment: Environment, fit: Fit | None, install: str | None) -> Iterator[Finding]:
    mmdet, home = environment.version("mmdet"), _home(environment, fit)
    if install:
        aim = "to keep the config as it is" if fit else "to start afresh"
        what = "this copy of mmdet" if environment.checkout and home == mmdet else "mmdet"
        message = f"{aim}, make an environment with {what} {home}; that needs no compiler"
        yield WAY_OUT.note(message, fix=install)
    if fit and fit.migration:
        aim = f"to keep mmdet {mmdet}" if mmdet else "to use a newer mmdet"
        yield WAY_OUT.note(f"{aim}, migrate the config", fix=fit.migration)
