"""Backbones, necks, losses, layers and lists of classes, as ordinary modules of 3.x."""

from __future__ import annotations

import ast
from typing import Callable, Iterable, Sequence

from mmmigrate.code.modules import new_torch
from mmmigrate.code.modules.carry import is_stray
from mmmigrate.code.modules.extensions import Extensions
from mmmigrate.code.modules.obstacles import starts_a_run
from mmmigrate.code.modules.reach import Reach
from mmmigrate.code.modules.version_checks import drop_mmcv_checks
from mmmigrate.knowledge.api import GONE_MODULES, NAMES, in_mmcv, is_lost, row_of, successor
from mmmigrate.knowledge.porting import (
    OTHER_TOOLBOXES,
)
from mmmigrate.python.codebase import Codebase, Symbol
from mmmigrate.python.editor import Editor
from mmmigrate.python.imports import Successor, moved, redirect_imports
from mmmigrate.python.module import Import, ImportUse, PythonFile, Registration

LEAF_REGISTRIES = frozenset(row.name for row in NAMES if row.successor == "mmdet.registry.MODELS")
_LOGGER = "get_root_logger"
# Autocast does what `auto_fp16` did, and `jit` did something only on Parrots.
_NEEDLESS_DECORATORS = ("auto_fp16", "jit")


def only_names_classes(file: PythonFile, registration: Registration) -> bool:
    """Whether this is CocoDataset with other `CLASSES`, and perhaps a `PALETTE`."""
    node = registration.definition
    if not isinstance(node, ast.ClassDef) or len(node.bases) != 1:
        return False
    base = file.bindings.get(getattr(node.bases[0], "id", ""))
    body = [one for one in node.body if not isinstance(one, (ast.Expr, ast.Pass))]
    names = {getattr(one.targets[0], "id", "") if isinstance(one, ast.Assign) else "" for one in body}
    return bool(base and base.name == "CocoDataset") and names - {"PALETTE"} == {"CLASSES"}


class Porter:
    """Ports the modules that need nothing of 2.x but names that 3.x has too."""

    def __init__(
        self, codebase: Codebase, reach: Reach, extensions: Extensions, is_taken: Callable[[str], bool]
    ) -> None:
        """`is_taken` says whether 3.x has a type of some name."""
        self.codebase, self._reach, self._is_taken = codebase, reach, is_taken
        self._extensions = extensions
        self._needs: dict[str, set[str] | None] = {}

    def closure(self, modules: Iterable[str]) -> set[str] | None:
        """These modules and the project's others that they need, if all of them can be ported."""
        found, pending = set(), list(modules)
        while pending:
            module = pending.pop()
            if module not in self._needs:
                self._needs[module] = self._own_needs(module)
            needs = self._needs[module]
            if needs is None:
                return None
            found.add(module)
            pending += needs - found
        return found

    def is_own(self, module: str) -> bool:
        codebase = self.codebase
        return codebase.is_added(module) or not codebase.in_mmdet(module)

    def target(self, module: str, one: Import) -> Symbol | None:
        source = self.codebase.source_of(module, one)
        if source is None:
            return Symbol(one.module, one.name, is_outside=True)
        if not self.codebase.exists(source):
            return None
        return self.codebase.lookup(source, one.name) if one.name and one.name != "*" else Symbol(source)

    def old_name(self, target: Symbol) -> str:
        """The dotted name of something from mmdet, mmcv or a library."""
        return (
            target.dotted
            if target.is_outside
            else target.dotted[len(self.codebase.root) :].lstrip("/").replace("/", ".")
        )

    def _own_needs(self, module: str) -> set[str] | None:
        file, needs = self.codebase.file(module), set()
        if file.fault or self.codebase.patches(module) or not self.is_own(module) or "__file__" in file.names:
            return None
        if any(map(starts_a_run, file.tree.body)):
            return None
        # Only carried code has stand-ins. With no way to carry it, an unknown extension is an error anyway.
        if any(
            one.is_known or self.codebase.has_mmdet for one in self._extensions.in_module(module).values()
        ):
            return None
        for one in file.registrations:
            is_leaf = one.registry in LEAF_REGISTRIES or only_names_classes(file, one)
            if not is_leaf or one.is_forced or self._is_taken(one.name):
                return None
        for source in file.imports:
            target = self.target(module, source)
            if target is None:
                return None
            if not target.is_outside and self.is_own(target.module):
                if source.name in (None, "*"):
                    return None
                needs.add(target.module)
            elif not self._is_portable(file, source, target):
                return None
        for provider in self._reach.needs(module).types:
            if not self.is_own(provider.module):
                return None
            needs.add(provider.module)
        return needs

    def _is_portable(self, file: PythonFile, source: Import, target: Symbol) -> bool:
        uses = [use for use in file.uses if use.source is source]
        top = target.module.partition(".")[0] if target.is_outside else "mmdet"
        if top == "mmcv" or in_mmcv(target.dotted):
            is_star = source.name == "*"
            return not is_star and all(self._keeps_meaning(file, use, target.dotted) for use in uses)
        if top != "mmdet":
            return top not in OTHER_TOOLBOXES
        if source.name in (None, "*"):
            return False
        if source.name == _LOGGER:
            return all(_is_plain_call(file, use) for use in uses)
        if not uses or source.name in LEAF_REGISTRIES | {"DATASETS"}:
            return all(use.attributes == ["register_module"] for use in uses)
        is_stock = target.is_outside or not any(map(self.codebase.is_edited, self._reach.of([target.module])))
        return bool(successor(self.old_name(target), "ported")) and is_stock

    def _keeps_meaning(self, file: PythonFile, use: ImportUse, dotted: str) -> bool:
        if _needless_decorator(file, use):
            return True
        for name in ("", *use.attributes):
            dotted = f"{dotted}.{name}".rstrip(".")
            last = dotted.rpartition(".")[2]
            if last in LEAF_REGISTRIES:
                return use.attributes[-1:] == ["register_module"]
            if row_of(dotted) or is_lost(dotted):
                return bool(successor(dotted, "ported"))
        return True

    def port(self, module: str, new_name: Callable[[str], str], safe_load: str | None) -> bytes:
        """`new_name` gives the dotted name that each of the project's modules will have."""
        file = self.codebase.file(module)
        edits = Editor(file)
        for use in file.uses:
            if decorator := _needless_decorator(file, use):
                edits.remove_lines(decorator)
            elif use.source.name == _LOGGER and use.source.module.startswith(("mmdet", "utils")):
                edits.replace(use.nodes[0], "MMLogger.get_current_instance")
        redirect_imports(edits, _PortedPlaces(self, module, new_name))
        new_torch.mend(edits, safe_load)
        drop_mmcv_checks(edits)
        for one in file.registrations:
            if isinstance(one.definition, ast.ClassDef) and only_names_classes(file, one):
                add_metainfo(edits, one.definition)
        return edits.result()


