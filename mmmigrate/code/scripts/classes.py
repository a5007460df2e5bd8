"""The classes that a script registers with mmdet."""

from __future__ import annotations

import ast

from mmmigrate.code.scripts.edits import CHECK_REWRITE, Script
from mmmigrate.knowledge.datasets import DATASETS
from mmmigrate.knowledge.scripts import MIDDLE_FORMAT_OVERRIDES

_MOVE_IT = "move the class to a module that the config names in `custom_imports`, and run `mmmigrate project`"


def rewrite_classes(script: Script) -> dict[str, tuple[str, ast.ClassDef]]:
    """The datasets that now work in 3.x, by their registered name, each with its stock base."""
    found = {}
    for one in script.file.registrations:
        node = one.definition
        base = _stock_base(script, node) if isinstance(node, ast.ClassDef) else None
        if base is None or not isinstance(node, ast.ClassDef):
            if node is not None:
                script.leave(node, f"{one.name} is written for 2.x, and is not ported", _MOVE_IT)
            continue
        found[one.name] = base, node
        methods = [member for member in node.body if isinstance(member, ast.FunctionDef)]
        for method in methods:
            if base != "CustomDataset" or method.name in MIDDLE_FORMAT_OVERRIDES:
                script.leave(method, f"3.x does not call `{method.name}` of a {base} as 2.x did", _MOVE_IT)
        if base == "CustomDataset":
            message = (
                f"validation of {one.name} counts boxes one pixel larger, so its mAP can differ a little"
            )
            script.report(CHECK_REWRITE.note(message), node)
        else:
            _add_metainfo(script, node)
    return found


def _stock_base(script: Script, node: ast.ClassDef) -> str | None:
    dotted = script.imported_name(node.bases[0]) if len(node.bases) == 1 else ""
    name = dotted.rpartition(".")[2]
    return name if dotted.startswith("mmdet.") and name in DATASETS else None


def _add_metainfo(script: Script, node: ast.ClassDef) -> None:
    assigned = {getattr(one.targets[0], "id", ""): one for one in node.body if isinstance(one, ast.Assign)}
    if "CLASSES" in assigned and "METAINFO" not in assigned:
        # With no palette, the visualizer picks a colour for each class.
        script.add_after(assigned["CLASSES"], "METAINFO = dict(classes=CLASSES, palette=None)")
