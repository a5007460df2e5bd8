"""What a config's variables can hold besides plain data."""

from __future__ import annotations

import ast
from typing import Any, Iterable, Iterator, MutableMapping, Sequence

from mmmigrate.source.read.operations import CONSTANTS
from mmmigrate.source.tree import Opaque, Origin


class Imported(Opaque):
    """A module, or something in one, known only by its dotted name."""

    def __init__(self, dotted: str) -> None:
        super().__init__(ast.Name(dotted, ast.Load()), {})
        self.dotted = dotted


def imported(dotted: str) -> Any:
    return CONSTANTS.get(dotted) or Imported(dotted)


class Unfollowed(Opaque):
    """A variable that was set or changed by a statement that we cannot follow. Its node is its own name."""

    def __init__(self, name: str, statement: ast.stmt, origin: Origin) -> None:
        super().__init__(origin.node, {}, origin)
        self.name, self.statement = name, statement
        self.may_be_unset = False
        self.fingerprint = hash((name, ast.dump(statement)))

    def __repr__(self) -> str:
        return f"<{self.name}>"


class Function(Opaque):
    """A function that the config defines."""

    def __init__(
        self, definition: ast.FunctionDef | ast.Lambda, scope: MutableMapping[str, Any], defaults: list[Any]
    ) -> None:
        super().__init__(ast.Name(ast.dump(definition), ast.Load()), {})
        self.definition, self.scope, self.defaults = definition, scope, defaults
        self.code = [definition]
        self.shares = [*defaults, *scope.values()]


class Lazy(Opaque):
    """An iterator, or a view of a dict. It is followed only where its items are taken out."""

    def __init__(self, items: Iterable[Any], origin: Origin, shares: Sequence[Any]) -> None:
        super().__init__(origin.node, {}, origin)
        self.items, self.shares = items, shares
        self.is_named = False
        self.is_lost = False
        """Code that we cannot follow may have taken items from it."""

    @property
    def is_iterator(self) -> bool:
        return isinstance(self.items, Iterator)


def reachable(values: Iterable[Any], through_unknown: bool = True) -> list[Any]:
    """The containers and unknown values at or under `values`, each once."""
    found: dict[int, Any] = {}
    pending = list(values)
    while pending:
        value = pending.pop()
        if isinstance(value, (dict, list, tuple, Opaque)) and id(value) not in found:
            found[id(value)] = value
            if not isinstance(value, Opaque):
                pending += value.values() if isinstance(value, dict) else value
            elif through_unknown:
                pending += value.shares
    return list(found.values())


def can_change(value: Any) -> bool:
    """Whether code can change this value in place."""
    if not isinstance(value, Opaque):
        return isinstance(value, (dict, list))
    return not isinstance(value, (Imported, Function)) and value.may_be_container
