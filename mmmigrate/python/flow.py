"""Where a value can go in one module: through variables, containers, and the module's own functions."""

from __future__ import annotations

import ast
from typing import Collection, Iterator, NamedTuple, Tuple, Union

from mmmigrate.python.module import index_of
from mmmigrate.python.scopes import FUNCTIONS, Scopes

Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]
_Keys = Tuple[object, ...]
ANY = None
_DEEPEST = 2
"""How many containers deep a value is followed."""


class Holder(NamedTuple):
    """An expression that may give the value, or a container of it."""

    node: ast.AST
    keys: _Keys = ()
    """Where the value lies in it. None stands for any index or key."""


class Flow:
    def __init__(self, scopes: Scopes) -> None:
        self._scopes = scopes
        self._attributes = [node for node in scopes.parents if isinstance(node, ast.Attribute)]
        self._methods: dict[str, list[Function]] = {}
        for node, parent in scopes.parents.items():
            if isinstance(node, FUNCTIONS) and isinstance(parent, ast.ClassDef):
                self._methods.setdefault(node.name, []).append(node)
        calls = (node for node in scopes.parents if isinstance(node, ast.Call))
        self.callees = {call: function for call in calls if (function := self._callee(call.func))}
        """The function of this module that each call runs, where that is certain."""

    def _definition(self, node: ast.expr) -> ast.AST | None:
        bindings = self._scopes.bindings.get(self._scopes.variable(node), ())
        return bindings[0] if isinstance(node, ast.Name) and len(bindings) == 1 else None

    def _callee(self, node: ast.expr) -> Function | None:
        if isinstance(node, ast.Attribute):
            made = self._scopes.only_value(node.value) or node.value
            owner = self._definition(made.func if isinstance(made, ast.Call) else made)
            is_ours = isinstance(owner, ast.ClassDef) or getattr(node.value, "id", "") in ("self", "cls")
            methods = self._methods.get(node.attr, ())
            return methods[0] if is_ours and len(methods) == 1 else None
        definition = self._definition(node)
        if isinstance(definition, ast.ClassDef):
            return next((one for one in self._methods.get("__init__", ()) if one in definition.body), None)
        return definition if isinstance(definition, FUNCTIONS) else None

    def arguments(self, call: ast.Call) -> dict[ast.arg, ast.expr]:
        """What a call in `callees` gives each parameter, as far as no `*` hides that."""
        function = self.callees[call]
        positional, named = [*function.args.posonlyargs, *function.args.args], function.args.kwonlyargs
        pairs = [*zip(positional[::-1], function.args.defaults[::-1]), *zip(named, function.args.kw_defaults)]
        is_spread = any(isinstance(one, ast.Starred) for one in call.args)
        is_hidden = is_spread or any(one.arg is None for one in call.keywords)
        given = {parameter: value for parameter, value in pairs if value and not is_hidden}
        is_static = any(getattr(one, "id", "") == "staticmethod" for one in function.decorator_list)
        has_self = isinstance(self._scopes.parents[function], ast.ClassDef) and not is_static
        given.update(() if is_spread else zip(positional[has_self:], call.args))
        by_name = {one.arg: one for one in (*positional, *named)}
        given.update({by_name[one.arg]: one.value for one in call.keywords if one.arg in by_name})
        return given

    def ends(self, start: ast.AST, through: Collection[str] = (), keys: _Keys = ()) -> list[Holder]:
        """The places that use the value of `start`, or pass it to where it cannot be followed.

        `through` are its methods that return it. With `keys`, `start` is a container of the value.
        """
        pending, ends = [Holder(start, keys)], []
        seen = set(pending)
        for holder in pending:  # It grows.
            following = self._next(*holder, through) if len(holder.keys) <= _DEEPEST else None
            ends += [holder] * (following is None)
            pending += [one for one in dict.fromkeys(following or ()) if one not in seen]
            seen.update(following or ())
        return ends

    def _next(self, node: ast.AST, keys: _Keys, through: Collection[str]) -> list[Holder] | None:
        scopes = self._scopes
        parent = scopes.parents[node]
        if isinstance(parent, (ast.Assign, ast.AnnAssign, ast.NamedExpr)) and node is parent.value:
            targets = parent.targets if isinstance(parent, ast.Assign) else [parent.target]
            found = [one for target in targets for one in self._stored(target, keys)]
            return found + [Holder(parent, keys)] * isinstance(parent, ast.NamedExpr)
        if isinstance(parent, (ast.List, ast.Tuple)):
            is_exact = isinstance(parent, ast.Tuple) and not any(
                isinstance(x, ast.Starred) for x in parent.elts
            )
            return [Holder(parent, (parent.elts.index(node) if is_exact else ANY, *keys))]  # type: ignore[arg-type]
        if isinstance(parent, ast.Dict) and node in parent.values:
            key = parent.keys[parent.values.index(node)]  # type: ignore[arg-type,unused-ignore]
            return [Holder(parent, (key.value if isinstance(key, ast.Constant) else ANY, *keys))]
        if isinstance(parent, (ast.ListComp, ast.DictComp)):
            return [Holder(parent, (ANY, *keys))]
        if isinstance(parent, ast.BoolOp) or (isinstance(parent, ast.IfExp) and node is not parent.test):
            return [Holder(parent, keys)]
        if keys and isinstance(parent, ast.Subscript) and node is parent.value:
            key = getattr(index_of(parent), "value", ANY)
            is_hit = keys[0] in (ANY, key) or not isinstance(key, (str, int))
            return [Holder(parent, keys[1:])] * is_hit
        if keys and isinstance(parent, (ast.For, ast.comprehension)) and node is parent.iter:
            return list(self._stored(parent.target, keys[1:]))
        if isinstance(parent, ast.Return):
            calls = [call for call, function in self.callees.items() if function is scopes.scope(parent)]
            return [Holder(call, keys) for call in calls] or None
        if isinstance(parent, ast.arguments):  # A default.
            every = (self.arguments(call) for call, one in self.callees.items() if one.args is parent)
            found = [
                one for given in every for at in given if given[at] is node for one in self._stored(at, keys)
            ]
            return found or None
        if isinstance(parent, ast.Attribute) and parent.attr in through and not keys:
            return [Holder(scopes.parents[parent])]
        call = scopes.parents[parent] if isinstance(parent, ast.keyword) else parent
        if not isinstance(call, ast.Call) or node is call.func:
            return None
        if call in self.callees:
            parameter = next((at for at, value in self.arguments(call).items() if value is node), None)
            return None if parameter is None else list(self._stored(parameter, keys))
        if isinstance(call.func, ast.Attribute) and call.func.attr == "append":
            return list(self._stored(call.func.value, (ANY, *keys)))
        return None

    def _stored(self, target: ast.AST, keys: _Keys) -> Iterator[Holder]:
        if isinstance(target, (ast.Name, ast.arg)):
            yield from (
                Holder(one, keys) for one in self._scopes.reads.get(self._scopes.variable(target), ())
            )
        elif isinstance(target, ast.Attribute):
            same = (one for one in self._attributes if one.attr == target.attr)
            yield from (Holder(one, keys) for one in same if isinstance(one.ctx, ast.Load))
        elif isinstance(target, ast.Subscript):
            yield from self._stored(target.value, (ANY, *keys))
        elif isinstance(target, (ast.Tuple, ast.List)) and keys:
            for index, item in enumerate(target.elts):
                yield from self._stored(item, keys[1:]) if keys[0] in (ANY, index) else ()
