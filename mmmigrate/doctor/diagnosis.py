"""Examines an environment, and names the install or the migration that would make things fit."""

from __future__ import annotations

from dataclasses import dataclass, field

from packaging.version import Version

from mmmigrate.doctor.codes import OTHER_RELEASE
from mmmigrate.doctor.environment import Environment
from mmmigrate.doctor.installation import check_installation
from mmmigrate.doctor.probe import probe_operators
from mmmigrate.doctor.recipes import install_command
from mmmigrate.doctor.versions import check_versions
from mmmigrate.findings import Code, Finding, PathLike, has_errors
from mmmigrate.knowledge.requirements import needs_of, recipe_for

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
    mmdet, fit, device = environment.version("mmdet"), None, None
    if config is not None:
        from mmmigrate.doctor.fit import check_fit  # Importing the rules takes longer than all the rest.

        fit = check_fit(config, mmdet)
    findings = [*check_installation(environment), *check_versions(environment)]
    if seconds and not has_errors(findings):
        device, failures = probe_operators(environment, seconds)
        findings += failures
    findings += fit.findings if fit else []
    is_foreign = any(one.code == OTHER_RELEASE.name and one.severity == "error" for one in findings)
    home = mmdet if mmdet and needs_of(mmdet) else _NEWEST
    if fit and (is_foreign or mmdet is None):
        home = fit.home
    install = install_command(home) if has_errors(findings) else None
    if install:
        aim = "to keep the config as it is" if fit else "to start afresh"
        message = f"{aim}, install mmdet {home} in a new environment with Python {recipe_for(home).python}"
        findings.append(WAY_OUT.note(message, fix=install))
    if fit and fit.migration:
        aim = f"to keep mmdet {mmdet}" if mmdet else "to use a newer mmdet"
        findings.append(WAY_OUT.note(f"{aim}, migrate the config", fix=fit.migration))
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
