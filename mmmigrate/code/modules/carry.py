"""The package of 2.x code that runs inside 3.x."""

from __future__ import annotations

import ast
import keyword
import posixpath
import re
from pathlib import Path
from typing import Collection, Iterable, Mapping, Sequence

from mmmigrate.code.modules import new_torch
from mmmigrate.code.modules.extensions import Extensions
from mmmigrate.code.modules.reach import Reach
from mmmigrate.code.modules.types import Provider
from mmmigrate.code.modules.version_checks import drop_mmcv_checks
from mmmigrate.knowledge.aliases import FORKED_API_VERSIONS
from mmmigrate.knowledge.api import GONE_MODULES, is_lost, row_of
from mmmigrate.knowledge.porting import (
    CHANGED_SINCE_MMCV_0,
    EARLY_REGISTRIES,
    FIRST_WITH_MMCV_1,
    FIRST_WITH_PLAIN_COCO_API,
    OTHER_TOOLBOXES,
    SNAKE_CASE_COCO,
)
from mmmigrate.knowledge.releases import Release
from mmmigrate.python.codebase import Codebase, Symbol, parents, sets_all
from mmmigrate.python.editor import Editor
from mmmigrate.python.imports import Successor, moved, redirect_imports
from mmmigrate.python.module import Import, PythonFile
from mmmigrate.runtime.mends.source import choose_cpu_without_gpu, open_operators_to_any_device

ADAPTERS = Path(__file__).parents[2] / "runtime" / "carried"
OPERATORS = ADAPTERS.parent / "ops"
MARK = "Made by mmmigrate."
"""In the `__init__.py` of each package that is written, by which a later run knows it."""

STOCK_TYPES = "stock_types"
COMPILED = "compiled"
"""The folder with a module for each extension. A build of that name, put beside it, takes its place."""
_EXTENSION = """from {package}.adapters.extensions import functions_of

__getattr__ = functions_of(__name__, is_known={is_known})
"""
_INIT = f'''"""Code for MMDetection {{release}}, carried to 3.x. A config names its types as `{{name}}.Type`.

{MARK}
"""

from .adapters.scope import register

register()
'''
_MMDET_INIT = "from mmengine.utils import digit_version\n\n__version__ = short_version = '{}.{}.0'\n"
_REGISTRY = '"""mmengine imports this module when a config names the scope. The package does the rest."""\n'


def python_name(path: str) -> str:
    """A dotted name for a path, whose folders may have any names."""
    parts = (re.sub(r"\W|^(?=\d)", "_", part) for part in path.split("/") if part)
    return ".".join(f"{part}_" if keyword.iskeyword(part) else part for part in parts)


