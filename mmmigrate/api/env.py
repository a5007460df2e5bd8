"""`mmmigrate env`."""

from __future__ import annotations

import os
from pathlib import Path

from mmmigrate.env.make import MadeEnvironment, make
from mmmigrate.env.plan import make_plan
from mmmigrate.findings import BAD_OPTION, PathLike, Progress
from mmmigrate.options import source_release, target_release


def make_environment(
    project: PathLike | None = None,
    *,
    output: PathLike | None = None,
    here: bool = False,
    to: str | None = None,
    source: str | None = None,
    mmdet: PathLike | None = None,
    python: PathLike | None = None,
    progress: Progress | None = None,
) -> MadeEnvironment:
    """Install what runs `project`, or the release `to`, into the new venv `output` or `here`.

    `python` is the interpreter to build on, by default this one. `mmdet` is the checkout that the project was
    written on, if it has no whole mmdet of its own. Raises `MigrateError` if nothing could be installed.
    """
    if here == (output is not None):
        raise BAD_OPTION.refusal("give either a folder for the environment, or --here")
    if project is None and (source or mmdet):
        raise BAD_OPTION.refusal("--from and --mmdet describe a project", fix="name the project's folder too")
    path, base, folder = (None if one is None else Path(one) for one in (project, mmdet, output))
    plan = make_plan(path, target_release(to) if to else None, source_release(source), base)
    return make(plan, folder, None if python is None else os.fspath(python), progress)
