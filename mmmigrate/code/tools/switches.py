"""An `if` that a project added to training code, and which way it goes for a config."""

from __future__ import annotations

import ast
from collections import Counter
from typing import Any, Mapping, NamedTuple, Sequence

from mmmigrate.config.keys import usual_config
from mmmigrate.knowledge.scripts import SET_BY_TOOLS
from mmmigrate.knowledge.training import WITH_WHOLE_CONFIG
from mmmigrate.python.module import index_of
from mmmigrate.source.read.budget import Unknown
from mmmigrate.source.read.effect import ABSENT
from mmmigrate.source.tree import ConfigDict, Opaque


class Switch(NamedTuple):
    """The usual config, run with no flags, takes the branch `usual`."""

    node: ast.If
    is_on: bool
    tests: Tests

    @property
    def usual(self) -> list[ast.stmt]:
        return self.node.body if self.is_on else self.node.orelse

    def turned_by(self, tree: ConfigDict) -> str | None:
        """The setting by which a config may take the other branch."""
        reading = _Reading(self.tests, tree)
        if reading.truth(self.node.test) == self.is_on:
            return None
        return next((key for key in reversed(reading.keys) if key in tree), "model")


class Tests:
    """Of the function or tool `name`, whose `flags` have these defaults."""

    def __init__(self, name: str, body: Sequence[ast.AST], flags: Mapping[str, object]) -> None:
        nodes = [one for node in body for one in ast.walk(node)]
        stores = Counter(one.arg for one in nodes if isinstance(one, ast.arg))
        stores.update(one.id for one in nodes if isinstance(one, ast.Name) and type(one.ctx) is not ast.Load)
        self.flags, self.has_config = flags, name in WITH_WHOLE_CONFIG
        self.variables = {
            target.id: one.value
            for one in nodes
            if isinstance(one, ast.Assign)
            for target in one.targets
            if isinstance(target, ast.Name) and stores[target.id] == 1
        }

    def switch(self, node: ast.AST) -> Switch | None:
        if not isinstance(node, ast.If):
            return None
        is_on = _Reading(self, usual_config().tree).truth(node.test)
        return None if is_on is None else Switch(node, is_on, self)

    def is_known(self, node: ast.expr) -> bool:
        """Whether an expression only looks at settings and flags."""
        return _Reading(self, usual_config().tree).truth(node) is not None


class _Reading:
    def __init__(self, tests: Tests, tree: ConfigDict) -> None:
        self._variables, self._flags, self._tree = dict(tests.variables), tests.flags, tree
        self._holders = {"args": tests.flags, **({"cfg": tree} if tests.has_config else {})}
        self.keys: list[str] = []

    def truth(self, node: ast.AST) -> bool | None:
        """None if only running tells."""
        if isinstance(node, ast.BoolOp):
            decides, truths = isinstance(node.op, ast.Or), []
            for one in node.values:
                truths.append(self.truth(one))
                if truths[-1] == decides:
                    return decides
                if truths[-1] is None and any(isinstance(part, ast.Call) for part in ast.walk(one)):
                    break  # It may do something.
            return None if None in truths else not decides
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            inner = self.truth(node.operand)
            return None if inner is None else not inner
        try:
            return bool(self._value(node))
        except Unknown:
            return None

    def _value(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Constant):
            return node.value
        if isinstance(node, ast.Dict) and not node.keys:
            return {}
        if isinstance(node, ast.Name) and node.id in self._holders:
            return self._holders[node.id]
        if isinstance(node, ast.Name) and node.id in self._variables:
            expression = self._variables.pop(node.id)  # It may name itself.
            try:
                return self._value(expression)
            finally:
                self._variables[node.id] = expression
        if isinstance(node, (ast.Attribute, ast.Subscript)):
            key = node.attr if isinstance(node, ast.Attribute) else self._value(index_of(node))
            return self._known(self._entry(self._value(node.value), key))
        if isinstance(node, ast.Call) and not node.keywords:
            return self._called(node.func, [self._value(one) for one in node.args])
        if isinstance(node, ast.Compare) and len(node.ops) == 1:
            return self._compared(node.ops[0], self._value(node.left), self._value(node.comparators[0]))
        raise Unknown

    def _called(self, function: ast.expr, values: list[Any]) -> Any:
        if getattr(function, "id", None) == "hasattr" and len(values) == 2:
            return self._entry(*values) is not ABSENT
        if isinstance(function, ast.Attribute) and function.attr == "get" and values:
            values = [self._value(function.value), *values, None][:3]
        elif getattr(function, "id", None) != "getattr" or len(values) != 3:
            raise Unknown
        found = self._entry(*values[:2])
        return values[2] if found is ABSENT else found

    def _compared(self, operator: ast.cmpop, left: Any, right: Any) -> bool:
        if isinstance(operator, (ast.In, ast.NotIn)):
            return (self._entry(right, left) is not ABSENT) == isinstance(operator, ast.In)
        if isinstance(operator, (ast.Is, ast.IsNot)) and (right is None or isinstance(right, bool)):
            return (left is right) == isinstance(operator, ast.Is)
        if isinstance(operator, (ast.Eq, ast.NotEq)) and not isinstance(left, (dict, list, tuple)):
            return bool(left == right) == isinstance(operator, ast.Eq)
        raise Unknown

    def _entry(self, holder: Any, key: Any) -> Any:
        if not (isinstance(holder, Mapping) and isinstance(key, str)):
            raise Unknown
        if holder is self._tree:
            self.keys.append(key)
        found = holder.get(key, ABSENT)
        if isinstance(found, Opaque) or (holder is self._tree and key in SET_BY_TOOLS):
            raise Unknown
        return self._known(found) if holder is self._flags else found

    @staticmethod
    def _known(value: Any) -> Any:
        if value is ABSENT:
            raise Unknown
        return value
