"""Says whether an environment fits together, and fits a config."""

from __future__ import annotations

import math
from dataclasses import replace

from mmmigrate.doctor.diagnosis import Diagnosis, examine
from mmmigrate.doctor.environment import read_environment
from mmmigrate.findings import BAD_OPTION, PathLike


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
    from mmmigrate.doctor.log import explain_log

    if python is None:
        return Diagnosis(tuple(explain_log(log, config)))
    environment = read_environment(python)
    logged = explain_log(log, config, environment.version("mmdet"))
    diagnosis = examine(environment, config, timeout if probe else None)
    return replace(diagnosis, findings=(*logged, *diagnosis.findings))
