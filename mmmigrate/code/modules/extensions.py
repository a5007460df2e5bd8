"""The imports of modules that a project compiled, and whether we have their operators."""

from __future__ import annotations

from pathlib import Path
from typing import Collection, NamedTuple

from mmmigrate.env.extensions import edited_kernel
from mmmigrate.knowledge.environments import STOCK_EXTENSIONS
from mmmigrate.knowledge.porting import LOOKS_COMPILED
from mmmigrate.python.codebase import Codebase
from mmmigrate.python.module import Import

# apex trains in mixed precision, which is the loop's job in 3.x.
_OPERATORS = STOCK_EXTENSIONS - {"apex"}


class Extension(NamedTuple):
    name: str
    """The last part of its dotted name."""
    function: str | None
    """What the import takes from it. None for the module itself."""
    is_known: bool
    """Whether our operators compute what its kernels did."""
    edited: Path | None
    """The source with a kernel that no release had, if it has a stock name."""


class Extensions:
    def __init__(self, codebase: Codebase, declared: Collection[str]) -> None:
        """`declared` is those that the project's setup scripts compile."""
        self._codebase, self._names = codebase, {*declared, *_OPERATORS}
        self._found: dict[str, dict[Import, Extension]] = {}

    def in_module(self, module: str) -> dict[Import, Extension]:
        if module not in self._found:
            pairs = ((one, self._of(module, one)) for one in self._codebase.file(module).imports)
            # Inside a `try`, the project has its own way to do without.
            self._found[module] = {
                one: found for one, found in pairs if found and (found.is_known or not one.is_guarded)
            }
        return self._found[module]

    def _of(self, module: str, one: Import) -> Extension | None:
        codebase, last = self._codebase, one.module.rpartition(".")[2]
        source = codebase.source_of(module, one)
        is_inside = source is not None or (codebase.has_mmdet and one.module.startswith("mmdet.ops."))

        def is_compiled(name: str) -> bool:
            return name in self._names or (is_inside and bool(LOOKS_COMPILED.search(name)))

        if source is not None and codebase.exists(source):
            if not (one.name and is_compiled(one.name) and codebase.is_package(source)):
                return None
            name, function = one.name, None
            if codebase.lookup(source, name):
                return None
        elif is_compiled(last) and one.name != "*" and (last == one.module or (is_inside and one.name)):
            name, function = last, one.name
        else:
            return None
        edited = edited_kernel(Path(codebase.file(module).path)) if name in _OPERATORS else None
        return Extension(name, function, name in _OPERATORS and not edited, edited)