class Package:
    def __init__(
        self, name: str, codebase: Codebase, reach: Reach, extensions: Extensions, release: Release
    ) -> None:
        self.extensions = extensions
        self.name, self.codebase, self.reach, self.release = name, codebase, reach, release

    def _inner_name(self, module: str) -> str:
        root = posixpath.join(self.codebase.root, "")
        is_inside = f"{module}/".startswith(root)
        inner = python_name(module[len(root) :] if is_inside else f"outer/{module}")
        return (
            f"own.{inner}"
            if inner.partition(".")[0] in ("adapters", "index", "registry", STOCK_TYPES, COMPILED)
            else inner
        )

    def module_name(self, module: str) -> str:
        return f"{self.name}.{self._inner_name(module)}".rstrip(".")

    def file_name(self, module: str) -> str:
        suffix = "/__init__.py" if self.codebase.is_package(module) else ".py"
        return self.module_name(module).replace(".", "/") + suffix

    def successor(self, dotted: str) -> Successor | None:
        """What carried code takes in place of a name from another package."""
        adapters, name = f"{self.name}.adapters.mmcv1", dotted.rpartition(".")[2]
        if dotted.partition(".")[0] in OTHER_TOOLBOXES:
            # A backbone is often registered with several toolboxes at once.
            stand_in = "get_logger" if name == "get_root_logger" else "UNUSED" if name.isupper() else None
            return Successor(adapters, stand_in) if stand_in else None
        if dotted.startswith("mmcv.") and name in CHANGED_SINCE_MMCV_0 and self.release < FIRST_WITH_MMCV_1:
            return Successor(f"{self.name}.adapters.mmcv0", name)
        if (row := row_of(dotted)) and row.adapter:
            return Successor(adapters, row.adapter)
        if is_lost(dotted):
            return Successor(adapters, name)
        if dotted in SNAKE_CASE_COCO and self.release < FIRST_WITH_PLAIN_COCO_API:
            return Successor.at(SNAKE_CASE_COCO[dotted])
        return moved(dotted, "carried")

    def files(
        self,
        modules: Collection[str],
        types: Iterable[Provider],
        left: Iterable[str],
        builders: Mapping[str, Symbol],
        safe_load: str | None,
    ) -> dict[str, bytes]:
        """Each file of the package.

        `left` is the project's types that are not in it, and `builders` the functions that the adapters call.
        """
        modules = [module for module in modules if self._inner_name(module)]
        asked: dict[str, dict[str, Symbol]] = {}
        for module in modules:
            for (holder, name), target in self.reach.needs(module).names.items():
                asked.setdefault(holder, {})[name] = target
        files = {
            self.file_name(one): self._module(one, asked.get(one, {}), safe_load) for one in sorted(modules)
        }
        files.update(self._operators(modules))
        for folder in {folder for file in files for folder in parents(file) if folder}:
            files.setdefault(f"{folder}/__init__.py", b"")
        release = "{}.{}".format(*self.release)
        files[f"{self.name}/__init__.py"] = _INIT.format(release=release, name=self.name).encode()
        files[f"{self.name}/registry.py"] = _REGISTRY.encode()
        files[f"{self.name}/index.py"] = self._index(types, left, builders).encode()
        files.update(
            {f"{self.name}/adapters/{file.name}": file.read_bytes() for file in ADAPTERS.glob("*.py")}
        )
        return files

    def _operators(self, modules: Iterable[str]) -> dict[str, bytes]:
        known: dict[str, bool] = {}
        for one in (one for module in modules for one in self.extensions.in_module(module).values()):
            known[one.name] = one.is_known and known.get(one.name, True)
        texts = {name: _EXTENSION.format(package=self.name, is_known=one) for name, one in known.items()}
        files = {f"{self.name}/{COMPILED}/{name}.py": text.encode() for name, text in texts.items()}
        for file in OPERATORS.glob("*.py") if any(known.values()) or self.release.counts_background else ():
            files[f"{self.name}/adapters/ops/{file.name}"] = file.read_bytes()
        return files

    def stock_types(self, types: Iterable[Provider]) -> dict[str, bytes]:
        """A module that imports all of mmdet's types, which are otherwise imported on first use."""
        names = {self.module_name(one.module) for one in types if self.codebase.in_mmdet(one.module)}
        lines = [
            '"""Import this before a module that changes mmdet."""\n',
            *(f"import {one}" for one in sorted(names)),
        ]
        return {f"{self.name}/{STOCK_TYPES}.py": "\n".join([*lines, ""]).encode()}

    def _index(self, types: Iterable[Provider], left: Iterable[str], builders: Mapping[str, Symbol]) -> str:
        table: dict[str, set[str]] = {}
        for one in types:
            table.setdefault(one.registration.name, set()).add(self._inner_name(one.module))
        return "\n".join(
            [
                '"""What the adapters need to know of the carried code."""\n',
                f"RELEASE = {tuple(self.release)!r}",
                *(f"{key} = '{self._inner_name(one.module)}:{one.name}'" for key, one in builders.items()),
                "\n# The modules that register each type. They are imported when the type is first built.",
                "TYPES = {",
                *(f"    {name!r}: {sorted(table[name])!r}," for name in sorted(table)),
                "}\n",
                "# The old project's types that were not carried. No stock type takes their place.",
                "LEFT_BEHIND = [",
                *(f"    {name!r}," for name in sorted(left)),
                "]\n",
            ]
        )

    def _module(self, module: str, asked: Mapping[str, Symbol], safe_load: str | None) -> bytes:
        file = self.codebase.file(module)
        edits = Editor(file)
        redirect_imports(edits, _CarriedPlaces(self, module, asked))
        more = [choose_cpu_without_gpu] * (self.release < FIRST_WITH_MMCV_1)
        more += [open_operators_to_any_device] * any(
            one.is_known for one in self.extensions.in_module(module).values()
        )
        new_torch.mend(edits, safe_load, more)
        is_registry = module in (f"{self.codebase.mmdet}/{one}" for one in EARLY_REGISTRIES)
        if is_registry and (old := file.definitions.get("Registry")):  # Ours imports types on demand.
            edits.replace(old, f"from {self.name}.adapters.registries import Registry")
        drop_mmcv_checks(edits)
        if self.release < FIRST_WITH_PLAIN_COCO_API and any(
            one in file.text for one in FORKED_API_VERSIONS.values()
        ):
            _accept_plain_coco_api(file, edits)
        if module == self.codebase.mmdet:
            edits.append(_MMDET_INIT.format(*self.release))
        if self.codebase.is_package(module):
            for node in filter(sets_all, file.tree.body):
                edits.remove_lines(node)
            passed = {
                name: self._spelt(to) for name, to in sorted(asked.items()) if to != Symbol(module, name)
            }
            if passed:
                lines = "".join(f"    {name!r}: {target!r},\n" for name, target in passed.items())
                edits.append(
                    f"\nfrom {self.name}.adapters.package import export\n\nexport(__name__, {{\n{lines}}})\n"
                )
        return edits.result()

    def _spelt(self, target: Symbol) -> str:
        if target.is_outside:
            return ":".join((self.successor(target.dotted) or (target.module, target.name or ""))[:2])
        return self.module_name(target.module) + (f":{target.name}" if target.name else "")


