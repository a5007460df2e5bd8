"""What the variables hold after a statement that we cannot follow."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING, Any, Iterator

from mmmigrate.knowledge.settings import SETTINGS
from mmmigrate.source.read.examples import distinct, examples_of, examples_of_value
from mmmigrate.source.read.names import is_surely_bound, may_delete, names_bound
from mmmigrate.source.read.unfollowed import UnfollowedCode
from mmmigrate.source.read.values import Lazy, Unfollowed, reachable
from mmmigrate.source.tree import ANYTHING, Example

if TYPE_CHECKING:
    from mmmigrate.source.read.evaluate import Evaluator


def unknown_variables(code: UnfollowedCode, evaluator: Evaluator) -> dict[str, Unfollowed]:
    """Those that the statement may set, and the plain helpers that it may change in place."""
    names = [*code.binds, *_changed_helpers(code, evaluator.names)]
    return {name: _variable(name, code, evaluator) for name in names if name != "*"}


def _changed_helpers(code: UnfollowedCode, variables: dict[str, Any]) -> Iterator[str]:
    """A list of class names can be unknown. Settings and components stay known, to be migrated."""
    changed = set(map(id, code.changes))
    if not changed or code.reaches_every_variable or _names_a_type(code.node):
        return
    for name in sorted((code.names & variables.keys()) - SETTINGS):
        parts = reachable([variables[name]])
        is_plain = not any(
            isinstance(one, Lazy) or (isinstance(one, dict) and "type" in one) for one in parts
        )
        if is_plain and not changed.isdisjoint(map(id, parts)):
            yield name


def _names_a_type(code: ast.AST) -> bool:
    return any("type" in (getattr(node, "arg", ""), getattr(node, "value", "")) for node in ast.walk(code))


def _variable(name: str, code: UnfollowedCode, evaluator: Evaluator) -> Unfollowed:
    statement = code.node
    assert isinstance(statement, ast.stmt)
    variable = Unfollowed(
        name, statement, evaluator.origin(ast.copy_location(ast.Name(name, ast.Load()), statement))
    )
    had_value, old = name in evaluator.names, evaluator.names.get(name)
    is_replaced = is_surely_bound(name, [statement])
    if isinstance(old, Unfollowed) and name in code.names:
        variable.fingerprint = hash((variable.fingerprint, old.fingerprint))
    was_set = had_value and not (isinstance(old, Unfollowed) and old.may_be_unset)
    variable.may_be_unset = may_delete(name, statement) or not (was_set or is_replaced)
    before = examples_of_value(old) if had_value else ()
    variable.examples = distinct(
        [*(() if is_replaced else before), *_assigned(name, code, before, evaluator)]
    )
    if variable.may_be_container:
        variable.shares = [*code.shares, old]
    if any(getattr(definition, "name", None) == name for definition in code.definitions):
        variable.code = code.definitions
    return variable


def _assigned(
    name: str, code: UnfollowedCode, before: tuple[Example, ...], evaluator: Evaluator
) -> Iterator[Example]:
    """Examples of what the statement may make of a variable."""
    plain = set()
    for node in ast.walk(code.node):
        if isinstance(node, ast.Assign) and [getattr(one, "id", None) for one in node.targets] == [name]:
            plain.add(node.targets[0])
            yield from examples_of(node.value, evaluator.peek)
        elif isinstance(node, ast.AugAssign) and getattr(node.target, "id", None) == name:
            plain.add(node.target)
            yield from examples_of(ast.BinOp(node.target, node.op, node.value), evaluator.peek)
    if name not in code.binds:
        longer = (one.value * 2 or ["unknown"] * 2 for one in before if isinstance(one.value, list))
        yield from map(Example, longer)
    elif not plain or any(
        isinstance(node, ast.Name) and node not in plain and name in names_bound(node)
        for node in ast.walk(code.node)
    ):
        yield from ANYTHING
