"""`cfg.optimizer.lr *= 2` becomes a plain assignment, since 3.x may compute other settings from that one."""

from __future__ import annotations

import ast

from mmmigrate.code.config_edits.trace import trace
from mmmigrate.code.script import SPELLS_OUT, Script, fixer

_SIGNS: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//"}


@fixer(since="3.0", stage=SPELLS_OUT)
def fix(script: Script) -> None:
    for node, uses in {step.statement: step.uses for step in trace(script)}.items():
        if isinstance(node, ast.AugAssign) and node.target in uses and type(node.op) in _SIGNS:
            target, value = script.text_of(node.target), script.text_of(node.value)
            is_plain = isinstance(node.value, (ast.Constant, ast.Name, ast.Attribute, ast.Call, ast.List))
            script.restate(
                node, f"{target} = {target} {_SIGNS[type(node.op)]} {value if is_plain else f'({value})'}"
            )
