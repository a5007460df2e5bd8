"""The values that a script gives a config, as far as they are known without running it."""

from __future__ import annotations

import ast
import contextlib
import re
from typing import Any

from mmmigrate.code.own_classes import own_datasets
from mmmigrate.code.script import Script
from mmmigrate.config.keys import ABSENT, Path, value_at
from mmmigrate.source.read.budget import Budget, Exhausted
from mmmigrate.source.read.evaluate import Evaluator
from mmmigrate.source.read.examples import examples_of
from mmmigrate.source.text import Source
from mmmigrate.source.tree import ConfigDict, Example, List, Opaque, Origin, Tuple, clone, is_number, tag

UNKNOWN_TEXT = re.compile("\0(\\d+)\1[^\0]*\0")
"""Stands for text that only running gives, so that rules can move it and join it to other paths."""

PATH_KEYS = ("ann_file", "data_root", "img_prefix", "seg_prefix", "proposal_file")
_ONLY_READ = ("dict", "list", "tuple", "enumerate", "zip", "setattr", "deepcopy", "index", "items", "get")
_TAKE_ITEMS = ("update", "merge_from_dict", "append", "insert", "extend")


class Values:
    def __init__(self, script: Script) -> None:
        self._script = script
        self.stock_bases = {
            one.name: base
            for one in script.file.registrations
            if (base := own_datasets(script).get(one.definition))  # type: ignore[arg-type]
        }
        self.source = Source(script.file.text, script.file.path)
        self.paths: dict[ast.expr, Path] = {}
        """The expressions that are keys of the config which is being replayed."""
        self.texts: list[ast.expr] = []
        self.given: dict[ast.expr, Any] = {}
        """What each expression was taken to be, before the rules ran."""
        self.copied: set[ast.expr] = set()
        """The parts of the config that were read as a whole, and are written out where they go."""

    def of(self, node: ast.expr, key: object, tree: ConfigDict) -> Any:
        value = self._evaluate(node, key, tree)
        self.given[node] = clone(value)
        return value

    def variable(self, node: ast.AST) -> ast.expr | None:
        """The one expression that a variable ever stands for, if nothing can change its content."""
        scopes = self._script.scopes
        value = scopes.only_value(node)
        is_container = isinstance(value, (ast.List, ast.Dict, ast.Call))
        reads = scopes.reads.get(scopes.variable(node), ()) if is_container else ()
        return None if any(map(self._may_change, reads)) else value

    def _may_change(self, node: ast.AST) -> bool:
        script, user = self._script, self._script.parents[node]
        if isinstance(user, (ast.Attribute, ast.Subscript)) and user.value is node:
            if getattr(script.parents[user], "func", None) is user:
                return getattr(user, "attr", "") not in _ONLY_READ
            return not isinstance(user.ctx, ast.Load) or self._may_change(user)
        call = script.call_given(node)
        name = call and (getattr(call.func, "attr", None) or getattr(call.func, "id", None))
        return bool(call) and name not in (*_ONLY_READ, *_TAKE_ITEMS) and not script.is_only_looked_at(node)

    def _evaluate(self, node: ast.expr, key: object, tree: ConfigDict) -> Any:
        origin, path = Origin(self.source, node), self.paths.get(node)
        if path and isinstance(held := value_at(tree, path), (dict, list)):
            self.copied.add(node)
            return held
        if isinstance(node, ast.Constant):
            return tag(self.stock_bases.get(node.value, node.value) if key == "type" else node.value, origin)  # type: ignore[arg-type]
        if (container := self._container(node, tree)) is not None:
            container.origin = origin
            return container
        if (definition := self.variable(node)) and definition.lineno < node.lineno:
            value = self.of(definition, key, tree)
            if not isinstance(value, Opaque) and not UNKNOWN_TEXT.search(str(value)):
                return tag(value, origin)
        if self._is_copy(node):
            return clone(self.of(node.args[0], key, tree))  # type: ignore[attr-defined]
        return self._computed(node, key, origin)

    def _is_copy(self, node: ast.expr) -> bool:
        is_call = isinstance(node, ast.Call) and len(node.args) == 1
        return is_call and self._script.imported.get(node.func) == "copy.deepcopy"  # type: ignore[attr-defined]

    def _container(self, node: ast.expr, tree: ConfigDict) -> Any:
        if isinstance(node, (ast.List, ast.Tuple)) and not any(isinstance(x, ast.Starred) for x in node.elts):
            return (List if isinstance(node, ast.List) else Tuple)(self.of(x, None, tree) for x in node.elts)
        if isinstance(node, ast.Dict):
            pairs = [(key and getattr(key, "value", ABSENT), x) for key, x in zip(node.keys, node.values)]
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") == "dict" and len(node.args) < 2:
            pairs = [(None, x) for x in node.args] + [(one.arg, one.value) for one in node.keywords]
        else:
            return None
        cfg = ConfigDict()
        for name, item in pairs:
            value = self.of(item, name, tree)
            if name is None and isinstance(value, dict):
                cfg.update(value)
            elif isinstance(name, (str, int)):
                cfg[name], cfg.origins[name] = value, Origin(self.source, item)
            else:
                return None
        return cfg

    def _computed(self, node: ast.expr, key: object, origin: Origin) -> Any:
        inner = list(ast.walk(self.variable(node) or node))
        unknown, peek = Opaque(node, {}, origin), Evaluator(self.source, Budget()).peek
        with contextlib.suppress(Exhausted):
            if is_number(number := peek(self.variable(node) or node)):
                return tag(number, origin)
            is_length = key in ("max_epochs", "max_iters")  # 2.x trains only if this is a number.
            unknown.examples = (Example(37),) if is_length else examples_of(self.variable(node) or node, peek)
        if key not in PATH_KEYS:
            return unknown
        if node not in self.texts:
            self.texts.append(node)
        # Rules look at the ending of a file's name, and for VOC's year.
        known = "".join(x.value for x in inner if isinstance(x, ast.Constant) and isinstance(x.value, str))
        return tag(f"\0{self.texts.index(node)}\1{known.replace(chr(0), '')}\0", origin)
