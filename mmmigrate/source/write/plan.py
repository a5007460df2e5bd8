"""What becomes of each statement when a config's top-level variables must take new values."""

from __future__ import annotations

import ast
import itertools
from dataclasses import dataclass, field
from typing import Any, Collection, Iterator, Mapping, NamedTuple, Sequence, Tuple

from mmmigrate.source.read.config import Config
from mmmigrate.source.read.effect import Effect
from mmmigrate.source.read.values import Imported, Unfollowed
from mmmigrate.source.text import Source, last_line
from mmmigrate.source.tree import ConfigDict, Origin, clone, containers, same
from mmmigrate.source.write.dumping import undumpable
from mmmigrate.source.write.mutations import Assignment, peel

_MAX_COPIES = 8
_MAX_WRITES = 200

Variable = Tuple[Source, str]


class Definition(NamedTuple):
    name: str
    value: Any
    written: Origin | None = None
    is_new: bool = False


@dataclass
class EditPlan:
    effects: list[Effect]
    """In the order of the output: the steps of inlined bases stand where `_base_` stood."""
    definitions: dict[Effect, list[Definition]] = field(default_factory=dict)
    """What a step is replaced by. A step that is not here stays, as long as it still runs."""
    additions: dict[Effect | None, list[Definition]] = field(default_factory=dict)
    """New variables, after a step or at the end."""
    assignments: dict[Effect, list[Assignment]] = field(default_factory=dict)
    helpers: dict[ast.expr, list[str]] = field(default_factory=dict)
    """For a literal, the variables that stand for it or for a version of it."""
    folded: set[Effect] = field(default_factory=set)
    """Steps that changed a variable, whose definition now has that change in it."""
    leftovers: dict[str, Effect] = field(default_factory=dict)
    """Settings that must go, but stay as helpers while other code reads them."""
    changed: set[str] = field(default_factory=set)
    """The variables whose old value no longer counts."""
    undumpable: set[str] = field(default_factory=set)
    """Helpers that are no data, and are deleted at the end."""
    defaults: dict[Effect, list[Definition]] = field(default_factory=dict)
    """What to define ahead of a statement that sets a variable only on some runs."""


