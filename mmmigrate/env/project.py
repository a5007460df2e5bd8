"""What an environment must know of a project: its files, its own mmdet, and the release that it is for."""

from __future__ import annotations

import contextlib
import os
import re
from collections import Counter
from functools import cached_property
from pathlib import Path

from packaging.version import Version

from mmmigrate.config.gather import looks_like_config
from mmmigrate.env.release import Read
from mmmigrate.files import CANNOT_READ, read_bytes
from mmmigrate.findings import Code, MigrateError
from mmmigrate.inspect.versions import infer
from mmmigrate.knowledge.releases import V1, Release, last_version
from mmmigrate.source.marker import marked_release
from mmmigrate.source.read.config import read_config
from mmmigrate.source.text import MAX_FILE_BYTES

SEVERAL_PROJECTS = Code(
    "several-projects", "A folder holds several copies of mmdet, and so several projects."
)

_SKIPPED = re.compile(r"\..*|__pycache__|build|node_modules|work_dirs|.*\.egg-info")
_PARTS_OF_MMDET = ("models", "datasets", "core", "apis", "ops", "utils")
_CONFIGS_ASKED = 20


def reader(folder: Path) -> Read:
    def read(name: str) -> bytes:
        with contextlib.suppress(MigrateError):
            if (folder / name).is_file():
                return read_bytes(folder / name, MAX_FILE_BYTES)
        return b""

    return read


def is_whole(mmdet: Path) -> bool:
    return (mmdet / "__init__.py").is_file() and (mmdet / "models/detectors/base.py").is_file()


class Project:
    def __init__(self, path: Path) -> None:
        """`path` is the project's folder, or one config that stands for a project."""
        if not path.exists():
            raise CANNOT_READ.refusal("there is no such folder", path, "name the project's folder")
        self.path = path
        self.folder = path if path.is_dir() else path.parent
        self.read = reader(self.folder)

    @cached_property
    def names(self) -> list[str]:
        """Its files, from its folder. Environments and what builds left are not among them."""
        if not self.path.is_dir():
            return [self.path.name]
        found = []
        for parent, folders, files in os.walk(self.folder):
            if "pyvenv.cfg" in files or "conda-meta" in folders:
                folders[:], files = [], []
            folders[:] = sorted(name for name in folders if not _SKIPPED.fullmatch(name))
            inner = Path(parent).relative_to(self.folder).as_posix()
            found += [name if inner == "." else f"{inner}/{name}" for name in sorted(files)]
        return found

    @cached_property
    def python(self) -> dict[str, bytes]:
        return {name: self.read(name) for name in self.names if name.endswith(".py")}

    @cached_property
    def configs(self) -> list[str]:
        return [name for name, content in self.python.items() if looks_like_config(content)]

    @cached_property
    def mmdet(self) -> Path | None:
        """Its own mmdet: a whole one, or else files to lay over one."""
        configs, part = set(self.configs), re.compile(rf"(.*/)?mmdet(?=/({'|'.join(_PARTS_OF_MMDET)})/)")
        found = {
            self.folder / m[0] for name in self.python if name not in configs and (m := part.match(name))
        }
        found = set(filter(is_whole, found)) or found
        # A segmentation folder may hold a few such files too.
        best = {(len(one.parts), "detect" not in str(one.relative_to(self.folder))): one for one in found}
        equals = sorted(one for one in found if len(one.parts) == min(best)[0] and is_whole(one))
        if len(equals) > 1:
            message = f"this folder holds more than one mmdet: {equals[0]} and {equals[1]}"
            raise SEVERAL_PROJECTS.refusal(
                message, self.path, f"name one project, such as {equals[0].parent}"
            )
        return best[min(best)] if best else None

    @cached_property
    def mmcv(self) -> Path | None:
        """Its own copy of mmcv, which it may have edited."""
        copies = [name for name in self.python if f"/{name}".endswith("/mmcv/image/__init__.py")]
        return (self.folder / min(copies, key=len)).parents[1] if copies else None

    @cached_property
    def moved_to(self) -> Release | None:
        """The target, if mmmigrate has moved it or most of its configs."""
        marks = Counter(marked_release(self.python[name].decode("latin-1")) for name in self.configs)
        if self._reports:
            del marks[None]
        return marks.most_common(1)[0][0] if marks else None

    @cached_property
    def _reports(self) -> list[bytes]:
        texts = (self.read(name) for name in self.names if name.startswith("MIGRATION"))
        return [text for text in texts if b"mmmigrate" in text]

    @property
    def has_moved_code(self) -> bool:
        """Whether modules that were written for 2.x or before have come along in a move."""
        return any(re.search(rb"(?m)^## (Ported|Carried)\s*$", text) for text in self._reports)

    def version_of_configs(self) -> Version | None:
        """The last release that can read them."""
        releases: Counter[Release] = Counter()
        for name in self.configs[:: len(self.configs) // _CONFIGS_ASKED + 1]:
            with contextlib.suppress(MigrateError):
                config = read_config(self.folder / name)
                if "model" in config.tree:
                    versions = infer(config)
                    releases[min(versions.source, V1) if versions.model_is_v1 else versions.source] += 1
        if not releases:
            return None
        major = max(releases, key=releases.__getitem__).major
        return Version(last_version(min(one for one in releases if one.major == major)))
