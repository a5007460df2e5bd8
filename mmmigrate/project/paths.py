"""Paths in configs and scripts that would lead elsewhere from the new folder, or back into the old one."""

from __future__ import annotations

import os
import posixpath
import re
from typing import Iterator, Sequence

from mmmigrate.config.gather import is_within
from mmmigrate.files import read_bytes
from mmmigrate.findings import Code, Finding, Place
from mmmigrate.project.inventory import CODE_SUFFIXES, Inventory
from mmmigrate.project.named import Named, starts
from mmmigrate.project.output import Contents

PATH_MOVED = Code(
    "path-moved", "A path that leaves the project, or names its old folder, needs another text."
)

_NAME = r"""[^\s'"`/\\:;,(){}$*]"""
_BEGINS = r"""(?<![^\s'"`=:,(\[])"""
# These would end a string, or be read as code.
_SPECIAL_IN_PYTHON = re.compile(r"""['"\\{}%\x00-\x1f]""")
_SPECIAL_IN_SHELL = re.compile(r"[^\w./+@-]")


class Paths:
    def __init__(self, inventory: Inventory, output: str) -> None:
        self._inventory = inventory
        self._old, self._new = os.path.realpath(inventory.folder), os.path.realpath(output)
        spellings = sorted({self._old, os.path.abspath(inventory.folder)}, key=len, reverse=True)
        self._pattern = re.compile(
            rf"{_BEGINS}(?:(?:{'|'.join(map(re.escape, spellings))})(?!{_NAME})"
            rf"|(?P<up>(?:\./)?(?:\.\./)+(?!\.\.(?!{_NAME})){_NAME}+))"
        )
        self._handled: set[str] = set()
        self.findings: list[Finding] = []

    def rewrite(self, contents: Contents) -> None:
        names = {*contents.files, *contents.copies}
        known = names | contents.folders.keys()
        for name in sorted(one for one in names if one.endswith(CODE_SUFFIXES)):
            old = contents.files.get(name)
            if old is None:
                old = read_bytes(contents.copies[name], os.path.getsize(contents.copies[name]))
            if b"../" in old or os.fsencode(os.path.basename(self._old)) in old:
                text = self._rewritten(name, os.fsdecode(old), known)
                if (new := os.fsencode(text)) != old:
                    contents.files[name] = new

    def _rewritten(self, name: str, text: str, known: set[str]) -> str:
        special = _SPECIAL_IN_PYTHON if name.endswith(".py") else _SPECIAL_IN_SHELL

        def replacement(match: re.Match[str]) -> str:
            old = match[0]
            new = self._from_new_folder(old, name, known) if match["up"] else self._new
            if new == old:
                return old
            self._handled.add(posixpath.normpath(old))
            at = self._inventory.path(name)
            if special.search(new):
                message = f"{old} has to become {new}, which needs quoting"
                line = text.count("\n", 0, match.start()) + 1
                self.findings.append(
                    PATH_MOVED.error(message, Place(at, line), "write it in the new project")
                )
                return old
            self.findings.append(PATH_MOVED.note(f"{old} is now {new}", at))
            return new

        return self._pattern.sub(replacement, text)

    def _from_new_folder(self, path: str, name: str, known: set[str]) -> str:
        folders = starts(self._inventory, name)
        if any(posixpath.normpath(posixpath.join(start, path)) in known for start in folders):
            return path
        for start in folders:
            target = os.path.normpath(os.path.join(self._old, start, path))
            if os.path.exists(target) and (target == self._old or not is_within(target, self._old)):
                here = os.path.join(self._new, start)
                wanted = self._new if target == self._old else target
                is_right = os.path.normpath(os.path.join(here, path)) == wanted
                return path if is_right else os.path.relpath(wanted, here)
        return path

    def unreached(self, named: Sequence[Named]) -> Iterator[Finding]:
        """Paths that a config puts together from pieces, as in `join('..', 'shared')`."""
        for one in (one for one in named if one.text.startswith("..")):
            old, new = (
                os.path.normpath(os.path.join(f, one.start, one.text)) for f in (self._old, self._new)
            )
            is_handled = any(f"{posixpath.normpath(one.text)}/".startswith(f"{h}/") for h in self._handled)
            if old != new and not is_within(new, self._new) and os.path.exists(old) and not is_handled:
                fix = f"in the new project, write {os.path.relpath(old, os.path.join(self._new, one.start))}"
                yield PATH_MOVED.error(f"{one.text} leads elsewhere from the new project", one.at, fix)