def _accept_plain_coco_api(file: PythonFile, edits: Editor) -> None:
    for node in ast.walk(file.tree):
        if not isinstance(node, ast.Compare) or not isinstance(node.ops[0], ast.GtE):
            continue
        if getattr(node.comparators[0], "value", None) in FORKED_API_VERSIONS.values():
            edits.replace(node, "True")


class _CarriedPlaces:
    def __init__(self, package: Package, module: str, asked: Collection[str]) -> None:
        self._package, self._module, self._asked = package, module, asked
        self._codebase = package.codebase
        self._passed = self._codebase.passed_on(module)
        self._extensions, self._compiled = package.extensions.in_module(module), f"{package.name}.{COMPILED}"

    def of_import(self, one: Import) -> Sequence[Successor] | None:
        needs, source = self._package.reach.needs(self._module), self._codebase.source_of(self._module, one)
        if one in self._passed or (self._is_unused(one) and (one in needs.missing or is_stray(one, source))):
            return []
        if extension := self._extensions.get(one):
            parts = (self._compiled, extension.name, extension.function)
            return [Successor.at(".".join(filter(None, parts)))]
        if source is not None:
            module = self._package.module_name(source)
            if one in needs.starred:
                return [Successor(module, name) for name in needs.starred[one]]
            return None if one.level else [Successor(module, one.alias.name)]
        if one.dotted in GONE_MODULES:
            return []
        if one.name == "*" and one.module.partition(".")[0] == "mmcv":
            return self._of_star(one.module)
        new = self._package.successor(one.dotted)
        return None if new is None else [new]

    def _of_star(self, module: str) -> list[Successor]:
        """The names that the file may have taken from a module of mmcv, and what remains of that module."""
        file = self._codebase.file(self._module)
        free = file.names - file.bindings.keys() - file.definitions.keys() - file.assigned.keys()
        changed = sorted(name for name in free if row_of(f"{module}.{name}"))
        found = [] if module in GONE_MODULES else [Successor(module, "*")]
        for name in changed:
            if new := self._package.successor(f"{module}.{name}"):
                found.append(new if new.name == name else new._replace(name=f"{new.name} as {name}"))
        return found

    def _is_unused(self, one: Import) -> bool:
        file = self._codebase.file(self._module)
        is_wanted = one.bound in file.names or one.bound in self._asked or f"'{one.bound}" in file.text
        return not (is_wanted or one.is_guarded or one.name == "*" or "eval" in file.names)

    def of_module(self, dotted: str) -> str | None:
        if any(one.module == dotted and not one.name for one in self._extensions):
            return f"{self._compiled}.{dotted}"
        source = self._codebase.locate(self._module, dotted)
        return None if source is None else self._package.module_name(source)

    def of_attribute(self, dotted: str) -> Successor | None:
        return self._package.successor(dotted)


def is_stray(one: Import, source: str | None) -> bool:
    """Whether an unused import can go. Editors add such lines, as `from turtle import forward`."""
    return source is None and bool(one.name) and not one.module.startswith(("mm", "__future__"))
