"""Rewrites scripts, notebooks and shell scripts for 3.x."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from typing import Iterable

from mmmigrate.code.rewrite import MigratedScript, migrate_script
from mmmigrate.config.gather import common_folder, looks_like_config
from mmmigrate.config.options import Options
from mmmigrate.files import refuse_overwriting, write_files
from mmmigrate.findings import BAD_OPTION, Finding, PathLike


@dataclass(frozen=True)
class MigratedCode:
    files: tuple[MigratedScript, ...]
    findings: tuple[Finding, ...]


def migrate_code(
    paths: PathLike | Iterable[PathLike],
    *,
    output: PathLike | None = None,
    in_place: bool = False,
    to: str = "3.3",
    source: str | None = None,
) -> MigratedCode:
    """Rewrite these files into `output`, in place, or only in memory. None of them is run.

    `output` is a file for one path, and a folder for several. A config that a script loads is looked for
    from the working directory and beside the script. Raises `MigrateError`, with nothing written, if one
    of the files cannot be read.
    """
    options = Options.of(to, source)
    if not options.target.has_mmengine or (options.source and options.source.counts_background):
        raise BAD_OPTION.refusal(
            "scripts are migrated from 2.x to 3.3 or 3.5", fix="give --to 3.3 or --to 3.5"
        )
    named = [os.fspath(path) for path in ([paths] if isinstance(paths, (str, os.PathLike)) else paths)]
    if not named or (output and in_place):
        raise BAD_OPTION.refusal("name at least one file, and at most one of output and in_place")
    for path in filter(os.path.isdir, named):
        raise BAD_OPTION.refusal("this is a folder", path, "name its files, or run `mmmigrate project` on it")
    files = [migrate_script(path, options) for path in dict.fromkeys(named)]
    for file in files:
        if not file.changed and file.path.endswith(".py") and looks_like_config(file.text.encode()):
            raise BAD_OPTION.refusal(
                "this is a config, not a script", file.path, "run `mmmigrate config` on it"
            )
    if output:
        places = _places([file.path for file in files], os.fspath(output))
        refuse_overwriting(places, named)
        files = [replace(file, output=place) for file, place in zip(files, places)]
    elif in_place:
        files = [replace(file, output=file.path) if file.changed else file for file in files]
    write_files({file.output: file.text.encode() for file in files if file.output})
    return MigratedCode(tuple(files), tuple(finding for file in files for finding in file.findings))


def _places(paths: list[str], output: str) -> list[str]:
    if len(paths) == 1 and not os.path.isdir(output) and not output.endswith(("/", os.sep)):
        return [output]
    return [os.path.join(output, os.path.relpath(path, common_folder(paths))) for path in paths]
