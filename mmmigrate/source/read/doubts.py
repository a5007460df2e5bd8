"""Which values are only our best guess, because code that we cannot follow may have changed them.

A pipeline that such code appends to stays known, so that it is migrated. The doubt about it spreads to
whatever is computed from it, and becomes a finding if it reaches a setting.
"""

from __future__ import annotations

from typing import Any, Iterable, Mapping

from mmmigrate.source.read.effect import Effect
from mmmigrate.source.read.values import can_change, reachable
from mmmigrate.source.tree import Opaque


class Doubts:
    """A doubt is the statement that causes it."""

    def __init__(self) -> None:
        self._values: dict[int, tuple[Any, set[Effect]]] = {}
        self._names: dict[str, set[Effect]] = {}
        self._aliases: dict[int, list[Opaque]] = {}
        self._handled: dict[Effect, list[Any]] = {}

    def __bool__(self) -> bool:
        return bool(self._values or self._names)

    def about(self, variables: Mapping[str, Any]) -> set[Effect]:
        found: set[Effect] = set().union(*(self._names.get(name, ()) for name in variables))
        for value in reachable(variables.values(), through_unknown=False) if self._values else ():
            found.update(self._values.get(id(value), (None, ()))[1])
        return found

    def set_for_name(self, name: str, causes: set[Effect]) -> None:
        if causes:
            self._names[name] = causes
        else:
            self._names.pop(name, None)

    def add(self, values: Iterable[Any], causes: set[Effect]) -> None:
        for value in values:
            for one in (value, *self._aliases.get(id(value), ())):
                self._values.setdefault(id(one), (one, set()))[1].update(causes)

    def note_alias(self, unknown: Opaque) -> None:
        """`a if flag else b` may be `a` itself, and then changes with it."""
        for value in filter(can_change, reachable(unknown.shares)):
            self._aliases.setdefault(id(value), []).append(unknown)

    def note_change(self, value: Any, effect: Effect) -> None:
        """A change that we do follow may reach unknown values too."""
        self.add(self._aliases.get(id(value), ()), {effect})

    def note_handled(self, effect: Effect, values: list[Any]) -> None:
        """These may now be stored in whatever `effect` changed."""
        self._handled.setdefault(effect, []).extend(values)

    def handled_by(self, causes: Iterable[Effect]) -> list[Any]:
        values = (value for effect in causes for value in self._handled.get(effect, ()))
        return list(filter(can_change, reachable(values)))
