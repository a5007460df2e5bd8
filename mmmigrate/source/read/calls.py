"""The results of calls to Python's own functions and methods."""

from __future__ import annotations

import ast
from typing import Any

from mmmigrate.source.merge import update_deeply
from mmmigrate.source.read.budget import Unknown
from mmmigrate.source.read.evaluate import Evaluator
from mmmigrate.source.read.operations import COMPUTING, COPYING, ITERATING, MUTATING_METHODS, call_method
from mmmigrate.source.read.values import Function, Imported, Lazy
from mmmigrate.source.text import names_read
from mmmigrate.source.tree import ConfigDict, List, Opaque, Tuple

_STORING_METHODS = ("append", "insert", "setdefault")


class CallEvaluator(Evaluator):
    """The config's own functions hold statements, so calling them is left to a subclass."""

    def call_function(
        self, function: Function, arguments: list[Any], keywords: ConfigDict, node: ast.Call
    ) -> Any:
        raise NotImplementedError

    def _Call(self, node: ast.Call) -> Any:
        if isinstance(node.func, ast.Attribute):
            owner = self.value(node.func.value)
            if not isinstance(owner, Opaque):
                return self._call_method(owner, node.func, node)
            if not isinstance(owner, Imported):
                raise Unknown
        function = self.value(node.func)
        if isinstance(function, Function):
            return self.call_function(function, self.items(node.args), self._keywords(node), node)
        name = function.dotted if isinstance(function, Imported) else ""
        if name == "dict":
            return self._new_dict(node)
        if name == "print":
            self.items(node.args), self._keywords(node)
            return None
        if name in ITERATING or name in ("list", "tuple", "any", "all", "len", "next"):
            return self._go_through(name, self._arguments(node), self._keywords(node), node)
        if name in ("map", "filter"):  # Unknown, but each use takes items from it.
            iterator = Lazy(iter(()), self.origin(node), self.opaque(node).shares)
            iterator.is_lost = True
            return iterator
        if name in COPYING:
            (original,) = self._known(self._arguments(node))
            self.budget.visit(original)
            return self.made(COPYING[name](original), node, original)
        if name not in COMPUTING:
            raise Unknown
        arguments, keywords = self._known(self._listed(self._arguments(node))), self._keywords(node)
        self.budget.visit([arguments, keywords], known=True)
        result = COMPUTING[name](*arguments, **keywords)
        return self.made(result, node) if type(result) in (list, tuple) else result

    def _go_through(self, name: str, arguments: list[Any], keywords: ConfigDict, node: ast.Call) -> Any:
        """These take items one at a time, which may be unknown."""
        self.budget.visit(keywords, known=True)
        if name in ("zip", "enumerate", "iter"):
            count = len(arguments) if name == "zip" else 1
            streams = [self.stream(one) for one in arguments[:count]]
            rows = ITERATING[name](*streams, *self._known(arguments[count:]), **keywords)
            return Lazy(rows if name == "iter" else map(Tuple, rows), self.origin(node), arguments)
        if name in ("list", "tuple"):
            items = (List if name == "list" else Tuple)(*map(self.stream, arguments))
            return self.made(items, node, *arguments)
        if name in ("any", "all"):
            return {"any": any, "all": all}[name](self._known([one])[0] for one in self.stream(*arguments))
        if name == "next":
            if not (isinstance(arguments[0], Lazy) and arguments[0].is_iterator):
                raise Unknown
            return next(self.stream(arguments[0]), *arguments[1:])
        (sized,) = arguments
        if isinstance(sized, Opaque) and not (isinstance(sized, Lazy) and not sized.is_iterator):
            raise Unknown
        whole: Any = sized.items if isinstance(sized, Lazy) else sized
        return len(whole) if name == "len" else Lazy(reversed(whole), self.origin(node), arguments)

    def _arguments(self, node: ast.Call) -> list[Any]:
        """Unlike the items of a list, these may be iterators."""
        values = []
        for one in node.args:
            values += self.iterate(one.value) if isinstance(one, ast.Starred) else [self.value(one)]
        return values

    def _listed(self, values: list[Any]) -> list[Any]:
        return [List(self.stream(value)) if isinstance(value, Lazy) else value for value in values]

    def _known(self, values: list[Any]) -> list[Any]:
        if any(isinstance(value, Opaque) for value in values):
            raise Unknown
        return values

    def _new_dict(self, node: ast.Call) -> ConfigDict:
        cfg = ConfigDict()
        for entries in self._known(self._listed(self._arguments(node))):
            self.spread(cfg, entries)
        return self._keywords(node, cfg)

    def _keywords(self, node: ast.Call, cfg: ConfigDict | None = None) -> ConfigDict:
        cfg = ConfigDict() if cfg is None else cfg
        cfg.origin = self.origin(node)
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
            return self._update(owner, self._new_dict(node), method, node)
        if isinstance(owner, dict) and method.attr in ("keys", "values", "items"):
            return Lazy(getattr(owner, method.attr)(), self.origin(node), [owner])
        takes_items = method.attr in ("extend", "join")
        arguments = self._listed(self._arguments(node)) if takes_items else self.items(node.args)
        keywords = self._keywords(node)
        self._known(arguments[: -1 if method.attr in _STORING_METHODS else None])
        if method.attr in MUTATING_METHODS:
            self.mutate(owner)
        result = call_method(owner, method.attr, arguments, keywords, self.budget)
        if method.attr == "copy":
            return self.made(result, node, owner)
        return self.made(result, node) if type(result) in (list, tuple) else result

    def _update(self, owner: ConfigDict, changes: ConfigDict, method: ast.Attribute, node: ast.Call) -> None:
        effect = self.mutate(owner)
        if self.imports_are_types or "_base_" in names_read(method):
            self.budget.visit(changes)
            update_deeply(owner, changes)  # These are mmengine's ConfigDicts.
            return
        for key, value in changes.items():
            origin = changes.origins.get(key)
            self.write(owner, key, value, origin.node if origin else node)
        effect.mutates.append(owner)
