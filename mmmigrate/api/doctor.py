"""Says whether an environment fits together, and fits a config."""

from __future__ import annotations

import math
import os
from dataclasses import replace

from packaging.version import Version

from mmmigrate.doctor.diagnosis import Diagnosis, examine
from mmmigrate.doctor.environment import read_environment
from mmmigrate.findings import BAD_OPTION, Finding, MigrateError, PathLike


def diagnose_environment(
    config: PathLike | None = None,
    *,
    python: PathLike | None = None,
    log: PathLike | None = None,
    probe: bool = True,
    timeout: float = 60,
) -> Diagnosis:
    """Examine what `python` (this interpreter) has installed, and whether `config` is written for it.

    With `probe`, a child process tries the compiled operators for at most `timeout` seconds, unless a
    fault is known by then. With `log`, a traceback or training log is explained; since it may come from
    another machine, an environment is then examined only if `python` names one.
    """
    if not 0 < timeout < math.inf:
        raise BAD_OPTION.refusal(f"the time limit must be a positive number of seconds, not {timeout:g}")
    if log is None:
        return examine(read_environment(python), config, timeout if probe else None)
    if python is None:
        return Diagnosis(tuple(_explained(log, config, None)))
    environment = read_environment(python)
    logged = _explained(log, config, environment.version("mmdet"))
    diagnosis = examine(environment, config, timeout if probe else None)
    return replace(diagnosis, findings=tuple(dict.fromkeys([*logged, *diagnosis.findings])))


def _explained(log: PathLike, config: PathLike | None, mmdet: Version | None) -> list[Finding]:
    from mmmigrate.doctor.log import explain_log

    logged = explain_log(log, config, mmdet)
    # A log may come from another machine, and the config's name only serve to complete the commands.
    findings = [one.finding for one in logged]
    if config is None or not os.path.isfile(config):
        return findings
    from mmmigrate.doctor.context import settle

    try:
        return settle(logged, config, mmdet)
    except MigrateError as error:
        return [*findings, error.finding]
