"""The record of what one statement of a config did."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Sequence

from mmmigrate.source.text import Source, names_read
from mmmigrate.source.tree import Origin

ABSENT: Any = object()


class Write(NamedTuple):
    """One `dict[key] = node`, with what it replaced."""

    key: Any
    node: ast.expr
    old: Any
    old_origin: Origin | None


@dataclass(eq=False)
class Effect:
    """A statement that runs once. The statements in the taken branch of an `if` are effects of their own."""

    source: Source
    node: ast.stmt
    block: Sequence[ast.stmt]
    binds: dict[str, Any] = field(default_factory=dict)
    mutates: list[Any] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)
    unknown_reads: set[str] = field(default_factory=set)
    """The variables that it hands to code that we cannot follow."""
    unknowns: set[int] = field(default_factory=set)
    """The fingerprints of that code."""
    is_followed: bool = True
    """False if only running it would tell all that it does."""
    untaken: Sequence[ast.stmt] | None = None
    """For an `if` whose test is known, the other branch."""

    @cached_property
    def reads(self) -> set[str]:
        if isinstance(self.node, ast.If) and self.untaken is not None:
            return names_read(self.node.test).union(*map(names_read, self.untaken))
        return names_read(self.node)

    @cached_property
    def definition(self) -> tuple[str, ast.expr] | None:
        """The two sides of a plain `name = expression`."""
        node = self.node
        if len(self.binds) > 1:  # `:=` or a call has set other variables too.
            return None
        if isinstance(node, ast.Assign) and len(node.targets) == 1 and isinstance(node.targets[0], ast.Name):
            return node.targets[0].id, node.value
        if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name) and node.value:
            return node.target.id, node.value
        return None

    @property
    def is_nested(self) -> bool:
        return self.block is not self.source.module.body
