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
        holder = None
        if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
            holder = found[1] if (found := _OF_CHECKPOINT.fullmatch(script.text_of(node))) else None
        elif (
            isinstance(node, ast.Attribute)
            and node.attr in ("CLASSES", "PALETTE")
            and script.names(node.value)
        ):
            if isinstance(node.ctx, ast.Load) and node.attr == "CLASSES":
                holder = script.text_of(node.value)
            else:
                message = f"`{script.text_of(node)}` is neither read nor offered by 3.x"
                script.leave(node, message, "give the dataset metainfo=dict(classes=...) in the config")
        if holder and isinstance(node, ast.expr):
            script.replace(node, f"{script.helper('class_names', node)}({holder})")
