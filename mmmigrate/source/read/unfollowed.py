"""What code that we cannot follow may read, set and change. Every answer errs on the side of too much."""

from __future__ import annotations

import ast
from functools import cached_property
from typing import TYPE_CHECKING, Any, Iterator

from mmmigrate.source.fingerprint import fingerprint
from mmmigrate.source.read.effect import ABSENT
from mmmigrate.source.read.names import (
    COMPREHENSIONS,
    DEFINITIONS,
    local_names,
    names_bound,
    names_declared_global,
)
from mmmigrate.source.read.operations import MUTATING_METHODS, only_reads
from mmmigrate.source.read.values import Function, Imported, Lazy, can_change, reachable
from mmmigrate.source.tree import Opaque

if TYPE_CHECKING:
    from mmmigrate.source.read.evaluate import Evaluator

_REACH_EVERY_VARIABLE = frozenset({"exec", "eval", "globals", "locals", "vars"})
_SET_ENVIRONMENT = frozenset({"os.chdir", *(f"os.environ.{name}" for name in MUTATING_METHODS)})
_MUTATING = MUTATING_METHODS | {"add", "discard", "popitem", "merge", "__setitem__", "__delitem__"}


class UnfollowedCode:
    """An expression or statement, with the config's own functions that it can call."""

    def __init__(self, node: ast.expr | ast.stmt, evaluator: Evaluator) -> None:
        self.node, self._evaluator = node, evaluator
        self.inputs = dict(self._inputs(node, frozenset()))
        """The values of the variables that it reads, or of their entries, as in `model['type']`."""
        self._all_inputs = dict(self.inputs)
        self._functions: list[ast.AST] = []
        values = list(self.inputs.values())
        while new := [f for one in reachable(values) for f in _code_of(one) if f not in self._functions]:
            self._functions += dict.fromkeys(new)
            with evaluator.within({}):
                more = dict(pair for function in new for pair in self._inputs(function, frozenset()))
            self._all_inputs.update(more)
            values = list(more.values())

    def _inputs(self, node: ast.AST, local: frozenset[str]) -> Iterator[tuple[ast.expr, Any]]:
        is_read = isinstance(node, ast.expr) and _is_reference(node)
        read: Any = node.target if isinstance(node, ast.AugAssign) else node if is_read else None
        if read and local.isdisjoint(_names_in(read)) and (value := self._evaluator.peek(read)) is not ABSENT:
            yield read, value
            if is_read:
                return
        for child, names in _children(node):
            yield from self._inputs(child, local | names)

    @property
    def values(self) -> list[Any]:
        """All that it reads, also in the functions that it calls."""
        return list(self._all_inputs.values())

    @property
    def names(self) -> set[str]:
        return {name for node in self._all_inputs for name in _names_in(node)}

    @property
    def indirect_inputs(self) -> set[int]:
        others = [value for node, value in self._all_inputs.items() if node not in self.inputs]
        return {fingerprint(others, {})} if others else set()

    @property
    def fingerprint(self) -> int:
        return hash((fingerprint(self.node, self.inputs), *self.indirect_inputs))

    @property
    def shares(self) -> list[Any]:
        """The values that its results may be, or hold."""
        called = {node.func for node in self._nodes if isinstance(node, ast.Call)}
        return [value for node, value in self._all_inputs.items() if node not in called]

    @cached_property
    def _nodes(self) -> list[ast.AST]:
        return [node for code in (self.node, *self._functions) for node in ast.walk(code)]

    @property
    def definitions(self) -> list[ast.AST]:
        return [node for node in ast.walk(self.node) if isinstance(node, DEFINITIONS)]

    @cached_property
    def binds(self) -> list[str]:
        """The variables that it may set or delete."""
        declared = [name for code in (self.node, *self._functions) for name in names_declared_global(code)]
        return list(dict.fromkeys([*names_bound(self.node), *declared]))

    @cached_property
    def reaches_every_variable(self) -> bool:
        """Whether it uses `exec`, `globals()` or their kin."""
        for call in self._nodes:
            if isinstance(call, ast.Call) and (name := self._callee(call)) in _REACH_EVERY_VARIABLE:
                is_on_argument = name == "vars" and call.args
                if not is_on_argument and not (name == "eval" and self._is_from_outside(call)):
                    return True
        return False

    @property
    def changes_environment(self) -> bool:
        """Whether it sets an environment variable or the working folder."""
        targets = [self._all_inputs.get(target) for node in self._nodes for target in _targets(node)]
        names = [value.dotted for value in self.values if isinstance(value, Imported)]
        is_assigned = any(getattr(value, "dotted", "") == "os.environ" for value in targets)
        return is_assigned or not _SET_ENVIRONMENT.isdisjoint(names)

    def _is_from_outside(self, call: ast.Call) -> bool:
        """`eval(os.getenv('SIZE'))` is a way to parse a value."""
        return bool(call.args) and self._evaluator.peek(call.args[0]) is ABSENT

    def _callee(self, call: ast.Call) -> str:
        function = self._all_inputs.get(call.func)
        return function.dotted if isinstance(function, Imported) else ""

    @cached_property
    def changes(self) -> list[Any]:
        """The values that it may change in place."""
        if self.reaches_every_variable:
            return list(filter(can_change, reachable(self._evaluator.names.values())))
        found: list[Any] = [
            one for one in reachable(self.values) if isinstance(one, Lazy) and one.is_iterator
        ]
        for node in self._nodes:
            for target in _targets(node):
                value = self._all_inputs.get(target)
                is_exact = isinstance(value, (dict, list)) and _names_in(target).isdisjoint(self.binds)
                found += [value] if is_exact else reachable(self._behind(target, set()))
            if isinstance(node, ast.Call) and self._may_change_arguments(node):
                for argument in (*node.args, *(keyword.value for keyword in node.keywords)):
                    found += reachable(self._behind(argument, set()))
        return list(filter(can_change, found))

    def _may_change_arguments(self, call: ast.Call) -> bool:
        if isinstance(self._all_inputs.get(call.func), Function):
            return False  # Its own code tells.
        return not only_reads(self._callee(call), getattr(call.func, "attr", ""))

    def _behind(self, node: ast.AST, seen: set[str]) -> Iterator[Any]:
        """The inputs that an expression may give, or give parts of, also through local variables."""
        if node in self._all_inputs:
            yield self._all_inputs[node]
        else:
            for child in ast.iter_child_nodes(node):
                yield from self._behind(child, seen)
        for name in _names_in(node) - seen:
            seen.add(name)
            for source in self._sources.get(name, ()):
                yield from self._behind(source, seen)

    @cached_property
    def _sources(self) -> dict[str, list[ast.AST]]:
        """For each name that the code sets, the code that the values come from."""
        sources: dict[str, list[ast.AST]] = {}
        calls: list[ast.AST] = [node for node in self._nodes if isinstance(node, ast.Call)]
        for node in self._nodes:
            if isinstance(node, ast.arg):
                sources.setdefault(node.arg, []).extend(calls)
            for target, source in _flows(node):
                for name in names_bound(target):
                    sources.setdefault(name, []).append(source)
        return sources


