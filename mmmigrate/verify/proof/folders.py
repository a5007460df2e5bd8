"""The scratch copies that the two sides run in."""

from __future__ import annotations

import hashlib
import os
import shutil
from pathlib import Path

_LEFT_OUT = (".git", ".hg", ".tox", "__pycache__")
_LARGEST_COPY, _MOST_ENTRIES, _LEVELS_ABOVE = 2**16, 200, 3


class Mirror:
    """Code and small files are copied, and the rest is linked. What is beside the folder is linked too,
    so that `../data` still leads there."""

    def __init__(self, folder: Path, scratch: Path, *, is_project: bool = True) -> None:
        self.folder, self._scratch = folder, scratch.parent
        self._digest = hashlib.sha256()
        levels = folder.parts[1:][-_LEVELS_ABOVE:]
        self.root = scratch.joinpath(*levels)
        self._fill(folder, self.root, is_project)
        for real, copy in list(zip(folder.parents, self.root.parents))[: len(levels)]:
            for entry in _entries(real):
                if not os.path.lexists(copy / entry.name):
                    (copy / entry.name).symlink_to(entry.path)

    @property
    def digest(self) -> str:
        """Of the copied files' contents, and of the linked ones' sizes and times."""
        return self._digest.hexdigest()

    def copy_of(self, path: Path) -> Path:
        inside = self.folder == path or self.folder in path.parents
        return self.root / path.relative_to(self.folder) if inside else path

    def _fill(self, real: Path, copy: Path, is_deep: bool) -> None:
        copy.mkdir(parents=True)
        for entry in _entries(real):
            path, target = Path(entry.path), copy / entry.name
            if entry.name in _LEFT_OUT or not path.exists() or path == self._scratch:
                continue
            if is_deep and entry.is_dir(follow_symlinks=False) and not _is_linked_whole(path):
                self._fill(path, target, is_deep)
            elif (
                path.is_file()
                and os.access(path, os.R_OK)
                and (path.suffix == ".py" or path.stat().st_size <= _LARGEST_COPY)
            ):
                shutil.copyfile(path, target)
                self._digest.update(os.fsencode(path) + target.read_bytes())
            else:
                target.symlink_to(path)
                if is_deep:
                    self._digest.update(
                        repr((entry.path, path.stat().st_size, path.stat().st_mtime_ns)).encode()
                    )


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return sorted(os.scandir(folder), key=lambda entry: entry.name)
    except (
        PermissionError
    ):  # A folder above may be closed to us, and the project can read no more than we can.
        return []


def _is_linked_whole(folder: Path) -> bool:
    """Whether it is a folder of data or an environment."""
    names = [entry.name for entry in _entries(folder)]
    is_data = len(names) > _MOST_ENTRIES and not any(name.endswith(".py") for name in names)
    return is_data or "pyvenv.cfg" in names or "conda-meta" in names
