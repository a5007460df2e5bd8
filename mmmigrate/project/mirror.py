"""What goes along unchanged. Only datasets are linked, so nothing else in the output leads to an old file."""

from __future__ import annotations

import os
import posixpath
import re
from typing import Callable, Sequence

from mmmigrate.config.gather import is_within
from mmmigrate.files import read_bytes
from mmmigrate.findings import Finding
from mmmigrate.project.inventory import CHECKPOINT_SUFFIXES, CODE_SUFFIXES, LEFT_BEHIND, Inventory
from mmmigrate.project.named import Named
from mmmigrate.project.output import Contents
from mmmigrate.python.codebase import parents
from mmmigrate.python.module import MAX_MODULE_BYTES

# A link may lead to a whole disk.
_MOST_BYTES_BEHIND_A_LINK = 2**32
_MOST_FILES_BEHIND_A_LINK = 20_000


class Mirror:
    def __init__(self, inventory: Inventory, named: Sequence[Named], contents: Contents) -> None:
        self._inventory, self._contents = inventory, contents
        self._source = os.path.realpath(inventory.folder)
        self._homes = {self._source: ""}
        """The folders that are copied, each with its name in the output."""
        self._outside: list[str] = []
        """Where the links lead through which configs read data."""
        self._ignored: list[str] = []
        self.findings: list[Finding] = []
        self._datasets = self._find_datasets(named)

    def _find_datasets(self, named: Sequence[Named]) -> set[str]:
        inventory = self._inventory
        names: dict[str, set[str]] = {"images": set(), "annotations": set(), "output": set()}
        for kind, path in {(one.kind, os.path.join(one.start, one.text)) for one in named}:
            real = os.path.realpath(inventory.path(path))
            if is_within(real, self._source):
                names[kind].add(os.path.relpath(real, self._source).replace(os.sep, "/"))
            elif kind != "output" and os.path.exists(real):
                self._outside.append(real)
        files = (*inventory.copied, *inventory.large, *inventory.links)
        worked_on = [name for name in files if name.endswith(CODE_SUFFIXES + CHECKPOINT_SUFFIXES)]
        outputs = names["output"] | {name for name in inventory.folders if name.endswith("work_dirs")}
        mixed = {folder for name in (*worked_on, *outputs) for folder in parents(name)}
        projects = {folder for name in inventory.configs for folder in parents(name)}
        # Images beside a script or a checkpoint are copied. Their subfolders can still be linked.
        split = names["images"] - projects
        found = {
            folder
            for folder in inventory.folders
            if folder in names["images"] or posixpath.dirname(folder) in split
            if folder not in mixed and outputs.isdisjoint((folder, *parents(folder)))
        }
        return {folder for folder in found if found.isdisjoint(parents(folder))}

    def _in_dataset(self, name: str) -> bool:
        return not self._datasets.isdisjoint((name, *parents(name)))

    def fill(self, goes_along: Callable[[str], bool]) -> None:
        inventory, contents = self._inventory, self._contents

        def wanted(names: Sequence[str]) -> list[str]:
            return [name for name in names if not self._in_dataset(name) and goes_along(name)]

        contents.copies.update(
            (name, inventory.path(name)) for name in wanted(inventory.copied + inventory.large)
        )
        emptied = {up for name in inventory.copied if not goes_along(name) for up in parents(name)}
        contents.folders.update((name, inventory.path(name)) for name in ["", *wanted(inventory.folders)])
        contents.empty += [name for name in contents.folders if name not in emptied]
        for name in sorted(filter(goes_along, self._datasets)):
            contents.shared[name] = os.path.join(self._source, name)
        for name in wanted(inventory.links):
            self._follow(name, inventory.path(name))
        self._ignore([*contents.shared, *self._ignored])

    def _follow(self, name: str, link: str) -> None:
        contents, real = self._contents, os.path.realpath(link)
        home = next((folder for folder in self._homes if is_within(real, folder)), None)
        if home is not None:
            inner = posixpath.normpath(posixpath.join(self._homes[home], os.path.relpath(real, home)))
            if os.path.isfile(real) and inner not in contents.copies:
                contents.copies[name] = real
            elif self._in_dataset(inner):
                contents.shared[name] = real
            else:
                contents.aliases[name] = inner
        elif os.path.isfile(real):
            contents.copies[name] = real
            self._ignored.append(name)
        elif is_within(self._source, real):
            self._leave(link, f"this link leads to {real}, which holds the old project itself")
        elif not os.path.isdir(real) or any(is_within(path, real) for path in self._outside):
            contents.shared[name] = real
        else:
            self._copy_folder(name, link, real)

    def _copy_folder(self, name: str, link: str, real: str) -> None:
        """Behind a link such as `work_dirs` lie files of the old project too."""
        folders, files, links, size = {}, {}, {}, 0
        for folder, inner, names in os.walk(real):
            place = posixpath.normpath(posixpath.join(name, os.path.relpath(folder, real)))
            folders[place] = folder
            for one in (*inner, *names):
                if os.path.islink(path := os.path.join(folder, one)):
                    links[f"{place}/{one}"] = path
                elif os.path.isfile(path):
                    files[f"{place}/{one}"] = path
                    size += os.path.getsize(path)
            if size > _MOST_BYTES_BEHIND_A_LINK or len(files) + len(folders) > _MOST_FILES_BEHIND_A_LINK:
                self._leave(link, f"this link leads to {real}, which is too large to copy, and is no dataset")
                return
        self._homes[real] = name
        self._ignored.append(name)
        self._contents.folders.update(folders)
        self._contents.empty += folders
        self._contents.copies.update(files)
        for place, path in links.items():
            self._follow(place, path)

    def _leave(self, link: str, cause: str) -> None:
        fix = "copy what you need from there into the new project, or link it if nothing writes to it"
        self.findings.append(LEFT_BEHIND.error(f"{cause}; it is left out", link, fix))

    def _ignore(self, names: Sequence[str]) -> None:
        """git would commit a link that works on one machine only, and files that it never held."""
        old = self._inventory.path(".gitignore")
        text = read_bytes(old, MAX_MODULE_BYTES) if names and os.path.isfile(old) else b""
        escaped = (re.sub(r"[][*?\\ ]", r"\\\g<0>", name).replace("\n", "?") for name in names)
        lines = [line for name in escaped if (line := os.fsencode(f"/{name}")) not in text.splitlines()]
        if lines:
            kept = text.rstrip(b"\r\n") + b"\n\n" if text else b""
            heading = b"# Linked datasets, and copies of what lay outside the old project"
            self._contents.files[".gitignore"] = kept + b"\n".join([heading, *lines, b""])