def add_metainfo(edits: Editor, dataset: ast.ClassDef) -> None:
    """3.x reads a dataset's classes from there. With no palette, its visualizer picks the colours."""
    assigned = {getattr(one.targets[0], "id", ""): one for one in dataset.body if isinstance(one, ast.Assign)}
    if "CLASSES" in assigned and "METAINFO" not in assigned:
        palette = "PALETTE" if "PALETTE" in assigned else "None"
        edits.add_after([*assigned.values()][-1], f"METAINFO = dict(classes=CLASSES, palette={palette})")


def _is_plain_call(file: PythonFile, use: ImportUse) -> bool:
    calls = (node for node in ast.walk(file.tree) if isinstance(node, ast.Call))
    return any(call.func is use.nodes[-1] and not call.args and not call.keywords for call in calls)


def _needless_decorator(file: PythonFile, use: ImportUse) -> ast.expr | None:
    name = use.attributes[-1] if use.attributes else use.source.name
    if name not in _NEEDLESS_DECORATORS or not use.source.module.startswith("mmcv"):
        return None
    for node in ast.walk(file.tree):
        for decorator in getattr(node, "decorator_list", ()):
            casts_result = any(keyword.arg == "out_fp32" for keyword in getattr(decorator, "keywords", ()))
            if getattr(decorator, "func", decorator) is use.nodes[-1] and not casts_result:
                return decorator  # type: ignore[no-any-return]
    return None


class _PortedPlaces:
    def __init__(self, porter: Porter, module: str, new_name: Callable[[str], str]) -> None:
        self._porter, self._module, self._new_name = porter, module, new_name

    def of_import(self, one: Import) -> Sequence[Successor] | None:
        codebase, target = self._porter.codebase, self._porter.target(self._module, one)
        assert target is not None
        if not target.is_outside and self._porter.is_own(target.module):
            new = self._new_name(target.module)
            is_beside = (
                one.level and new == target.module.replace("/", ".") and not codebase.in_mmdet(self._module)
            )
            is_direct = codebase.source_of(self._module, one) == target.module or codebase.is_package(
                self._module
            )
            if is_beside and is_direct and self._new_name(self._module) == self._module.replace("/", "."):
                return None
            return [Successor(new, target.name) if target.name else Successor.at(new)]
        is_used = one.bound in codebase.file(self._module).names
        if target.is_outside and not target.module.startswith(("mmdet", "mmcv")):
            is_junk = not is_used and not one.is_guarded and one.name != "*" and is_stray(one, None)
            return [] if is_junk else self._moved(one, target)
        if one.name == _LOGGER and is_used:
            return [Successor("mmengine.logging", "MMLogger", is_renamed=True)]
        if one.name in _NEEDLESS_DECORATORS or one.dotted in GONE_MODULES or not (is_used or one.name == "*"):
            return []
        return self._moved(one, target)

    def _moved(self, one: Import, target: Symbol) -> Sequence[Successor] | None:
        new = successor(self._porter.old_name(target), "ported")
        return None if new is None or (new == one.dotted and not one.level) else [Successor.at(new)]

    def of_module(self, dotted: str) -> str | None:
        return None

    def of_attribute(self, dotted: str) -> Successor | None:
        return moved(dotted, "ported")
