"""Which compiled operators some types may call, following each definition and not each module."""

from __future__ import annotations

import ast
import re
from typing import Collection, Iterable, Iterator, NamedTuple

from mmmigrate.code.modules.extensions import Extensions
from mmmigrate.code.modules.reach import Reach
from mmmigrate.code.modules.types import Types
from mmmigrate.python.codebase import Codebase, Symbol
from mmmigrate.python.module import Import, PythonFile, chain_of

_TWIN = re.compile(r"(?i)_?(pytorch|(?<=_)torch|native|(?<=_)py)$")


class Call(NamedTuple):
    module: str
    source: Import
    """The import of the extension."""
    through: tuple[Symbol, ...]
    """The definitions that lead to it, from a type onwards."""


class Calls:
    def __init__(self, codebase: Codebase, types: Types, reach: Reach, extensions: Extensions) -> None:
        self._codebase, self._types, self._reach, self._extensions = codebase, types, reach, extensions

    def of_unknown(
        self, starts: Iterable[Symbol], modules: Collection[str], strings: Collection[str]
    ) -> list[Call]:
        """The calls of extensions that nothing stands in for.

        `modules` is all that get imported, and `strings` the config's, which may choose a class by name.
        """
        unknown = {
            one: module
            for module in sorted(modules)
            for one, extension in self._extensions.in_module(module).items()
            if not extension.is_known
        }
        if not unknown:
            return []
        # Another module may take such a name from the one that imports it.
        calls = {
            one: Call(module, one, ())
            for one, module in unknown.items()
            if any((module, one.bound) in self._reach.needs(other).names for other in modules)
        }
        paths: dict[Symbol, tuple[Symbol, ...]] = {
            one: () for one in (*starts, *map(Symbol, sorted(modules)))
        }
        pending = list(paths)
        for symbol in pending:  # It grows.
            file, through = self._codebase.file(symbol.module), (*paths[symbol], symbol)
            nodes = [node for part in _code_of(file, symbol.name) for node in ast.walk(part)]
            names = {symbol.name, *(node.id for node in nodes if isinstance(node, ast.Name))}
            for one in (one for one in file.imports if one in unknown and one.bound in names):
                calls.setdefault(one, Call(symbol.module, one, through))
            for used in self._used(symbol.module, nodes, strings):
                if used not in paths:
                    paths[used] = through
                    pending.append(used)
        return list(calls.values())

    def _used(self, module: str, nodes: list[ast.AST], strings: Collection[str]) -> Iterator[Symbol]:
        codebase = self._codebase
        inner = {node.value for node in nodes if isinstance(node, ast.Attribute)}
        for node in nodes:
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                found = self._types.providers.get(node.value, ())
                yield from (defined_by(one.module, one.registration.definition) for one in found)
            elif isinstance(node, ast.Name) and node.id in ("eval", "globals"):
                yield from self._chosen(module, strings)
            elif isinstance(node, (ast.Name, ast.Attribute)) and node not in inner:
                targets = (codebase.definition(module, one) for one in reversed(chain_of(node)))
                target = next(filter(None, targets), None)
                if target and not target.is_outside:
                    yield from [target] if target.name else self._chosen(target.module, strings)

    def _chosen(self, module: str, strings: Collection[str]) -> Iterator[Symbol]:
        """What `getattr` may take from a module: the names that the config has, or else any."""
        offered = sorted(self._reach.offered(module))
        for name in [name for name in offered if name in strings] or offered:
            target = self._codebase.definition(module, ast.Name(name, ast.Load()))
            if target and target.name and not target.is_outside:
                yield target

    def twin(self, call: Call, strings: Collection[str]) -> tuple[Symbol, str | None] | None:
        """What by its name does the same in PyTorch, and the config's string that it replaces."""
        modules = dict.fromkeys([call.module, *(one.module for one in call.through[::-1])])
        twins = [
            Symbol(module, name)
            for module in modules
            for name in self._codebase.file(module).definitions
            if _TWIN.search(name)
        ]
        used = {one.name for one in call.through}.intersection(strings)
        for twin in twins:
            if (stem := _TWIN.sub("", twin.name or "")) in used:
                return twin, stem
        return next(((twin, None) for twin in twins if twin.module == call.module), None)


def defined_by(module: str, definition: ast.AST | None) -> Symbol:
    return Symbol(module, getattr(definition, "name", None))


def _code_of(file: PythonFile, name: str | None) -> list[ast.AST]:
    """A definition, or with no name what importing the module runs."""

    def bound(node: ast.stmt) -> list[str]:
        if isinstance(node, (ast.ClassDef, ast.FunctionDef)):
            return [node.name]
        is_alias = isinstance(node, ast.Assign) and not isinstance(node.value, ast.Call)
        names = [getattr(one, "id", "") for one in getattr(node, "targets", ())] if is_alias else []
        return names if all(names) else []

    return [node for node in file.tree.body if (name in bound(node) if name else not bound(node))]
