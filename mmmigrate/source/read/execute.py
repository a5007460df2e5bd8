"""The effect of statements and calls, found without running them."""

from __future__ import annotations

import ast
from typing import Any, Sequence

from mmmigrate.source.merge import update_deeply
from mmmigrate.source.read.budget import Budget, Unknown
from mmmigrate.source.read.effect import ABSENT, Effect, Write
from mmmigrate.source.read.evaluate import Evaluator, Function, Imported, Unfollowed, imported
from mmmigrate.source.read.operations import COMPUTING, MUTATING_METHODS, REARRANGING, call_method, operate
from mmmigrate.source.text import Source, names_read
from mmmigrate.source.tree import ConfigDict, List, Opaque, Tuple, adopt, tag, walk

_SPECIAL = ("len", "print")


class _Jump(Exception):
    def __init__(self, kind: type, value: Any = None) -> None:
        self.kind, self.value = kind, value


class Interpreter(Evaluator):
    def __init__(self, source: Source, budget: Budget, path: str | None = None) -> None:
        super().__init__(source, budget, path)
        self.effect: Effect | None = None
        """The statement being run. With none, an expression may not change anything."""
        self.in_function = False

    def run(self, block: Sequence[ast.stmt]) -> list[Effect]:
        return [effect for node in block for effect in self.run_statement(node, block)]

    def run_statement(self, node: ast.stmt, block: Sequence[ast.stmt] = ()) -> list[Effect]:
        effect = self.effect = Effect(self.source, node, block)
        self.unknown_reads = effect.unknown_reads
        taken: Sequence[ast.stmt] = ()
        try:
            with self.refusing(node):
                if isinstance(node, ast.If):
                    branches = node.body, node.orelse
                    taken, effect.untaken = branches if self.known(node.test) else branches[::-1]
                else:
                    self._execute(node)
        except (Unknown, _Jump):
            self._give_up(effect)
        finally:
            self.effect, self.unknown_reads = None, set()
        return [effect, *self.run(taken)]

    def _give_up(self, effect: Effect) -> None:
        effect.is_followed = False
        effect.unknown_reads |= self.reached_through(effect.reads)
        for node in ast.walk(effect.node):
            for name in self._names_set_by(node):
                self.any_name_may_exist |= name == "*"
                marker = ast.copy_location(ast.Name(name, ast.Load()), effect.node)
                effect.binds[name] = self.names[name] = Unfollowed(marker, {}, self.origin(marker))

    def _names_set_by(self, node: ast.AST) -> list[str]:
        if isinstance(node, ast.Name):
            if isinstance(node.ctx, ast.Store):
                return [node.id]
            value = self.names.get(node.id)
            return value.globals if isinstance(value, Function) else []
        if isinstance(node, (ast.ClassDef, ast.FunctionDef)):
            return [node.name]
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            return [alias.asname or alias.name.partition(".")[0] for alias in node.names]
        if isinstance(node, ast.Attribute) and node.attr in MUTATING_METHODS:
            # A list of class names that is filled from a file. A pipeline stays known, to be migrated.
            name = getattr(node.value, "id", "")
            value = self.names.get(name)
            return [name] if isinstance(value, list) and not walk(value) else []
        return []

    def bind(self, name: str, value: Any) -> None:
        if self.in_function:
            self.scope[name] = value
        elif self.effect:
            self.effect.binds[name] = self.names[name] = value

    def _mutate(self, container: Any) -> Effect:
        if self.effect is None or isinstance(container, Opaque):
            raise Unknown
        self.effect.mutates.append(container)
        return self.effect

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
            self.bind(node.name, Function(node, self))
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
        values = iter(self.iterate(node.iter) if isinstance(node, ast.For) else ())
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
                self.budget.visit(value, known=True)
            self._write(container, key, self.opaque(node) if isinstance(value, Opaque) else value, node)
        else:
            names: dict[str, Any] = {}
            self.unpack(target, value, names)
            for name, item in names.items():
                self.bind(name, item)

    def _write(self, container: Any, key: Any, value: Any, node: ast.expr) -> None:
        effect = self._mutate(container)
        origin = self.origin(node)
        if isinstance(container, ConfigDict):
            origin.under = container.origins.get(key)
            effect.writes.append(Write(key, node, container.get(key, ABSENT), origin.under))
            container.origins[key] = origin
        container[key] = tag(value, origin)

    def _augment(self, node: ast.AugAssign) -> None:
        old, change = self.known(node.target), self.known(node.value)
        if isinstance(old, list) and isinstance(node.op, ast.Add):
            self._mutate(old)
            call_method(old, "extend", [change], {}, self.budget)
        elif isinstance(old, (list, dict)):
            raise Unknown
        else:
            self._assign(node.target, adopt(operate(type(node.op), old, change, self.budget)), node.target)

    def _delete(self, target: ast.expr) -> None:
        if isinstance(target, ast.Name):
            del (self.scope if self.in_function else self.names)[target.id]
        else:
            container, key = self._slot(target)
            self._mutate(container)
            del container[key]

    def _Call(self, node: ast.Call) -> Any:
        if isinstance(node.func, ast.Attribute):
            owner = self.value(node.func.value)
            if not isinstance(owner, Opaque):
                return self._call_method(owner, node.func, node)
        function = self.value(node.func)
        name = function.dotted if isinstance(function, Imported) else None
        if name == "dict":
            return self._table(node, node.args)
        if not (
            isinstance(function, Function) or name in COMPUTING or name in REARRANGING or name in _SPECIAL
        ):
            raise Unknown
        arguments, keywords = self.items(node.args), self._table(node, [])
        if isinstance(function, Function):
            return self._call_function(function, arguments, keywords, node)
        if name == "print":
            return None
        if any(isinstance(argument, Opaque) for argument in arguments):
            raise Unknown
        if name == "len":
            return len(*arguments)
        has_range = any(isinstance(argument, range) for argument in arguments)
        self.budget.visit([arguments, keywords], known=name in COMPUTING or has_range)
        if name in COMPUTING:
            result = COMPUTING[name](*arguments, **keywords)
            return self.made(result, node) if type(result) in (list, tuple) else result
        return self.made(REARRANGING[name or ""](*arguments, **keywords), node, *arguments[:1])

    def _table(self, node: ast.Call, positional: list[ast.expr]) -> ConfigDict:
        cfg = ConfigDict()
        cfg.origin = self.origin(node)
        for argument in positional:
            self.spread(cfg, self.known(argument))
        given: set[Any] = set()
        for keyword in node.keywords:
            entries = {keyword.arg: None} if keyword.arg else self.known(keyword.value)
            if not given.isdisjoint(entries):
                raise TypeError(f"the keyword {min(given & set(entries))!r} is given twice")
            given.update(entries)
            if keyword.arg:
                self.put(cfg, keyword.arg, keyword.value)
            else:
                self.spread(cfg, entries)
        return cfg

    def _call_method(self, owner: Any, method: ast.Attribute, node: ast.Call) -> Any:
        if isinstance(owner, ConfigDict) and method.attr in ("update", "merge"):
            changes = self._table(node, node.args)
            effect = self._mutate(owner)
            if self.imports_are_types or "_base_" in names_read(method):
                self.budget.visit(changes)
                update_deeply(owner, changes)  # These are mmengine's ConfigDicts.
                return None
            for key, value in changes.items():
                origin = changes.origins.get(key)
                self._write(owner, key, value, origin.node if origin else node)
            effect.mutates.append(owner)
            return None
        arguments, keywords = self.items(node.args), self._table(node, [])
        is_stored = method.attr in ("append", "insert", "setdefault")
        if any(isinstance(argument, Opaque) for argument in arguments[: -1 if is_stored else None]):
            raise Unknown
        if method.attr in MUTATING_METHODS:
            self._mutate(owner)
        result = call_method(owner, method.attr, arguments, keywords, self.budget)
        if method.attr == "copy":
            return self.made(result, node, owner)
        return self.made(result, node) if type(result) in (list, tuple) else result

    def _call_function(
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
        was_in_function, self.in_function = self.in_function, True
        result = None
        try:
            with self.within({**function.scope, **scope}):
                if isinstance(definition, ast.Lambda):
                    result = self.value(definition.body)
                else:
                    self._execute_all(definition.body)
        except _Jump as jump:
            result = jump.value
        finally:
            self.in_function = was_in_function
        if isinstance(result, Opaque):
            raise Unknown
        origin = result.origin if isinstance(result, (ConfigDict, List, Tuple)) else None
        if origin and definition.lineno <= origin.node.lineno <= (definition.end_lineno or 0):
            return self.made(result, node, result)
        return result
