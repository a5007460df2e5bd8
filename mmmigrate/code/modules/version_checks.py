"""A toolbox refuses any mmcv but its own as it is imported. Moved code runs on the new one."""

from __future__ import annotations

import ast

from mmmigrate.python.editor import Editor


def drop_mmcv_checks(edits: Editor) -> None:
    file = edits.file
    if "__version__" not in file.text:
        return
    versions = {id(use.nodes[0]) for use in file.uses if "mmcv.__version__" in use.names}
    derived: set[str] = set()

    def reads_version(value: ast.expr) -> bool:
        return any(id(one) in versions or getattr(one, "id", "") in derived for one in ast.walk(value))

    for node in file.tree.body:
        if isinstance(node, ast.Assign) and reads_version(node.value):
            derived.update(target.id for target in node.targets if isinstance(target, ast.Name))
        elif isinstance(node, (ast.Assert, ast.If)) and _only_refuses(node) and reads_version(node.test):
            edits.replace_statement(node, [])


def _only_refuses(node: ast.Assert | ast.If) -> bool:
    return isinstance(node, ast.Assert) or (isinstance(node.body[0], ast.Raise) and not node.orelse)
