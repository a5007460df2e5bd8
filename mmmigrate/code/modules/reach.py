"""The modules that some types need, following each imported name and not each package."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Iterable

from mmmigrate.code.modules.types import Provider, Types
from mmmigrate.knowledge.porting import Kind
from mmmigrate.python.codebase import Codebase, Symbol, parents
from mmmigrate.python.module import Import

_BY_STRING = {"eval", "globals"}


@dataclass
class Needs:
    """What one module takes from the others."""

    modules: set[str] = field(default_factory=set)
    names: dict[tuple[str, str], Symbol] = field(default_factory=dict)
    """By the module that is asked, and the name."""
    types: list[Provider] = field(default_factory=list)
    starred: dict[Import, list[str]] = field(default_factory=dict)
    """The names that it uses of each `from package import *`."""
    missing: list[Import] = field(default_factory=list)


class Reach:
    def __init__(self, codebase: Codebase, types: Types) -> None:
        self._codebase, self._types = codebase, types
        self._needs: dict[str, Needs] = {}
        self._closures: dict[str, frozenset[str]] = {}

    def of(self, modules: Iterable[str]) -> frozenset[str]:
        """These modules and all that they need."""
        return frozenset().union(*map(self._closure, modules))

    def _closure(self, start: str) -> frozenset[str]:
        if start not in self._closures:
            found, pending = {start}, [start]
            while pending:
                new = self.needs(pending.pop()).modules - found
                found |= new
                pending += new
            self._closures[start] = frozenset(found)
        return self._closures[start]

    def needs(self, module: str) -> Needs:
        if module not in self._needs:
            self._needs[module] = self._gather(module)
        return self._needs[module]

    def _gather(self, module: str) -> Needs:
        codebase, needs = self._codebase, Needs()
        file, passed, roots = codebase.file(module), codebase.passed_on(module), codebase.import_roots(module)
        needs.modules.update(folder for folder in parents(module) if folder not in roots)
        bound: dict[Import, Symbol | None] = {}
        for one in file.imports:
            source = None if one in passed else codebase.source_of(module, one)
            if source is None:
                continue
            if not codebase.exists(source):
                needs.missing.append(one)
                continue
            needs.modules.add(source)
            if one.name is None:
                bound[one] = Symbol(codebase.locate(module, one.dotted) or source)
            elif one.name != "*":
                bound[one] = self._take(source, one.name, needs)
                if bound[one] is None and source != codebase.mmdet:
                    needs.missing.append(one)
            elif codebase.is_package(source):
                wanted = file.names | (self.offered(source) if file.names & _BY_STRING else set())
                free = sorted(wanted - file.bindings.keys() - file.definitions.keys())
                needs.starred[one] = [name for name in free if codebase.through_star(module, one, name)]
                for name in needs.starred[one]:
                    self._take(source, name, needs)
        for use in file.uses:
            target = bound.get(use.source)
            for name in use.attributes:
                is_module = target is not None and target.name is None and not target.is_outside
                target = self._take(target.module, name, needs) if target and is_module else None
            if target and not (target.name or target.is_outside) and codebase.is_package(target.module):
                # The package itself is handed on, as to `getattr`, so any of its names may be read.
                for name in sorted(self.offered(target.module)):
                    self._take(target.module, name, needs)
        needs.types = self._types.named_in(file.strings, self._kinds(module))
        needs.modules.update(provider.module for provider in needs.types)
        return needs

    def offered(self, start: str) -> set[str]:
        """The names that a package may pass on, also from its star imports."""
        codebase, names, modules = self._codebase, set(), [start]
        for module in modules:  # It grows.
            file = codebase.file(module)
            names |= {*file.bindings, *file.definitions, *file.assigned}
            stars = (codebase.source_of(module, one) for one in file.imports if one.name == "*")
            modules += [one for one in stars if one and one not in modules]
        return {name for name in names if name.isidentifier() and not name.startswith("__")}

    def _take(self, module: str, name: str, needs: Needs) -> Symbol | None:
        target = self._codebase.lookup(module, name)
        if target:
            needs.names[module, name] = target
            if not target.is_outside:
                needs.modules.add(target.module)
        return target

    def _kinds(self, module: str) -> set[Kind]:
        """The kinds of type that a module may name."""
        kinds = {one.kind for one in self._types.registrations(module)}
        return kinds or ({"data"} if "datasets" in module.split("/") else {"model"})
