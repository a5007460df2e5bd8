"""`mmmigrate project`."""

from __future__ import annotations

import os
from typing import Callable, Iterable

from mmmigrate.config.options import Options
from mmmigrate.findings import MigrateError, PathLike, Progress
from mmmigrate.project.move import ProjectMove
from mmmigrate.project.output import require_vacant
from mmmigrate.project.result import MovedProject
from mmmigrate.project.stock import NEEDS_STOCK, fetch_wheel, open_stock


def migrate_project(
    path: PathLike,
    *,
    output: PathLike | None = None,
    to: str = "3.3",
    source: str | None = None,
    configs: PathLike | Iterable[PathLike] = (),
    mmdet: PathLike | None = None,
    fetch: bool = False,
    geometry: str | None = None,
    stock: bool = False,
    progress: Progress | None = None,
    announce: Callable[[str], None] | None = None,
) -> MovedProject:
    """Move a project's configs and code into the new folder `output`. With none, only say what would happen.

    `configs` narrows the work to these, named from the project's folder, and what they need. `mmdet` is a
    wheel, a checkout or an install of the stock release that the project was written on. Without it, `fetch`
    lets pip download that release if it is needed.
    `geometry` and `stock` are as for `migrate_config`.
    `announce` is told before a download or a large copy.
    Raises `MigrateError`, with nothing written, if the project cannot be moved.
    """
    options = Options.of(to, source, geometry, stock=stock)
    folder, new = os.fspath(path), None if output is None else os.fspath(output)
    wanted = [os.fspath(one) for one in ([configs] if isinstance(configs, (str, os.PathLike)) else configs)]
    if new is not None:
        require_vacant(new, folder)
    if not mmdet:
        move = ProjectMove(folder, options, None, progress)
        version = move.wheel_to_compare_with(wanted) if fetch else None
        try:
            if version is None:
                return move.run(wanted, new, announce)
        except MigrateError as error:
            version = error.finding.subject
            if not (fetch and version and error.finding.code == NEEDS_STOCK.name):
                raise
        if announce:
            announce(f"Taking stock mmdet {version} from pip.")
        mmdet = fetch_wheel(version)
    with open_stock(os.fspath(mmdet)) as files:
        return ProjectMove(folder, options, files, progress).run(wanted, new, announce)
