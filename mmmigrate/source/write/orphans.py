"""Removes the helpers that were read before the migration and no longer are."""

from __future__ import annotations

import ast
from typing import Collection

from mmmigrate.source.read.effect import Effect
from mmmigrate.source.text import Source
from mmmigrate.source.write.plan import EditPlan
from mmmigrate.source.write.statements import Emitter, Statement


def drop_orphans(emitter: Emitter, plan: EditPlan, wanted: Collection[str]) -> None:
    were_read = _read_definitions(plan)
    # A function reads its variables when it is called, wherever it stands.
    functions = [
        effect for effect in plan.effects if isinstance(effect.node, (ast.FunctionDef, ast.ClassDef))
    ]
    live, always = set(wanted), {name for effect in functions for name in effect.reads}
    for at, statements in reversed(list(emitter.statements.items())):
        for statement in reversed(list(statements)):
            effect, binds = statement.effect, statement.binds
            may_go = (
                effect is None or effect in were_read or (effect.definition and binds & plan.leftovers.keys())
            )
            if may_go and binds and binds.isdisjoint(live) and binds.isdisjoint(always):
                statements.remove(statement)
                continue
            if effect is None or effect.definition:
                live -= set() if at and at.is_nested else binds  # The other branch may not set it.
            live |= statement.reads
    standing = {name for group in emitter.statements.values() for one in group for name in one.binds}
    standing &= emitter.interpreter.names.keys()
    for name in sorted(standing & plan.leftovers.keys()):
        emitter.statements[None].append(Statement(None, f"del {name}  # Only this file reads it."))
    if names := ", ".join(sorted(standing & plan.undumpable)):
        emitter.statements[None].append(
            Statement(None, f"del {names}  # cfg.dump() can write only plain data.")
        )


def _read_definitions(plan: EditPlan) -> set[Effect]:
    read: set[Effect] = set()
    binders: dict[tuple[Source, str], Effect] = {}
    for effect in plan.effects:
        read.update(binders[effect.source, name] for name in effect.reads if (effect.source, name) in binders)
        binders.update({(effect.source, name): effect for name in effect.binds})
    return {s for s in read if (s.definition or isinstance(s.node, ast.FunctionDef)) and not s.mutates}
