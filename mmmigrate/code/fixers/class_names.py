"""`CLASSES` of a checkpoint or of a stock dataset's class has another place in 3.x.

The models and datasets that the helpers make have `CLASSES` themselves, so those need no change.
"""

from __future__ import annotations

import ast
import re

from mmmigrate.code.script import Script, fixer

_OF_CHECKPOINT = re.compile(r"""(.+)\[['"]meta['"]\]\[['"]CLASSES['"]\]""")


@fixer(since="3.0")
def fix(script: Script) -> None:
    for node in script.parents:
        if not isinstance(node, (ast.Attribute, ast.Subscript)) or not isinstance(node.ctx, ast.Load):
            continue
        name = getattr(node, "attr", None) if script.names(node.value) else None
        if found := _OF_CHECKPOINT.fullmatch(script.text_of(node)):
            script.replace(node, f"{script.helper('class_names', node)}({found[1]})")
        elif name == "CLASSES":
            script.replace(node, f"{script.helper('class_names', node)}({script.text_of(node.value)})")
        elif name == "PALETTE":
            script.leave(node, "a dataset of 3.x has no `PALETTE`", "read METAINFO['palette']")
