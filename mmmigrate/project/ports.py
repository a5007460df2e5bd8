"""The modules that the plans call for, and where each stands in the output."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass, field
from typing import Iterable

from mmmigrate.code.modules import obstacles
from mmmigrate.code.modules.carry import STOCK_TYPES, python_name
from mmmigrate.code.modules.new_torch import SAFE_LOAD
from mmmigrate.code.modules.types import Provider
from mmmigrate.findings import Finding
from mmmigrate.project.install import Install
from mmmigrate.project.plan import Plan, Planner
from mmmigrate.project.spares import Spares, find_spares, of_spare
from mmmigrate.project.stock import licences
from mmmigrate.python.codebase import parents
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
    moved: set[str] = field(default_factory=set)
    """The modules behind both, and the stock ones that are carried."""
    stock_count: int = 0
    """How many carried files are known to be stock."""
    packages: set[str] = field(default_factory=set)
    findings: list[Finding] = field(default_factory=list)


class Ports:
    def __init__(self, folder: str, safe_load: str | None) -> None:
        """`folder` takes the ported modules that cannot stay where they are.

        `safe_load` is a free name for the module that reads checkpoints, if the target needs one.
        """
        self._folder, self._safe_load = folder, safe_load
        self._in_place: dict[tuple[Install, str], set[str] | None] = {}

    def _with_packages(self, install: Install, module: str) -> set[str] | None:
        """All that importing a module from its old place loads, if all of that can be ported."""
        if (install, module) not in self._in_place:
            codebase = install.codebase
            loaded: set[str] = set()
            while more := {module, *(up for one in loaded for up in (one, *parents(one)) if up)} - loaded:
                needed = install.porter.closure(more)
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
        codebase, package = install.codebase, install.package
        new = [package.name] * bool(plan.seeds)
        # A patch finds the stock types as it did: imported, and registered.
        new += [f"{package.name}.{STOCK_TYPES}"] * plan.is_patched
        for name in old:
            module = planner.custom_imports.get(name)
            if module is None or self._works_in_place(install, plan, module):
                new.append(name)
                continue
            loaded = [one for one in planner.listed if one in codebase.loaded_by([module])]
            new += [self._name(install, one) for one in loaded if one in plan.ported_modules]
            new += [package.module_name(one) for one in loaded if one in plan.seeds]
        kept = codebase.loaded_by(module for name, module in planner.custom_imports.items() if name in new)
        new += sorted(
            {self._name(install, one.module) for one in plan.ported.values() if one.module not in kept}
        )
        new += map(package.module_name, plan.imported)
        return None if new == old else list(dict.fromkeys(new))

    def _works_in_place(self, install: Install, plan: Plan, start: str) -> bool:
        """Whether a module can still be imported by its old name. A package has no file that forwards."""
        codebase = install.codebase

        def works(module: str) -> bool:
            is_old = any(one.module.startswith(("mmdet", "mmcv")) for one in codebase.file(module).imports)
            if not (is_old or install.patches_in(module)):
                return True
            has_moved = module in plan.seeds or module in plan.ported_modules
            forwards = not codebase.is_package(module) and f"{module}.py" not in install.inventory.scripts
            return has_moved and (
                forwards or (module in plan.ported_modules and bool(self._with_packages(install, module)))
            )

        loaded = codebase.loaded_by([start])
        return not codebase.in_mmdet(start) and all(
            works(one) for one in loaded if not codebase.in_mmdet(one)
        )

    def add(self, code: Modules, install: Install, plans: Iterable[Plan], with_spares: bool) -> None:
        plans, first = list(plans), len(code.findings)
        spares = find_spares(install, plans) if with_spares and plans else Spares()
        ported = {module for plan in plans for module in plan.ported_modules}
        carried = set(install.reach.of(seed for plan in plans for seed in plan.seeds))
        self._carry(code, install, plans, carried, spares.seeds)
        self._port(code, install, ported | spares.ported)
        used = carried | self._loaded(install, ported)
        code.packages.update(obstacles.packages_needed(install.package, used))
        paths = {install.codebase.file(module).path for module in used}
        code.findings[first:] = [one if one.file in paths else of_spare(one) for one in code.findings[first:]]
        code.findings += spares.findings
        if any(f"from {self._safe_load} import safe_load".encode() in text for text in code.files.values()):
            code.files[f"{self._safe_load}.py"] = SAFE_LOAD.read_bytes()

    def _loaded(self, install: Install, starts: set[str]) -> set[str]:
        """All that has to be ported with these."""
        modules: set[str] = set()
        for start in starts:
            modules |= install.porter.closure([start]) or set()
        for module in list(modules):
            modules |= self._with_packages(install, module) or set()
        return modules

    def _port(self, code: Modules, install: Install, starts: set[str]) -> None:
        codebase, modules = install.codebase, self._loaded(install, starts)
        code.moved |= modules
        for module in sorted(modules):
            old, name = codebase.file_name(module), self._name(install, module)
            if old is None:
                continue
            new = name.replace(".", "/") + ("/__init__.py" if codebase.is_package(module) else ".py")
            code.files[new] = install.porter.port(
                module, lambda other: self._name(install, other), self._safe_load
            )
            code.ported[old] = new
            found = obstacles.in_module(install.package, module, install.inventory.extensions, False)
            code.findings += (one for one in found if one.code == obstacles.COMPILED_OPERATOR.name)
            _forward(code, install, module, new, name)
            for folder in (folder for folder in parents(new) if folder and new != old):
                code.files.setdefault(f"{folder}/__init__.py", b"")

    def _carry(
        self, code: Modules, install: Install, plans: list[Plan], used: set[str], spares: set[str]
    ) -> None:
        """`used` is the modules that the plans reach."""
        codebase, package, inventory = install.codebase, install.package, install.inventory
        modules = used | install.reach.of(spares)
        if not modules:
            return
        code.moved |= modules
        named = {(p.module, p.registration.name): p for plan in plans for p in plan.carried_types.values()}
        registered: list[Provider] = [
            provider
            for providers in install.types.providers.values()
            for provider in providers
            if provider.module in modules and install.types.is_general(provider)
        ]
        left = [
            name
            for name, providers in install.types.providers.items()
            if any(one.module not in modules and codebase.is_edited(one.module) for one in providers)
        ]
        code.files.update(package.files(modules, registered, left, install.builders, self._safe_load))
        if any(plan.is_patched for plan in plans):
            code.files.update(package.stock_types(one for one in registered if one.module in used))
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
