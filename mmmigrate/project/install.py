"""The mmdet that some of a project's configs ran on, together with the project's own code."""

from __future__ import annotations

import posixpath
import re
from functools import cached_property
from typing import Iterable, Iterator, Literal

from mmmigrate.code.modules.calls import Calls
from mmmigrate.code.modules.carry import Package
from mmmigrate.code.modules.edits import Edits
from mmmigrate.code.modules.extensions import Extensions
from mmmigrate.code.modules.hooks import reached_by_hooks
from mmmigrate.code.modules.port import Porter
from mmmigrate.code.modules.reach import Reach
from mmmigrate.code.modules.types import Provider, Types
from mmmigrate.findings import Place
from mmmigrate.knowledge.components import signature
from mmmigrate.knowledge.porting import Kind
from mmmigrate.knowledge.releases import FORK, V2, V3, Release, parse_release
from mmmigrate.project.inventory import Inventory, is_below, root_of
from mmmigrate.project.stock import Stock, pinned_version, release_of
from mmmigrate.project.training import LostEdits, of_fork
from mmmigrate.python.codebase import Codebase, Symbol
from mmmigrate.python.module import Import
from mmmigrate.python.patches import Patch

ProjectKind = Literal["fork", "overlay", "plugin"]

_READS_SETTING = re.compile(rb"""\bcfg(\.data)?(?:\.get\(\s*['"]|\.|,\s*['"]|\[['"])(\w+)""")


