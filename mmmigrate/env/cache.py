"""Environments that mmmigrate makes for its own use, and keeps for the next time."""

from __future__ import annotations

import hashlib
import os
import sys
from pathlib import Path
from typing import Callable

from mmmigrate.env.folder import read_record
from mmmigrate.env.interpreter import executable
from mmmigrate.env.make import make
from mmmigrate.env.own_wheels import starter_files
from mmmigrate.env.plan import make_plan
from mmmigrate.knowledge.releases import Release


def cache_folder() -> Path:
    return Path(os.environ.get("MMMIGRATE_CACHE") or Path.home() / ".cache/mmmigrate")


def environment_for(
    source: Path,
    *,
    release: Release | None = None,
    mmdet: Path | None = None,
    progress: Callable[[str], None],
) -> Path:
    """The interpreter that runs this old project or config, on the torch of the running Python."""
    plan = make_plan(source, None, release, mmdet)
    needs = (sys.executable, sys.version, plan.project, plan.settings(""), plan.wanted, starter_files())
    name = f"{plan.mmdet}-{hashlib.sha256(repr(needs).encode()).hexdigest()[:16]}"
    folder = cache_folder() / "environments" / name
    if not read_record(folder).get("ran_on"):
        # A fork may have broken the small detector that this tries, and still run its own.
        make(plan, folder, None, lambda label, *_: progress(label))
    return Path(executable(str(folder)))
