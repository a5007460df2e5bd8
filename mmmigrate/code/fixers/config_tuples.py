"""`a, b = x, y` becomes two statements where it touches a config, so that each can be followed."""

from __future__ import annotations

import ast

from mmmigrate.code.config_edits.trace import trace
from mmmigrate.code.script import SPELLS_OUT, Script, fixer
from mmmigrate.source.text import names_read


@fixer(since="3.0", stage=SPELLS_OUT)
def fix(script: Script) -> None:
    for statement, uses in {step.statement: step.uses for step in trace(script)}.items():
        if not isinstance(statement, ast.Assign) or len(statement.targets) > 1:
            continue
        targets, values = (getattr(side, "elts", ()) for side in (statement.targets[0], statement.value))
        if len(targets) != len(values) or uses.keys().isdisjoint((*targets, *values)):
            continue
        edits_config = not uses.keys().isdisjoint(targets)
        bound = {getattr(target, "id", "") for target in targets}
        later = [node for value in values[1:] for node in ast.walk(value)]
        # The values are computed before anything is assigned, so none may read what an earlier line sets.
        may_differ = any(names_read(value) & bound for value in values[1:]) or (
            edits_config and any(node in uses or node in script.flow.callees for node in later)
        )
        if not may_differ and not any(isinstance(one, ast.Starred) for one in (*targets, *values)):
            texts = ([script.text_of(one) for one in side] for side in (targets, values))
            lines = [f"{old} = ({new})" if "\n" in new else f"{old} = {new}" for old, new in zip(*texts)]
            script.replace_statement(statement, lines)