class Planner:
    """Afterwards, of the names in `settings` only those in `wanted` exist."""

    def __init__(self, config: Config, wanted: ConfigDict, settings: Collection[str], inline: bool) -> None:
        self._plan = EditPlan(list(_in_order(config, set())) if inline else config.effects)
        self._wanted, self._settings, self._inline = clone(wanted), settings, inline
        effects = self._plan.effects
        self._order = {effect: index for index, effect in enumerate(effects)}
        self._files = config.chain if inline else [config]
        self._variables = {file.source: file.variables for file in self._files}
        self._binders = {(effect.source, name): effect for effect in effects for name in effect.binds}
        self._last = {
            n: effect for effect in effects for n in effect.binds if n in self._variables[effect.source]
        }
        self._names = {*(name for _, name in self._binders), *wanted}
        self._pinned = {(effect.source, name) for effect in effects for name in effect.unknown_reads}
        self._read_by_code = {
            n for effect in effects if not (effect.definition or effect.mutates) for n in effect.reads
        } | {name for _, name in self._pinned}
        self._helpers = dict(self._helper_literals())
        self._versions = _versions(self._wanted, self._helpers)
        self._frozen: set[Variable] = set()

    def plan(self, anchors: Mapping[str, Sequence[str]], fold: bool) -> EditPlan:
        """With `fold`, no statement that changes a variable is kept."""
        plan, wanted = self._plan, self._wanted
        gone = [
            effect for name, effect in self._last.items() if name in self._settings and name not in wanted
        ]
        # 3.x gave some old names another meaning, so their statements have nothing to do with the new values.
        for name in anchors:
            if name in wanted and name in self._last and not self._homes(name, [self._last[name]]):
                gone.append(self._last.pop(name))
        self._settle_mutations(fold)
        places = {
            name: self._last.get(name) or self._anchor(name, anchors.get(name, ()), gone) for name in wanted
        }
        if not fold:
            self._retarget_writes(places)
        for effect in plan.effects:
            self._plan_step(effect)
        previous: Effect | None = None
        for name, place in places.items():
            previous = place or previous
            if name not in self._last:
                # A variable that each branch sets can be read after the `if`.
                is_shared = previous and previous.is_nested and previous in plan.leftovers.values()
                definition = Definition(name, wanted[name], wanted.origins.get(name), True)
                plan.additions.setdefault(None if is_shared else previous, []).append(definition)
        plan.undumpable = set(undumpable(self._files)).difference(wanted, self._settings)
        for file in self._files:
            self._plan_defaults(file)
        return plan

    def _plan_defaults(self, file: Config) -> None:
        """A variable that is now read or deleted after such a statement must exist on every run."""
        plan = self._plan
        for name, value in file.variables.items():
            if not (isinstance(value, Unfollowed) and value.may_be_unset):
                continue
            base = next((base.tree for base in file.bases if name in base.tree), ConfigDict())
            lost_base = self._inline and name in base and name in self._settings
            if lost_base or name in plan.leftovers or name in plan.undumpable:
                first = next(effect for effect in file.effects if name in effect.binds)
                plan.defaults.setdefault(first, []).append(
                    Definition(name, base.get(name), base.origins.get(name))
                )

    def _helper_literals(self) -> Iterator[tuple[ast.expr, str]]:
        for effect in self._plan.effects:
            if effect.definition:
                name, node = effect.definition
                literal = _literal_of(effect.binds.get(name))
                branches = (node.body, node.orelse) if isinstance(node, ast.IfExp) else ()
                if literal in (node, *branches) and name not in self._settings and name not in self._wanted:
                    yield literal, name

    def _is_changed(self, source: Source, name: str) -> bool:
        value = self._variables[source][name]
        if name in self._wanted:
            is_final = name in self._last and self._last[name].source is source
            return not (is_final and same(self._wanted[name], value))
        return name in self._settings or not all(
            same(new, value) for new in self._versions.get(_literal_of(value), ())
        )

    def _affected(self, mutating: list[Effect]) -> dict[Effect, set[Variable]]:
        """The variables that each of these statements changes."""
        holders: dict[int, set[Variable]] = {}
        for source in {effect.source for effect in mutating}:
            for name, value in self._variables[source].items():
                for container in containers(value):
                    holders.setdefault(id(container), set()).add((source, name))
        return {
            effect: {
                variable
                for container in effect.mutates
                for variable in holders.get(id(container), ())
                if variable not in self._binders
                or self._order[self._binders[variable]] <= self._order[effect]
            }
            for effect in mutating
        }

    def _settle_mutations(self, fold: bool) -> None:
        """Fold the statements that change a variable which has to change; freeze what the others change."""
        mutating = [effect for effect in self._plan.effects if effect.mutates]
        affected = self._affected(mutating)
        touched: set[Variable] = set().union(*affected.values())
        unsettled = {variable for variable in touched if fold or self._is_changed(*variable)}
        # A statement that reaches no variable of its file changes `_base_`, or a value that is thrown away.
        folded = {effect for effect in mutating if not affected[effect] and (self._inline or fold)}
        while more := [
            effect for effect in mutating if effect not in folded and affected[effect] & unsettled
        ]:
            folded.update(more)
            unsettled.update(*(affected[effect] for effect in more))
        self._plan.folded = folded
        self._plan.changed.update(name for _, name in unsettled)
        self._frozen = touched - unsettled

    def _retarget_writes(self, places: Mapping[str, Effect | None]) -> None:
        plan = self._plan
        # Each write is looked for in the whole tree, so a generated file with thousands keeps the last ones.
        for effect in sorted(plan.folded, key=self._order.__getitem__, reverse=True)[:_MAX_WRITES]:
            defined = [name for name, at in places.items() if at and self._order[at] < self._order[effect]]
            if assignments := peel(effect, self._wanted, defined, self._helpers):
                plan.assignments[effect] = assignments
                plan.folded.remove(effect)
        if plan.assignments:
            written = [one.value for assignments in plan.assignments.values() for one in assignments]
            self._versions = _versions([self._wanted, written], self._helpers)

    def _plan_step(self, effect: Effect) -> None:
        plan = self._plan
        results = {name: self._definitions(effect, name, value) for name, value in effect.binds.items()}
        differing = {
            name
            for name, new in results.items()
            if new is not None and not (new and same(new[0].value, effect.binds[name]))
        }
        plan.changed |= differing
        if effect in plan.folded or differing or (effect.definition and any(results.values())):
            # What else the statement bound is defined beside it, and goes again if nothing reads it.
            plan.definitions[effect] = [
                definition
                for name, new in results.items()
                for definition in ([Definition(name, effect.binds[name])] if new is None else new)
            ]

    def _definitions(self, effect: Effect, name: str, value: Any) -> list[Definition] | None:
        """What stands for one variable that `effect` binds. None if it stays as it is."""
        wanted, last = self._wanted, self._last.get(name)
        if isinstance(value, Imported) and not effect.definition:
            return None
        is_frozen = (effect.source, name) in self._frozen
        if name in wanted and last is effect:
            return None if is_frozen else [Definition(name, wanted[name], wanted.origins.get(name))]
        if name in self._settings and not (name in wanted and last and last.source is effect.source):
            is_container = isinstance(value, (dict, list, tuple))
            if name in wanted or (is_container and name not in self._read_by_code):
                return []
            self._plan.leftovers[name] = effect
            self._plan.changed.update([name] * is_container)
            return None
        return self._helper_definitions(effect, name, value)

    def _helper_definitions(self, effect: Effect, name: str, value: Any) -> list[Definition] | None:
        """A helper variable takes the new value of its uses, with a copy for each use that differs."""
        literal = _literal_of(value)
        if not effect.definition or self._helpers.get(literal) != name or literal in self._plan.helpers:
            return None
        self._plan.helpers[literal] = names = [name]
        versions = sorted(self._versions.get(literal, ()), key=lambda version: not same(version, value))
        if (effect.source, name) in self._pinned:  # Code that we cannot follow must see the old value.
            self._plan.changed.update(name for version in versions if not same(version, value))
            return None
        if (effect.source, name) in self._frozen or not versions:
            return None
        free = (copy for number in itertools.count(2) if (copy := f"{name}_{number}") not in self._names)
        names += itertools.islice(free, len(versions) - 1)
        self._names.update(names)
        written = Origin(effect.source, effect.definition[1])
        return [Definition(copy, version, written, copy != name) for copy, version in zip(names, versions)]

    def _anchor(self, name: str, neighbours: Sequence[str], gone: list[Effect]) -> Effect | None:
        """The statement that a new variable takes the place of, or follows."""
        homes, named = self._homes(name, gone), [self._last[old] for old in neighbours if old in self._last]
        return next((effect for effect in named if effect in homes), next(iter(homes or named), None))

    def _homes(self, name: str, effects: list[Effect]) -> list[Effect]:
        """Those of `steps` in which some of a wanted value was written."""
        origins = [self._wanted.origin_of(name)]
        for container in containers(self._wanted[name]):
            origins += [getattr(container, "origin", None), *getattr(container, "origins", {}).values()]
        return [
            effect
            for origin in filter(None, origins)
            for effect in effects
            if effect.source is origin.source
            and effect.node.lineno <= origin.node.lineno <= last_line(effect.node)
        ]


def _in_order(config: Config, seen: set[Config]) -> Iterator[Effect]:
    seen.add(config)
    statement = config.source.base_statement
    for effect in config.effects:
        yield effect
        if effect.node is statement:
            for base in config.bases:
                if base not in seen:
                    yield from _in_order(base, seen)


def _literal_of(value: Any) -> Any:
    origin = value.origin if isinstance(value, (dict, list, tuple)) else None  # type: ignore[union-attr]
    return origin and origin.node


def _versions(wanted: Any, helpers: Collection[ast.expr]) -> dict[ast.expr, list[Any]]:
    """The different values that each helper's literal has become."""
    versions: dict[ast.expr, list[Any]] = {}
    for value in containers(wanted) if helpers else ():
        origin = getattr(value, "origin", None)
        if origin and origin.node in helpers:
            known = versions.setdefault(origin.node, [])
            if len(known) < _MAX_COPIES and not any(same(value, other) for other in known):
                known.append(value)
    return versions
