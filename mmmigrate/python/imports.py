"""Points a module's imports, and the dotted names that it reads from them, at their new places."""

from __future__ import annotations

import ast
from itertools import groupby
from typing import Iterable, NamedTuple, Protocol, Sequence

from mmmigrate.knowledge.api import Role, gone_module, successor
from mmmigrate.python.editor import Editor, restate_import
from mmmigrate.python.module import Import, ImportUse


class Successor(NamedTuple):
    module: str
    """Empty for a built-in."""
    name: str
    is_renamed: bool = False
    """The caller has rewritten its uses, so it is imported under its own name."""

    @classmethod
    def at(cls, dotted: str) -> Successor:
        module, _, name = dotted.rpartition(".")
        return cls(module, name)


def moved(dotted: str, role: Role) -> Successor | None:
    """The new place of a name of mmdet, mmcv or a library, if it has another."""
    new = successor(dotted, role)
    return None if new in (None, dotted) else Successor.at(new or "")


class Places(Protocol):
    """Where the things are that one module imports."""

    def of_import(self, one: Import) -> Sequence[Successor] | None:
        """For a name of a `from` import: None if it stays, nothing if it goes, and several for a star."""

    def of_module(self, dotted: str) -> str | None:
        """The new name of one of the project's modules."""

    def of_attribute(self, dotted: str) -> Successor | None:
        """The new place of a name that is read from another package."""


def redirect_imports(edits: Editor, places: Places) -> None:
    """A successor is imported under the old name, so that every use of that name stays right."""
    file = edits.file
    added: dict[ast.AST, dict[str, None]] = {}
    for use in file.uses:
        if statement := _redirect_attribute(use, places, edits):
            added.setdefault(use.source.node, {})[statement] = None
    by_node: dict[ast.Import | ast.ImportFrom, list[Import]] = {}
    for one in file.imports:
        by_node.setdefault(one.node, []).append(one)
    for node, imports in by_node.items():
        old = edits.text_of(node)
        if isinstance(node, ast.Import):
            lines = _plain_imports(imports, places) or [old]
        else:
            lines = _from_imports(old, imports, [places.of_import(one) for one in imports])
        lines += added.get(node, ())
        if lines != [old]:
            edits.replace_statement(node, list(dict.fromkeys(lines)))


def _redirect_attribute(use: ImportUse, places: Places, edits: Editor) -> str | None:
    """Rewrite `mmcv.load` and its kin. The result is the import that the new text needs."""
    root = use.source.dotted
    if use.source.level or places.of_module(use.source.module) or places.of_attribute(root):
        return None
    for node, dotted in zip(use.nodes[1:], use.names[1:]):
        if new := places.of_attribute(dotted):
            if new.module in ("", root):
                edits.replace(node, f"{use.source.bound}.{new.name}" if new.module else new.name)
                return None
            if ".adapters." in new.module:
                package, _, module = new.module.rpartition(".")
                edits.replace(node, f"{module}.{new.name}")
                return f"from {package} import {module}"
            edits.replace(node, f"{new.module}.{new.name}")
            return f"import {new.module}"
    return None


def _plain_imports(imports: Iterable[Import], places: Places) -> list[str] | None:
    lines, is_changed = [], False
    for one in imports:
        alias = f" as {one.alias.asname}" if one.alias.asname else ""
        old = f"import {one.module}{alias}"
        if new := places.of_module(one.module):
            if alias or "." in one.module:
                lines.append(f"import {new}{alias}")
            if not alias:
                package, _, top = new.rsplit(".", one.module.count("."))[0].rpartition(".")
                lines.append(f"from {package} import {top}" if package else f"import {top}")
        else:
            # What is read from a module that is gone is rewritten where it stands.
            lines.append(f"import {one.module.partition('.')[0]}" if gone_module(one.module) else old)
        is_changed |= lines[-1] != old
    return lines if is_changed else None


def _from_imports(
    old: str,
    imports: Sequence[Import],
    changes: Sequence[Sequence[Successor] | None],
) -> list[str]:
    groups: dict[str | None, dict[int, str | None]] = {}
    lines = []
    for index, (one, change) in enumerate(zip(imports, changes)):
        if change is None:
            groups.setdefault(None, {})[index] = None
        elif one.name == "*":
            for home, successors in groupby(change, key=lambda new: (new.module, new.name == "*")):
                lines.append(f"from {home[0]} import {', '.join(new.name for new in successors)}")
        elif change:
            module, name = change[0].module or "builtins", change[0].name
            spelt = name if name == one.bound or change[0].is_renamed else f"{name} as {one.bound}"
            group = groups.setdefault(module, {})
            if spelt not in group.values():
                group[index] = spelt
    if groups.keys() == {None} and len(groups[None]) == len(imports):
        return [old]
    for module_name, kept in groups.items():
        if module_name is None or len(kept) == len(imports):
            lines.append(restate_import(old, module_name, kept))
        else:
            lines.append(f"from {module_name} import {', '.join(map(str, kept.values()))}")
    return lines
