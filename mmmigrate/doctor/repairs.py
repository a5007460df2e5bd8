"""The `mmmigrate env` that replaces an environment which does not fit together."""

from __future__ import annotations

import shlex
import sys

from packaging.version import Version

from mmmigrate.doctor.environment import Environment
from mmmigrate.knowledge.environments import checkout_command
from mmmigrate.knowledge.requirements import FORK_PYTHON, FORKED, OPERATORS_IN_MMCV, parse_version, within

_FOLDER = "mmdet-env"


def env_command(environment: Environment, mmdet: Version | None = None) -> str:
    """For this release, by default the installed one. It builds on the examined Python, if that can."""
    installed = environment.version("mmdet")
    mmdet = mmdet or installed or Version("3.3")
    needed = FORK_PYTHON if within(mmdet, FORKED) else ">=3.8"
    python, words = parse_version(environment.python_version), ["-o", _FOLDER]
    if python and within(python, needed):
        words += ["--python", environment.python] * (environment.python != sys.executable)
    elif not within(Version("{}.{}".format(*sys.version_info)), needed):
        words += ["--python", "python3.11"]
    if environment.checkout and mmdet == installed:
        return shlex.join(["mmmigrate", "env", environment.checkout, *words])
    if not within(mmdet, OPERATORS_IN_MMCV):
        return f"{checkout_command(mmdet)} && {shlex.join(['mmmigrate', 'env', 'mmdetection', *words])}"
    return shlex.join(["mmmigrate", "env", "--to", f"{mmdet.major}.{mmdet.minor}", *words])
