"""The folder of a new environment. It is finished, or is marked as unfinished, or is as it was."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
from pathlib import Path
from typing import Any, Iterator, Sequence

from mmmigrate.env.interpreter import Interpreter, executable, last_line
from mmmigrate.files import CANNOT_WRITE, write_files
from mmmigrate.findings import Code

NOT_VACANT = Code("folder-in-use", "The folder for an environment holds something else.")

RECORD = "mmmigrate-env.json"
_UNFINISHED = "mmmigrate-env.unfinished"
_OF_A_VENV = (
    "bin",
    "Scripts",
    "include",
    "Include",
    "lib",
    "Lib",
    "lib64",
    "share",
    "man",
    "pyvenv.cfg",
    ".gitignore",
)


def read_record(folder: Path) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError):
        return dict(json.loads((folder / RECORD).read_bytes()))
    return {}


def write_record(folder: Path, record: dict[str, Any]) -> None:
    write_files({str(folder / RECORD): (json.dumps(record, indent=2) + "\n").encode()})


def is_made(folder: Path, identity: dict[str, Any]) -> bool:
    """Whether this environment is there. Raises if something else is."""
    if (
        not os.path.lexists(folder)
        or (folder / _UNFINISHED).exists()
        or (folder.is_dir() and not os.listdir(folder))
    ):
        return False
    record = read_record(folder)
    if all(record.get(key) == value for key, value in identity.items()):
        return True
    purpose = f" for {record['project']}" if record.get("project") else ""
    what = f"an environment with mmdet {record.get('mmdet')}{purpose}, on Python {record.get('python')}"
    message = f"this already holds {what if record else 'something that `mmmigrate env` did not make'}"
    raise NOT_VACANT.refusal(message, folder, "name a new or empty folder")


@contextlib.contextmanager
def new_environment(folder: Path, base: Interpreter, shared: Sequence[str]) -> Iterator[Interpreter]:
    """A venv that also sees the packages in the folders `shared`. If the block fails, it is removed again."""
    made = [one for one in (folder, *folder.parents) if not one.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _UNFINISHED).touch()
    except OSError as error:
        raise CANNOT_WRITE.refusal(f"cannot write here: {error.strerror}", folder) from None
    try:
        _clear(folder)
        if (done := base.run("-m", "venv", str(folder))).returncode:
            fix = "on Debian and Ubuntu, install python3-venv"
            raise CANNOT_WRITE.refusal(f"cannot make a venv here: {last_line(done.stdout)}", folder, fix)
        python = Interpreter(executable(str(folder)), base.scratch)
        (folder / ".gitignore").write_bytes(b"*\n")
        lines = "".join(f"import sys; sys.path.append({site!a})\n" for site in shared)
        Path(python.survey().site, "mmmigrate_base.pth").write_text(lines, encoding="ascii")
        yield python
    except BaseException:
        _clear(folder)
        (folder / _UNFINISHED).unlink()
        for one in made:
            with contextlib.suppress(OSError):
                one.rmdir()
        raise
    (folder / _UNFINISHED).unlink()


def _clear(folder: Path) -> None:
    for path in (folder / name for name in (*_OF_A_VENV, RECORD)):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif os.path.lexists(path):
            path.unlink()
