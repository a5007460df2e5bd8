"""Whether a stock class can run a fork's edit, following each function and class and not each file."""

from __future__ import annotations

import ast
from typing import Callable, Iterator

from mmmigrate.code.modules.reach import Reach
from mmmigrate.code.modules.types import Provider
from mmmigrate.knowledge.training import DRAWING_METHODS
from mmmigrate.python.codebase import Codebase, Symbol
from mmmigrate.python.module import statements

_BY_STRING = frozenset({"eval", "globals", "vars"})


class Edits:
    def __init__(self, codebase: Codebase, reach: Reach, is_edited: Callable[[str], bool]) -> None:
        """`is_edited` also knows of the modules whose Python is stock, and whose kernels are not."""
        self._codebase, self._reach, self._is_edited = codebase, reach, is_edited
        self._found: dict[Symbol, str | None] = {}
        self._uses: dict[Symbol, list[Symbol]] = {}

    def run_by(self, provider: Provider) -> str | None:
        """An edited module whose edit the type can run."""
        start = _symbol_of(provider)
        if start not in self._found:
            self._found[start] = self._search(start)
        return self._found[start]

    def _search(self, start: Symbol) -> str | None:
        codebase = self._codebase
        if codebase.is_edited(start.module) and codebase.changed_names(start.module) is None:
            return start.module
        edited = sorted(filter(self._is_edited, self._reach.of([start.module])))
        for module in edited:  # Importing it is enough to run its edit.
            if codebase.changed_names(module) is None and not codebase.is_added(module):
                return module
        pending, seen = [start] * bool(edited), {start}
        for one in pending:  # It grows.
            if self._is_edited(one.module):
                changed = codebase.changed_names(one.module) if codebase.is_edited(one.module) else None
                if changed is None or one.name is None or one.name in changed:
                    return one.module
            if one not in self._uses:
                self._uses[one] = list(self._used_by(one))
            pending += (other for other in self._uses[one] if other not in seen)
            seen.update(self._uses[one])
        return None

    def _used_by(self, symbol: Symbol) -> Iterator[Symbol]:
        """A symbol with no name stands for all of a module."""
        codebase, file = self._codebase, self._codebase.file(symbol.module)
        node = file.definitions.get(symbol.name or "")
        start = node or (file.assigned[str(symbol.name)] if _is_only_made(file.tree, symbol.name) else None)
        if start is None or file.names & _BY_STRING:
            yield from map(Symbol, sorted(self._reach.of([symbol.module])))
            return
        nodes = list(_without_drawing(start))
        names = {one.id for one in nodes if isinstance(one, ast.Name)}
        for name in sorted(names):
            if name in (codebase.changed_names(symbol.module) or ()):
                yield Symbol(symbol.module, name)
            target = codebase.definition(symbol.module, ast.Name(name, ast.Load()))
            if target and not target.is_outside:
                yield target
        strings = {one.value for one in nodes if isinstance(one, ast.Constant)}
        types = self._reach.needs(symbol.module).types
        yield from (_symbol_of(one) for one in types if one.registration.name in strings)


def _symbol_of(provider: Provider) -> Symbol:
    definition = provider.registration.definition
    return Symbol(provider.module, definition.name if definition else None)


def _is_only_made(tree: ast.Module, name: str | None) -> bool:
    """Whether a variable is assigned once, so that its value tells all that it needs."""
    assignments = (one for one in statements(tree.body) if isinstance(one, ast.Assign))
    return sum(getattr(target, "id", "") == name for one in assignments for target in one.targets) == 1


def _without_drawing(node: ast.AST) -> Iterator[ast.AST]:
    for part in ast.iter_child_nodes(node) if isinstance(node, ast.ClassDef) else [node]:
        if getattr(part, "name", None) not in DRAWING_METHODS:
            yield from ast.walk(part)
