"""Gives an old config the stock bases that it was written on, where they are gone or are now those of 3.x."""

from __future__ import annotations

import os
import re
import sys
from typing import Iterator, NamedTuple

from mmmigrate.config.options import Options
from mmmigrate.findings import Code, Finding, PathLike
from mmmigrate.inspect.versions import is_v3
from mmmigrate.knowledge.releases import FORK, Release
from mmmigrate.knowledge.settings import V2_ONLY_SETTINGS, V3_ONLY_SETTINGS
from mmmigrate.source.read.config import Config, ConfigReader
from mmmigrate.source.read.names import names_bound
from mmmigrate.source.text import Source

STOCK_BASE = Code(
    "stock-base", "A base is taken from the installed mmdet, or from `--base-dir` in place of 3.x's."
)

_VERSION = re.compile(r"__version__ = ['\"]((\d+)\.(\d+)[\w.+]*)")


class Installed(NamedTuple):
    folder: str
    """The one that holds the package."""
    version: str
    release: Release


def installed_mmdet() -> Installed | None:
    # importlib.metadata would take longer to import than a migration takes to run.
    for folder in filter(os.path.isdir, sys.path):
        try:
            with open(
                os.path.join(folder, "mmdet", "version.py"), encoding="utf-8", errors="replace"
            ) as file:
                text = file.read()
        except OSError:
            continue
        if "onedl-mmdetection" in text:  # The fork asks pip for its version.
            return Installed(folder, str(FORK), FORK)
        match = _VERSION.search(text)
        return Installed(folder, match[1], Release(int(match[2]), int(match[3]))) if match else None
    return None


class OldBasesReader(ConfigReader):
    def __init__(self, base_dir: PathLike | None, options: Options) -> None:
        self._is_named = bool(base_dir)
        self._source = options.source
        super().__init__(os.fspath(base_dir) if base_dir else _installed_configs())

    def is_too_new(self, base: Config, child: Source) -> bool:
        if base.marked or not is_v3(base.tree):
            return False
        names = set(names_bound(child.module))
        is_old = not self._source.has_mmengine if self._source else not V2_ONLY_SETTINGS.isdisjoint(names)
        return is_old and V3_ONLY_SETTINGS.isdisjoint(names)

    def notes(self) -> Iterator[Finding]:
        """On the bases that are not those which the user would think of."""
        for at, paths in self.borrowed.items():
            if not self._is_named or at in self.overruled:
                cause = "are written for 3.x" if at in self.overruled else "are missing"
                message = f"bases of this config {cause}, so these are used:\n" + "\n".join(paths)
                fix = "if the old ones were edited, name their folder with --base-dir"
                yield STOCK_BASE.note(message, at, None if self._is_named else fix)


def _installed_configs() -> str | None:
    installed = installed_mmdet()
    if installed is None or installed.release.has_mmengine:
        return None
    folders = (
        os.path.join(installed.folder, *inner) for inner in (("mmdet", ".mim", "configs"), ("configs",))
    )
    return next((folder for folder in folders if os.path.isdir(os.path.join(folder, "_base_"))), None)
