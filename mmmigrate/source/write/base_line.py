"""What the new file's `_base_` says, and where it stands."""

from __future__ import annotations

import ast
from typing import Sequence

from mmmigrate.source.read.config import Config
from mmmigrate.source.read.effect import Effect
from mmmigrate.source.write.document import Entry, Group, Text
from mmmigrate.source.write.statements import Emitter, Statement

_IMPORTS = (ast.Import, ast.ImportFrom)


def _base_steps(emitter: Emitter) -> list[Effect]:
    return [
        effect
        for effect, statements in emitter.statements.items()
        if effect
        and statements
        and statements[0].effect is effect
        and effect.node is effect.source.base_statement
    ]


def restate_bases(emitter: Emitter, inline: bool, names: Sequence[str] | None) -> None:
    for effect in _base_steps(emitter):
        if inline:
            del emitter.statements[effect][0]
        elif names is not None:
            entries = [Entry("", Text(emitter.style.literal(name))) for name in names]
            emitter.statements[effect][0] = Statement(effect, "_base_ = ", Group("[", entries, "]"))


def base_before_imports(emitter: Emitter, config: Config) -> dict[Effect, str]:
    """mmengine takes a file for a lazy-import config if it meets an import before `_base_`.

    Returns the line to put ahead of a step.
    """
    nodes = [effect.node for effect in emitter.statements if effect and not effect.definition]
    own = next(iter(_base_steps(emitter)), None)
    if own:
        if not any(isinstance(node, _IMPORTS) and node.lineno < own.node.lineno for node in nodes):
            return {}
        line = emitter.statements[own].pop(0).text(emitter.style)
    elif any(isinstance(inner, (*_IMPORTS, ast.With)) for node in nodes for inner in ast.walk(node)):
        line = "_base_ = []"
    else:
        return {}
    first = next(effect for effect in config.effects if not _must_lead(effect.node))
    return {first: f"{line}  # Before any import, or mmengine expects a lazy-import config.\n"}


def _must_lead(node: ast.stmt) -> bool:
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_docstring or (isinstance(node, ast.ImportFrom) and node.module == "__future__")
