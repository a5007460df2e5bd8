"""The modules that a config's `custom_imports` names, and the types that they register. None is run."""

from __future__ import annotations

import ast
import contextlib
from pathlib import Path
from typing import Iterator, NamedTuple

from mmmigrate.files import read_bytes
from mmmigrate.findings import MigrateError
from mmmigrate.knowledge.datasets import DATASETS
from mmmigrate.knowledge.porting import Kind
from mmmigrate.python.module import MAX_MODULE_BYTES, PythonFile, Registration
from mmmigrate.source.tree import ConfigDict, as_list

_MAX_MODULES = 500
_INSTALLED = ("mmdet", "mmcv", "mmengine", "mmmigrate")
# A subclass may replace these and still read its annotations as its base does.
_LEAVE_READING = ("evaluate", "format_results", "results2json", "__repr__")


class OwnType(NamedTuple):
    file: PythonFile
    registration: Registration

    @property
    def members(self) -> dict[str, ast.stmt]:
        """The methods and attributes of its class."""
        found: dict[str, ast.stmt] = {}
        for node in getattr(self.registration.definition, "body", ()):
            target = getattr(node, "targets", [getattr(node, "target", None)])[0]
            if name := getattr(node, "name", None) or getattr(target, "id", None):
                found[name] = node
        return found

    @property
    def stock_dataset(self) -> str | None:
        """The dataset of mmdet that it inherits from."""
        bases: list[ast.expr] = getattr(self.registration.definition, "bases", [])
        source = self.file.bindings.get(getattr(bases[0], "id", "")) if len(bases) == 1 else None
        return (
            source.name if source and source.name in DATASETS and source.module.startswith("mmdet") else None
        )

    @property
    def reads_as_stock(self) -> bool:
        methods = (name for name, node in self.members.items() if isinstance(node, ast.FunctionDef))
        return bool(self.stock_dataset) and all(name in _LEAVE_READING for name in methods)

    def classes(self, major: int) -> object:
        """The names that its class gives to that release, or Ellipsis if they are computed."""
        node = self.members.get("CLASSES" if major < 3 else "METAINFO")
        if node is None:
            return None
        value = getattr(node, "value", None)
        if major >= 3:
            keys = (getattr(key, "value", None) for key in getattr(value, "keys", ()))
            entries = dict(zip(keys, getattr(value, "values", ())))
            entries.update((one.arg, one.value) for one in getattr(value, "keywords", ()))
            value = entries.get("classes")
        if isinstance(value, ast.Name):
            value = getattr(self.members.get(value.id), "value", None) or self.file.assigned.get(value.id)
        with contextlib.suppress(ValueError, TypeError, RecursionError):
            return ast.literal_eval(value) if value else ...
        return ...


class CustomImports:
    def __init__(self, config: ConfigDict, path: str) -> None:
        """They are looked for in the working folder, and in the folders above the config at `path`."""
        self._roots = [Path(), *Path(path).absolute().parents]
        self.files: list[PythonFile] = []
        names = [name for name in as_list(config.find("custom_imports.imports")) if isinstance(name, str)]
        pending = [file for name in names for file in self._absolute(name, self._roots)]
        seen: set[Path] = set()
        for root, file in pending:  # It grows.
            if file.resolve() not in seen and len(seen) < _MAX_MODULES:
                seen.add(file.resolve())
                with contextlib.suppress(MigrateError):
                    self.files.append(PythonFile(str(file), read_bytes(file, MAX_MODULE_BYTES)))
                    pending += self._imported_by(self.files[-1], root)
        self._types = {(one.kind, one.name): OwnType(f, one) for f in self.files for one in f.registrations}

    def _absolute(self, name: str, roots: list[Path]) -> list[tuple[Path, Path]]:
        parts = name.split(".")
        if parts[0] in _INSTALLED or not all(map(str.isidentifier, parts)):
            return []
        return next(filter(None, ([(root, file) for file in _files(root, parts)] for root in roots)), [])

    def _imported_by(self, file: PythonFile, root: Path) -> Iterator[tuple[Path, Path]]:
        for one in (one for one in file.imports if not one.is_deferred):
            dotted = one.dotted if one.name else one.module
            if one.level:
                folder = Path(file.path).parent.joinpath(*[".."] * (one.level - 1))
                yield from ((root, found) for found in _files(folder, dotted.split(".")))
            else:
                yield from self._absolute(dotted.replace(".*", ""), [root])

    def of(self, kind: Kind, name: str) -> OwnType | None:
        return self._types.get((kind, name))


def _files(folder: Path, parts: list[str]) -> Iterator[Path]:
    """The files that importing a dotted name runs, its packages first."""
    for part in parts:
        folder = folder / part
        with contextlib.suppress(OSError):
            yield from [
                file for file in (folder / "__init__.py", folder.with_suffix(".py")) if file.is_file()
            ][:1]
