"""The modules that the plans call for, and where each stands in the output."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass, field
from typing import Iterable

from mmmigrate.code.modules import obstacles
from mmmigrate.code.modules.carry import python_name
from mmmigrate.code.modules.codebase import parents
from mmmigrate.code.modules.types import Provider
from mmmigrate.findings import Finding
from mmmigrate.project.install import Install
from mmmigrate.project.plan import Plan, Planner
from mmmigrate.project.stock import licences
from mmmigrate.source.tree import as_list

_FORWARDER = '''"""This module has moved to {file}."""

import importlib
import sys

sys.modules[__name__] = importlib.import_module({module!r})
'''


@dataclass
class Modules:
    """By names in the project, and names in the output."""

    files: dict[str, bytes] = field(default_factory=dict)
    copies: dict[str, str] = field(default_factory=dict)
    """For each name in the output, the file of the project."""
    ported: dict[str, str] = field(default_factory=dict)
    carried: dict[str, str] = field(default_factory=dict)
    stock_count: int = 0
    """How many carried files are known to be stock."""
    packages: set[str] = field(default_factory=set)
    findings: list[Finding] = field(default_factory=list)


class Ports:
    def __init__(self, folder: str) -> None:
        """`folder` takes the ported modules that cannot stay where they are."""
        self._folder = folder
        self._in_place: dict[tuple[Install, str], set[str] | None] = {}

    def _with_packages(self, install: Install, module: str) -> set[str] | None:
        """All that importing a module from its old place loads, if all of that can be ported."""
        if (install, module) not in self._in_place:
            codebase = install.codebase
            loaded: set[str] = set()
            while more := {module, *(up for one in loaded for up in (one, *parents(one)) if up)} - loaded:
                needed = install.leaves.closure(more)
                if needed is None or any(
                    codebase.in_mmdet(m) or python_name(m) != m.replace("/", ".") for m in needed
                ):
                    self._in_place[install, module] = None
                    return None
                loaded |= needed
            self._in_place[install, module] = loaded
        return self._in_place[install, module]

    def _name(self, install: Install, module: str) -> str:
        if self._with_packages(install, module):
            return python_name(module)
        return python_name(f"{self._folder}/{f'/{module}'.replace('/mmdet/', '/', 1)}")

    def custom_imports(self, planner: Planner, plan: Plan) -> list[str] | None:
        """The config's new list, or None if it stays as it is."""
        install, old = planner.install, as_list(planner.config.tree.find("custom_imports.imports"))
        new = [name for name in old if name not in planner.custom_imports or self._is_plain(planner, name)]
        new += sorted({self._name(install, provider.module) for provider in plan.ported.values()})
        if plan.seeds:
            new += [install.package.name, *map(install.package.module_name, plan.imported)]
        return None if new == old else list(dict.fromkeys(new))

    def _is_plain(self, planner: Planner, name: str) -> bool:
        """Whether a module of `custom_imports` has nothing to do with mmdet, and so runs as it is."""
        codebase = planner.install.codebase
        loaded = codebase.loaded_by([planner.custom_imports[name]])
        imports = (one for module in loaded for one in codebase.file(module).imports)
        return not name.startswith("mmdet") and not any(
            one.module.startswith(("mmdet", "mmcv")) for one in imports
        )

    def add(self, code: Modules, install: Install, plans: Iterable[Plan]) -> None:
        plans = list(plans)
        self._carry(code, install, plans)
        self._port(code, install, {provider.module for plan in plans for provider in plan.ported.values()})

    def _port(self, code: Modules, install: Install, starts: set[str]) -> None:
        codebase, modules = install.codebase, set()
        for start in starts:
            modules |= install.leaves.closure([start]) or set()
        for module in list(modules):
            modules |= self._with_packages(install, module) or set()
        for module in sorted(modules):
            old, name = codebase.file_name(module), self._name(install, module)
            if old is None:
                continue
            new = name.replace(".", "/") + ("/__init__.py" if codebase.is_package(module) else ".py")
            code.files[new] = install.leaves.port(module, lambda other: self._name(install, other))
            code.ported[old] = new
            _forward(code, install, module, new, name)
            for folder in (folder for folder in parents(new) if folder and new != old):
                code.files.setdefault(f"{folder}/__init__.py", b"")
        code.packages.update(obstacles.packages_needed(codebase, modules))

    def _carry(self, code: Modules, install: Install, plans: list[Plan]) -> None:
        codebase, package, inventory = install.codebase, install.package, install.inventory
        modules = install.reach.of(seed for plan in plans for seed in plan.seeds)
        if not modules:
            return
        named = {(p.module, p.registration.name): p for plan in plans for p in plan.kept.values()}
        registered: list[Provider] = [
            provider
            for providers in install.types.providers.values()
            for provider in providers
            if provider.module in modules and install.types.is_general(provider)
        ]
        code.files.update(package.files(modules, registered, install.dataset_builder))
        for module in sorted(filter(codebase.file_name, modules)):
            old, new = codebase.file_name(module) or "", package.file_name(module)
            code.findings += obstacles.in_module(package, module, inventory.extensions)
            if codebase.is_edited(module):
                code.carried[old] = new
            else:
                code.stock_count += 1
            _forward(code, install, module, new, package.module_name(module))
            if "__file__" in codebase.file(module).names:  # It may read the files beside it.
                for name in (*inventory.copied, *inventory.large, *inventory.links):
                    if posixpath.dirname(name) == posixpath.dirname(old) and not name.endswith(".py"):
                        code.copies[posixpath.join(posixpath.dirname(new), posixpath.basename(name))] = name
        for provider in named.values():
            code.findings += obstacles.in_type(codebase, provider)
        code.packages.update(obstacles.packages_needed(codebase, modules))
        for name in licences(inventory, codebase.root):
            code.copies[f"{package.name}/{posixpath.basename(name)}"] = name
        if install.kind != "fork" and install.stock and install.stock.licence and codebase.mmdet in modules:
            code.files[f"{package.name}/mmdet/LICENSE"] = install.stock.licence.read()


def _forward(code: Modules, install: Install, module: str, file: str, name: str) -> None:
    """Scripts still find a module at its old place, and there is one copy to edit."""
    codebase, old = install.codebase, f"{module}.py"
    if old in install.inventory.scripts:
        return  # It is a program too, and stays one.
    if (
        old != file
        and codebase.is_own(module)
        and not (codebase.in_mmdet(module) or codebase.is_package(module))
    ):
        code.files[old] = _FORWARDER.format(file=file, module=name).encode()