def _names_in(code: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(code) if isinstance(node, ast.Name)}


def _code_of(value: Any) -> Any:
    return value.code if isinstance(value, Opaque) else ()


def _is_reference(node: ast.expr) -> bool:
    """Whether this reads a variable, an entry of one, or one of mmcv's `{{ }}` templates."""
    if isinstance(node, ast.Constant):
        return isinstance(node.value, str) and "{{" in node.value
    if isinstance(node, ast.Set):
        return isinstance(node.elts[0], ast.Set)
    if isinstance(getattr(node, "ctx", None), ast.Store):
        return False
    if isinstance(node, (ast.Subscript, ast.Attribute)):
        return isinstance(node.ctx, ast.Load) and _is_reference(node.value)
    return isinstance(node, ast.Name)


def _children(node: ast.AST) -> Iterator[tuple[ast.AST, set[str]]]:
    """Each child, with the names that are surely not the file's earlier variables in it."""
    inner: set[str] = set()
    outer: list[Any] = []
    if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)):
        inner, outer = local_names(node), [node.args]
    elif isinstance(node, COMPREHENSIONS):
        inner = {name for one in node.generators for name in names_bound(one.target)}
        first = node.generators[0]
        yield from ((child, set() if child is first.iter else inner) for child in ast.iter_child_nodes(first))
        yield from ((child, inner) for child in ast.iter_child_nodes(node) if child is not first)
        return
    elif isinstance(node, ast.For):
        inner, outer = set(names_bound(node.target)), [node.iter]
    elif isinstance(node, ast.With):
        inner, outer = {name for item in node.items for name in names_bound(item)}, node.items[:1]
    yield from ((child, set() if child in outer else inner) for child in ast.iter_child_nodes(node))


def _targets(node: ast.AST) -> list[ast.expr]:
    """What this very node changes in place."""
    if isinstance(node, (ast.Subscript, ast.Attribute)) and not isinstance(node.ctx, ast.Load):
        return [node.value]
    if isinstance(node, ast.Attribute) and node.attr in _MUTATING:
        return [node.value]
    return [node.target] if isinstance(node, ast.AugAssign) else []


def _flows(node: ast.AST) -> list[tuple[ast.AST, ast.AST]]:
    """Where this very node puts a value, and where it takes it from."""
    if isinstance(node, ast.Assign):
        return [(target, node.value) for target in node.targets]
    if isinstance(node, (ast.AnnAssign, ast.NamedExpr)) and node.value:
        return [(node.target, node.value)]
    if isinstance(node, (ast.For, ast.comprehension)):
        return [(node.target, node.iter)]
    if isinstance(node, ast.withitem) and node.optional_vars:
        return [(node.optional_vars, node.context_expr)]
    return []
