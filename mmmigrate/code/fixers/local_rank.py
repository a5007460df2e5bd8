"""The launcher of torch 2 passes `--local-rank`, where that of torch 1 passed `--local_rank`."""

from __future__ import annotations

import ast

from mmmigrate.code.script import Script, fixer


@fixer(since="3.0")
def fix(script: Script) -> None:
    texts = {node: node.value for node in script.parents if isinstance(node, ast.Constant)}
    for node, text in texts.items() if "--local-rank" not in texts.values() else ():
        call = script.call_given(node)
        if text == "--local_rank" and call and getattr(call.func, "attr", "") == "add_argument":
            old = script.text_of(node)
            script.replace(node, f"{old}, {old.replace('_', '-')}")