class Install:
    def __init__(
        self, inventory: Inventory, root: str | None, stock: Stock | None, named: Release | None, package: str
    ) -> None:
        """`root` is the folder with the project's own `mmdet`, and `named` the release that the user gave."""
        self.inventory, self.stock = inventory, stock
        self.kind: ProjectKind = (
            "plugin" if root is None else "fork" if _is_whole(inventory, root) else "overlay"
        )
        others = [posixpath.join(other, "mmdet") for other in inventory.mmdet_roots if other != root]
        own = {n: entry for n, entry in inventory.modules.items() if not any(is_below(n, o) for o in others)}
        self.codebase = Codebase(own, stock.modules if stock else {}, root or "", self.kind == "fork")
        stated = release_of(own, root) if root is not None else None
        # The code that is carried decides, whatever the configs were written for.
        self.release = stated or (stock and stock.release) or named or parse_release(self.pinned)
        self.is_early = (self.release or V2).counts_background
        """Whether that is 0.6 or 1.x."""
        self.types = Types(self.codebase, self.is_early)
        self.extensions = Extensions(self.codebase, inventory.extensions)
        self.reach = Reach(self.codebase, self.types)
        self.porter = Porter(
            self.codebase,
            self.reach,
            self.extensions,
            lambda name: any(signature(name, one) for one in (V3, FORK)),
        )
        self.package = Package(package, self.codebase, self.reach, self.extensions, self.release or V2)
        self.edits = Edits(self.codebase, self.reach, self.is_edited)
        self.calls = Calls(self.codebase, self.types, self.reach, self.extensions)
        self._has_edits: dict[str, bool] = {}
        self._reached: dict[str, dict[Kind, Place]] = {}

    @cached_property
    def pinned(self) -> str | None:
        return pinned_version(self.inventory)

    @cached_property
    def training(self) -> LostEdits:
        return of_fork(self.codebase)

    def in_mmdet(self, name: str) -> str:
        return f"{self.codebase.mmdet}/{name}"

    def has_edits(self, module: str) -> bool:
        """Whether a module runs any code that is not stock."""
        if module not in self._has_edits:
            is_edited = self.is_edited
            self._has_edits[module] = is_edited(module) or any(map(is_edited, self.reach.of([module])))
        return self._has_edits[module]

    def is_edited(self, module: str) -> bool:
        """In its Python, or in the kernels of an extension that it imports."""
        extensions = self.extensions.in_module(module).values() if self.codebase.is_own(module) else ()
        return self.codebase.is_edited(module) or any(one.edited for one in extensions)

    def patches_in(self, module: str) -> list[Patch]:
        """Where a module of the project may change mmdet, mmcv or another of its modules."""
        codebase = self.codebase
        return [
            one
            for one in (codebase.patches(module) if module not in self.types.scripts else ())
            if one.source is None
            or codebase.leads_to_stock(module, one.source)
            or self._leads_to_types(module, one.source)
        ]

    def _leads_to_types(self, module: str, one: Import) -> bool:
        source = self.codebase.source_of(module, one)
        return source is not None and self.uses_stock([source, f"{source}/{one.name}"])

    def uses_stock(self, modules: Iterable[str]) -> bool:
        """Whether importing these loads anything of mmdet or mmcv."""
        codebase = self.codebase
        loaded = codebase.loaded_by(modules)
        imports = (one for module in loaded for one in codebase.file(module).imports)
        return any(map(codebase.in_mmdet, loaded)) or any(
            one.module.startswith(("mmdet", "mmcv")) for one in imports
        )

    def needs_mmdet(self, module: str) -> bool:
        """Whether carrying a module takes files of mmdet along."""
        files = map(self.codebase.file, self.reach.of([module]))
        return any(one.module.startswith("mmdet") for file in files for one in file.imports)

    def mentions(self, name: str) -> bool:
        return any(name.encode() in entry.read() for entry in self.inventory.modules.values())

    def patching(self, modules: Iterable[str]) -> set[str]:
        return {module for module in modules if self.patches_in(module)}

    def reached_by(self, hook: Provider) -> dict[Kind, Place]:
        """The model or the data, if a hook may depend on their being of 2.x."""
        if hook.module not in self._reached:
            files = map(self.codebase.file, sorted(self.reach.of([hook.module])))
            hooks = (file for file in files if re.search(r"def (before|after)_", file.text))
            self._reached[hook.module] = {
                kind: file.place(node) for file in hooks for kind, node in reached_by_hooks(file).items()
            }
        return self._reached[hook.module]

    @cached_property
    def always_patching(self) -> set[str]:
        return self.patching(self.types.loaded)

    @cached_property
    def builders(self) -> dict[str, Symbol]:
        """The functions that the adapters call, by their names in the index of the carried package."""
        found = {"BUILD_DATASET": self._dataset_builder()}
        for module in ("core/optimizer/builder", "apis/train") if self.is_early else ():
            if "build_optimizer" in self.codebase.file(self.in_mmdet(module)).definitions:
                found.setdefault("BUILD_OPTIMIZER", Symbol(self.in_mmdet(module), "build_optimizer"))
        return found

    @property
    def dataset_builder(self) -> str:
        return self.builders["BUILD_DATASET"].module

    def _dataset_builder(self) -> Symbol:
        """The function that the project trains with."""
        for script in self.types.main_scripts:
            one = self.codebase.file(script).bindings.get("build_dataset")
            source = one and self.codebase.source_of(script, one)
            target = self.codebase.lookup(source, "build_dataset") if source else None
            if target and not self.codebase.in_mmdet(target.module):
                return target
        if self.is_early and not self.codebase.exists(self.in_mmdet("datasets/builder")):
            return Symbol(self.in_mmdet("datasets/utils"), "get_dataset")
        return Symbol(self.in_mmdet("datasets/builder"), "build_dataset")

    @cached_property
    def settings_read(self) -> dict[str, str]:
        """The names that the project's training code reads from a config, each with a file that does."""
        codebase = self.codebase
        loaded = (one for one in sorted(self.types.loaded) if codebase.is_own(one))
        training = (one for one in loaded if not codebase.in_mmdet(one) or "/apis/" in one)
        files = (codebase.file(one) for one in training)
        found = ((file, b".".join(parts)) for file in files for parts in _READS_SETTING.findall(file.content))
        return {name.decode().lstrip("."): file.path for file, name in found}


def _is_whole(inventory: Inventory, root: str) -> bool:
    needed = ("mmdet/__init__.py", "mmdet/models/builder.py")
    return all(posixpath.join(root, name) in inventory.modules for name in needed)


def root_for(config: str, inventory: Inventory) -> str | None:
    """The folder whose `mmdet` a config ran on. One fork serves the whole project; an overlay, its folder."""
    forks = [root for root in inventory.mmdet_roots if _is_whole(inventory, root)]
    nearest = root_of(config, inventory.mmdet_roots)
    return forks[0] if nearest is None and len(forks) == 1 else nearest


def free_names(inventory: Inventory, wanted: str) -> Iterator[str]:
    """Names for new files or packages at the top of the output."""
    stem, suffix = posixpath.splitext(wanted)
    for number in range(1, 10_000):
        name = f"{stem}{number if number > 1 else ''}{suffix}"
        if not inventory.has(name) and not inventory.has(f"{name}.py"):
            yield name
