"""The effect of statements, found without running them."""

from __future__ import annotations

import ast
from collections import ChainMap
from typing import Any, Sequence

from mmmigrate.source.read.budget import Budget, CannotFollow, Unknown
from mmmigrate.source.read.calls import CallEvaluator
from mmmigrate.source.read.effect import ABSENT, Effect
from mmmigrate.source.read.evaluate import FAILURES
from mmmigrate.source.read.operations import call_method, operate
from mmmigrate.source.read.unfollowed import UnfollowedCode
from mmmigrate.source.read.unknown_variables import unknown_variables
from mmmigrate.source.read.values import Function, Imported, Lazy, imported
from mmmigrate.source.text import Source
from mmmigrate.source.tree import ConfigDict, List, Opaque, Tuple, adopt


class _Jump(Exception):
    def __init__(self, kind: type, value: Any = None) -> None:
        self.kind, self.value = kind, value


class Interpreter(CallEvaluator):
    def __init__(self, source: Source, budget: Budget, path: str | None = None) -> None:
        super().__init__(source, budget, path)
        self._locals: dict[str, Any] | None = None
        """Those of the function being run."""
        self._replaced: dict[str, Any] = {}
        """What the variables held before the statement set them."""

    def run(self, block: Sequence[ast.stmt]) -> list[Effect]:
        return [effect for node in block for effect in self.run_statement(node, block)]

    def run_statement(self, node: ast.stmt, block: Sequence[ast.stmt] = ()) -> list[Effect]:
        effect = self.effect = Effect(self.source, node, block)
        self.originals, self._replaced = {}, {}
        taken: Sequence[ast.stmt] = ()
        try:
            with self.refusing(node):
                inherited = self._doubts_about(node)
                self.is_guessing = bool(inherited)
                try:
                    taken = self._follow(effect)
                except (Unknown, CannotFollow, _Jump):
                    self._leave_unfollowed(effect)
                except FAILURES:
                    if not self.is_guessing:
                        raise
                    self._leave_unfollowed(effect)
                self._spread_doubts(effect, inherited)
        finally:
            self.effect, self.is_guessing = None, False
        return [effect, *self.run(taken)]

    def _follow(self, effect: Effect) -> Sequence[ast.stmt]:
        """Returns the branch that is taken, if the statement is an `if`."""
        node = effect.node
        if self.is_guessing and isinstance(node, (ast.If, ast.For, ast.While)):
            raise CannotFollow  # The true values may take another way through it.
        if not isinstance(node, ast.If):
            self._execute(node)
            return ()
        taken, effect.untaken = (
            (node.body, node.orelse) if self.known(node.test) else (node.orelse, node.body)
        )
        return taken

    def _leave_unfollowed(self, effect: Effect) -> None:
        started = self._undo(effect)
        effect.is_followed = False
        code = UnfollowedCode(effect.node, self)
        self.budget.visit(code.values)
        self.hand_over(code, effect)
        for iterator in started:
            iterator.is_lost = True
        self.any_name_may_exist |= "*" in code.binds
        for name, value in unknown_variables(code, self).items():
            effect.unknown_reads.update({name} & self.names.keys())
            effect.binds[name] = self.names[name] = value
            self.doubts.note_alias(value)

    def _undo(self, effect: Effect) -> list[Lazy]:
        """Take back the part of a statement that was followed. Returns the iterators, which cannot be."""
        for container, copy in self.originals.values():
            container.clear()
            if isinstance(container, ConfigDict):
                container.origins.clear()
                container.update(copy)
            else:
                container.extend(copy)
        for name, value in self._replaced.items():
            self.names[name] = value
            if value is ABSENT:
                del self.names[name]
        started = [value for value in effect.mutates if isinstance(value, Lazy)]
        for record in (effect.binds, effect.mutates, effect.writes, effect.unknowns):
            record.clear()
        return started

    def _doubts_about(self, node: ast.stmt) -> set[Effect]:
        """About the variables that a statement reads."""
        if not self.doubts:
            return set()
        names = UnfollowedCode(node, self).names
        self.budget.spend(len(names))
        return self.doubts.about({name: self.names.get(name, self.base) for name in names})

    def _spread_doubts(self, effect: Effect, inherited: set[Effect]) -> None:
        for container in effect.mutates:
            self.doubts.note_change(container, effect)
        if not self.doubts:
            return
        if inherited and (changed := [*effect.mutates, *UnfollowedCode(effect.node, self).changes]):
            self.doubts.add([*changed, *self.doubts.handled_by(inherited)], inherited)
        # Where a part of a statement changes a value in an unknown way, the rest may have read it.
        own = self._doubts_about(effect.node) & {effect} if effect.is_followed and effect.unknowns else set()
        self.doubts.add(effect.mutates if own else (), own)
        for name in effect.binds:
            self.doubts.set_for_name(name, inherited | own)

    def bind(self, name: str, value: Any) -> None:
        if isinstance(value, Lazy):
            value.is_named = True
        if self._locals is not None:
            self._locals[name] = value
        elif self.effect:
            self._replaced.setdefault(name, self.names.get(name, ABSENT))
            self.effect.binds[name] = self.names[name] = value

    def _execute(self, node: ast.stmt) -> None:
        self.budget.spend(2)
        if isinstance(node, ast.Assign):
            value = self.value(node.value)
            for target in node.targets:
                self._assign(target, value, node.value)
        elif isinstance(node, ast.AnnAssign):
            if node.value:
                self._assign(node.target, self.value(node.value), node.value)
        elif isinstance(node, ast.AugAssign):
            self._augment(node)
        elif isinstance(node, ast.Expr):
            self.known(node.value)
        elif isinstance(node, ast.Assert):
            test = self.value(node.test)
            if not isinstance(test, Opaque) and not test:
                raise AssertionError("its test is false")
        elif isinstance(node, ast.Delete):
            for target in node.targets:
                self._delete(target)
        elif isinstance(node, ast.If):
            self._execute_all(node.body if self.known(node.test) else node.orelse)
        elif isinstance(node, (ast.For, ast.While)) and not node.orelse:
            self._loop(node)
        elif isinstance(node, ast.FunctionDef) and not node.decorator_list:
            self.bind(node.name, self._Lambda(node))
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            self._import(node)
        elif isinstance(node, ast.Return):
            raise _Jump(ast.Return, self.value(node.value) if node.value else None)
        elif isinstance(node, (ast.Break, ast.Continue)):
            raise _Jump(type(node))
        elif not isinstance(node, ast.Pass):
            raise Unknown

    def _execute_all(self, block: Sequence[ast.stmt]) -> None:
        for node in block:
            self._execute(node)

    def _loop(self, node: ast.For | ast.While) -> None:
        values = self.stream(self.value(node.iter) if isinstance(node, ast.For) else ())
        while True:
            if isinstance(node, ast.For):
                value = next(values, ABSENT)
                if value is ABSENT:
                    return
                self._assign(node.target, value, node.iter)
            elif not self.known(node.test):
                return
            try:
                self._execute_all(node.body)
            except _Jump as jump:
                if jump.kind is ast.Break:
                    return
                if jump.kind is ast.Return:
                    raise

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if alias.name == "*":
                self.any_name_may_exist = True
            elif isinstance(node, ast.ImportFrom):
                self.bind(alias.asname or alias.name, imported(f"{node.module}.{alias.name}"))
            else:
                top = alias.name.partition(".")[0]
                self.bind(alias.asname or top, Imported(alias.name if alias.asname else top))

    def _slot(self, target: ast.expr) -> tuple[Any, Any]:
        if isinstance(target, ast.Subscript):
            return self.known(target.value), self.key(target.slice)
        if isinstance(target, ast.Attribute) and isinstance(owner := self.known(target.value), ConfigDict):
            return owner, target.attr
        raise Unknown

    def _assign(self, target: ast.expr, value: Any, node: ast.expr) -> None:
        if isinstance(target, (ast.Subscript, ast.Attribute)):
            container, key = self._slot(target)
            if isinstance(key, slice):
                value = List(self.stream(value))
            elif isinstance(value, Opaque) and not (type(value) is Opaque and value.node is node):
                value = self.opaque(node)
            self.write(container, key, value, node)
        else:
            names: dict[str, Any] = {}
            self.unpack(target, value, names)
            for name, item in names.items():
                self.bind(name, item)

    def _augment(self, node: ast.AugAssign) -> None:
        if any(isinstance(inner, ast.Call) for inner in ast.walk(node.target)):
            raise Unknown  # We evaluate the target twice, and Python once.
        old = self.known(node.target)
        if isinstance(old, list) and isinstance(node.op, ast.Add):
            items = self.iterate(node.value)
            self.mutate(old)
            call_method(old, "extend", [items], {}, self.budget)
        elif isinstance(old, (list, dict)):
            raise Unknown
        else:
            change = self.known(node.value)
            self._assign(node.target, adopt(operate(type(node.op), old, change, self.budget)), node.target)

    def _delete(self, target: ast.expr) -> None:
        if not isinstance(target, ast.Name):
            container, key = self._slot(target)
            self.mutate(container)
            del container[key]
        elif self._locals is not None:
            del self._locals[target.id]
        elif target.id in self.names or not self.any_name_may_exist:
            self._replaced.setdefault(target.id, self.names.pop(target.id))

    def call_function(
        self, function: Function, arguments: list[Any], keywords: ConfigDict, node: ast.Call
    ) -> Any:
        definition = function.definition
        signature = definition.args
        if signature.vararg or signature.kwonlyargs or signature.posonlyargs:
            raise Unknown
        names = [argument.arg for argument in signature.args]
        scope = dict(zip(names, arguments))
        scope.update({name: keywords.pop(name) for name in names[len(arguments) :] if name in keywords})
        for name, default in zip(reversed(names), reversed(function.defaults)):
            scope.setdefault(name, default)
        if len(arguments) > len(names) or len(scope) < len(names) or (keywords and not signature.kwarg):
            raise TypeError("the arguments do not fit the function")
        if signature.kwarg:
            scope[signature.kwarg.arg] = keywords
        outer, self._locals = self._locals, scope
        result = None
        try:
            with self.within(ChainMap(scope, function.scope)):
                if isinstance(definition, ast.Lambda):
                    result = self.value(definition.body)
                else:
                    self._execute_all(definition.body)
        except _Jump as jump:
            result = jump.value
        finally:
            self._locals = outer
        if isinstance(result, Opaque) and not isinstance(result, Function):
            raise Unknown
        origin = result.origin if isinstance(result, (ConfigDict, List, Tuple)) else None
        if origin and definition.lineno <= origin.node.lineno <= (definition.end_lineno or 0):
            return self.made(result, node, result)
        return result
