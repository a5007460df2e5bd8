"""Finds the file of a project that registers a type. No file is run."""

from __future__ import annotations

import contextlib
import os
import re
from functools import lru_cache
from pathlib import Path
from typing import Iterator

from mmmigrate.files import read_bytes
from mmmigrate.findings import MigrateError
from mmmigrate.python.module import MAX_MODULE_BYTES, PythonFile

_MAX_ENTRIES = 20_000
_MAX_IN_FOLDER = 500
"""A folder with more holds data."""


def file_that_registers(name: str, config: str | None = None) -> Path | None:
    """It is looked for under the working folder, from which mmdet imports, if the config is there too."""
    here = Path.cwd()
    if config is not None and here not in Path(config).resolve().parents:
        return None
    for path in _class_files(here, here.stat().st_mtime_ns).get(name, ()):
        with contextlib.suppress(MigrateError):
            module = PythonFile(str(path), read_bytes(path, MAX_MODULE_BYTES))
            if any(one.name == name for one in module.registrations):
                return path.relative_to(here)
    return None


def how_to_import(path: Path) -> str:
    if path.parts[0] == "mmdet":
        return "run it with this folder's mmdet, and not one from the package index: pip install -e ."
    module = ".".join(path.parent.parts if path.stem == "__init__" else path.with_suffix("").parts)
    return f"add {module!r} to custom_imports = dict(imports=[...]), and run with PYTHONPATH=."


@lru_cache(maxsize=1)
def _class_files(root: Path, _changed: int) -> dict[str, list[Path]]:
    files: dict[str, list[Path]] = {}
    for path in _modules(root):
        with contextlib.suppress(MigrateError):
            content = read_bytes(path, MAX_MODULE_BYTES)
            for name in re.findall(rb"(?m)^class (\w+)", content) if b"register_module" in content else ():
                files.setdefault(name.decode(), []).append(path)
    return files


def _modules(root: Path) -> Iterator[Path]:
    """The nearest first, and only those whose path can be imported."""
    folders, seen = [root], 0
    for folder in folders:  # It grows.
        with contextlib.suppress(OSError):
            names = sorted(os.listdir(folder))
            seen += min(len(names), _MAX_IN_FOLDER)
            if seen > _MAX_ENTRIES:
                return
            if (
                "pyvenv.cfg" in names
                or "conda-meta" in names
                or (len(names) > _MAX_IN_FOLDER and folder != root)
            ):
                continue
            for path in (folder / name for name in names if name.rpartition(".py")[0].isidentifier()):
                yield from [path] if path.suffix == ".py" and path.is_file() else []
            inner = (folder / name for name in names if name.isidentifier())
            folders += [path for path in inner if path.is_dir() and not path.is_symlink()]
