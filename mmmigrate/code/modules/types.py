"""Which module defined a type, when a config named it in the old install."""

from __future__ import annotations

import ast
import re
from functools import cached_property
from typing import Collection, Iterable, NamedTuple

from mmmigrate.findings import Place
from mmmigrate.knowledge.porting import REGISTRY_KINDS, TYPES_BY_ATTRIBUTE, Kind
from mmmigrate.python.codebase import Codebase, parents
from mmmigrate.python.module import Registration

_RUNS_A_DETECTOR = re.compile(rb"\b(build_detector|train_detector|init_detector)\(")


class Provider(NamedTuple):
    module: str
    registration: Registration
    place: Place


class Types:
    def __init__(self, codebase: Codebase, is_early: bool = False) -> None:
        """`is_early` is for 0.6 and 1.x."""
        self._codebase = codebase
        self.providers: dict[str, list[Provider]] = {}
        self.scripts: list[str] = []
        """The project's programs that build a detector. What they import was registered."""
        self.unreadable: list[str] = []
        for module in sorted(codebase.modules()):
            content = codebase.entries[codebase.file_name(module) or ""].read()
            is_script = b"__main__" in content and codebase.is_own(module) and not codebase.in_mmdet(module)
            if is_script and _RUNS_A_DETECTOR.search(content):
                self.scripts.append(module)
            if b"register_module" in content:
                file = codebase.file(module)
                self.unreadable += [module] * bool(file.fault)
                for one in self.registrations(module):
                    self.providers.setdefault(one.name, []).append(
                        Provider(module, one, Place(file.path, one.line))
                    )
        for package, kind in TYPES_BY_ATTRIBUTE.items() if is_early else ():
            self._add_classes(f"{codebase.mmdet}/{package}", kind)

    def _add_classes(self, package: str, kind: Kind) -> None:
        for name in sorted(self._codebase.file(package).bindings.keys() - self.providers.keys()):
            holder = ast.Name(name, ast.Load())
            target = self._codebase.definition(package, holder)
            if target and not target.is_outside:
                file = self._codebase.file(target.module)
                if isinstance(node := file.definitions.get(target.name or ""), ast.ClassDef):
                    one = Registration(name, kind, "", False, node.lineno, holder, node)
                    self.providers[name] = [Provider(target.module, one, file.place(node))]

    def registrations(self, module: str) -> list[Registration]:
        """A module's, with the kinds of the registries that its aliases stand for."""
        found, is_own = self._codebase.file(module).registrations, self._codebase.is_own(module)
        return [
            one._replace(kind=self._kind(module, one.holder) or one.kind) if is_own else one for one in found
        ]

    def _kind(self, module: str, node: ast.expr | None) -> Kind | None:
        for _ in range(32):  # Aliases may form a circle.
            if isinstance(node, ast.Call):
                if getattr(node.func, "id", "") == "getattr" and len(node.args) > 1:
                    node = ast.Attribute(node.args[0], str(getattr(node.args[1], "value", "")), ast.Load())
                else:  # `Registry(..., parent=DATASETS)`
                    node = next((one.value for one in node.keywords if one.arg == "parent"), None)
            target = node and self._codebase.definition(module, node)
            if not target or not target.name:
                return None
            if target.is_outside or target.name in REGISTRY_KINDS:
                return REGISTRY_KINDS.get(target.name)
            module, node = target.module, self._codebase.file(target.module).assigned.get(target.name)
        return None

    @cached_property
    def main_scripts(self) -> list[str]:
        """Those that train or test, if any are named so."""
        named = [module for module in self.scripts if re.search(r"(train|test)[^/]*$", module)]
        return [module for module in named or self.scripts if not re.search(r"(^|/)tests/", module)]

    @cached_property
    def loaded(self) -> set[str]:
        """The modules that were loaded whatever the config."""
        return self._codebase.loaded_by_mmdet | self._codebase.loaded_by(self.main_scripts)

    def candidates(self, name: str, kind: Kind, imported: Collection[str], near: str = "") -> list[Provider]:
        """Who provided a type to the config at `near`, which `imported` these modules. Several are a tie."""

        def rank(one: Provider) -> tuple[int, ...]:
            is_loaded = one.module in imported or one.module in self.loaded
            return (
                is_loaded,
                is_loaded and one.registration.is_forced,
                one.module in imported and one.module not in self.loaded,
                not self._codebase.in_mmdet(one.module),
                len(set(parents(near)) & set(parents(one.module))),
            )

        found = {one.module: one for one in self.providers.get(name, ()) if one.registration.kind == kind}
        if len(found) < 2:
            return list(found.values())
        best = max(map(rank, found.values()), default=())
        return [one for one in found.values() if rank(one) == best]

    @cached_property
    def replacements(self) -> list[Provider]:
        """The registrations with `force=True` in the project's files."""
        every = (one for providers in self.providers.values() for one in providers)
        return [one for one in every if one.registration.is_forced and self._codebase.is_edited(one.module)]

    def is_general(self, provider: Provider) -> bool:
        """Whether every config that names the type means this one."""
        one = provider.registration
        others = {p.module for p in self.providers[one.name] if p.registration.kind == one.kind}
        if others == {provider.module}:
            return True
        return provider.module in self.loaded and self.candidates(one.name, one.kind, ()) == [provider]

    def named_in(self, strings: Iterable[str], kinds: Collection[Kind]) -> list[Provider]:
        """The types that code names itself, as in the default of an argument."""
        return [
            found
            for name in strings
            if name in self.providers
            for kind in kinds
            for found in self.candidates(name, kind, ())[:1]
            if found.module in self.loaded or not self._codebase.in_mmdet(found.module)
        ]
