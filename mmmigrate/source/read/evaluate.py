"""The value of an expression, found without running it."""

from __future__ import annotations

import ast
import builtins
import contextlib
import os
import re
import sys
from collections import ChainMap
from typing import Any, Callable, Iterator, MutableMapping

from mmmigrate.findings import TOO_LARGE, Code
from mmmigrate.source.read.budget import Budget, CannotFollow, Exhausted, Unknown
from mmmigrate.source.read.doubts import Doubts
from mmmigrate.source.read.effect import ABSENT, Effect, Write
from mmmigrate.source.read.examples import examples_of
from mmmigrate.source.read.operations import OPERATORS, operate, pay_for_format
from mmmigrate.source.read.unfollowed import UnfollowedCode
from mmmigrate.source.read.values import Function, Imported, Lazy, can_change, imported, reachable
from mmmigrate.source.text import Node, Source, names_read
from mmmigrate.source.tree import ConfigDict, List, Opaque, Origin, Tuple, adopt, clone, shallow, tag

CONFIG_FAILS = Code("config-fails", "Python or mmcv would stop with an error while reading this config.")

_FILE_VARIABLE_IN_F_STRING = re.compile(r"\{\s*file(Dirname|Basename|BasenameNoExtension|Extname)\s*\}")
_FILE_VARIABLE = re.compile(rf"\{{{_FILE_VARIABLE_IN_F_STRING.pattern}\}}")
_ENVIRONMENT_VARIABLE = re.compile(r"\{\{['\"]?\s*\$\w+\s*:\s*(\S*?)\s*['\"]?\}\}")
FAILURES = (
    *(ArithmeticError, AssertionError, AttributeError, LookupError),
    *(NameError, StopIteration, TypeError, ValueError),
)

Scope = MutableMapping[str, Any]


class Evaluator:
    """Evaluates expressions among the variables `names`. Calls are left to a subclass."""

    def __init__(self, source: Source, budget: Budget, path: str | None = None) -> None:
        self.source = source
        self.budget = budget
        self.path = path or source.path
        """The file that `{{ fileDirname }}` speaks of."""
        self.names: dict[str, Any] = {}
        self.scope: Scope = {}
        """The variables of the function or comprehension being evaluated."""
        self.base: ConfigDict | None = None
        self.base_reads: set[str] = set()
        self.effect: Effect | None = None
        """The statement being run. With none, an expression may not change anything."""
        self.originals: dict[int, tuple[Any, Any]] = {}
        """Each container that the statement has changed, with a copy from before."""
        self.doubts = Doubts()
        self.is_guessing = False
        """The statement reads a value that is in doubt, so a failure may be ours."""
        self._is_peeking = False
        self._environment_changes = 0
        """How many statements so far have changed what `os.getenv` or a relative path gives."""
        self.any_name_may_exist = False
        self.imports_are_types = False
        self.node: Node | None = None

    @contextlib.contextmanager
    def refusing(self, statement: Node) -> Iterator[None]:
        """Turns what would stop the config into a refusal at its line."""
        self.node = None
        try:
            yield
        except (Exhausted, RecursionError, MemoryError) as error:
            cause = error if isinstance(error, Exhausted) else "it is nested too deeply"
            raise TOO_LARGE.refusal(f"cannot read this: {cause}", self.source.place(statement)) from None
        except FAILURES as error:
            message = f"this line fails with {type(error).__name__}: {error}"
            raise CONFIG_FAILS.refusal(message, self.source.place(self.node or statement)) from None

    def value(self, node: ast.expr) -> Any:
        """The value of `node`, or an `Opaque` that stands for it."""
        self.budget.spend(1)
        changes = len(self.effect.mutates) if self.effect else 0
        try:
            method: Callable[[ast.expr], Any] | None = getattr(self, "_" + type(node).__name__, None)
            if method is None:
                raise Unknown
            return method(node)
        except Unknown:
            pass
        except FAILURES:
            if not self.is_guessing:
                self.node = self.node or node
                raise
        if self.effect and len(self.effect.mutates) > changes:
            # The expression stays in the config, and would make these changes once more.
            variables = set(map(id, reachable([*self.names.values(), *self.scope.values(), self.base])))
            if not variables.isdisjoint(map(id, self.effect.mutates[changes:])):
                raise Unknown if self.scope else CannotFollow
            del self.effect.mutates[changes:]
        return self.opaque(node)

    def peek(self, node: ast.expr) -> Any:
        """The value of `node` if no part of it is unknown, else ABSENT. Nothing is changed."""
        state = self.effect, self.node, self._is_peeking
        self.effect, self._is_peeking = None, True
        try:
            return self.value(node)
        except (Unknown, *FAILURES):
            return ABSENT
        finally:
            self.effect, self.node, self._is_peeking = state

    def known(self, node: ast.expr) -> Any:
        value = self.value(node)
        if isinstance(value, Opaque):
            raise Unknown
        return value

    def opaque(self, node: ast.expr) -> Opaque:
        if self._is_peeking:
            raise Unknown
        code = UnfollowedCode(node, self)
        local = [value for one, value in code.inputs.items() if not names_read(one).isdisjoint(self.scope)]
        if self.scope and (code.binds or code.changes or any(map(_is_alive, reachable(local)))):
            raise Unknown  # Outside its function or comprehension, the expression would mean something else.
        if self.effect and code.binds:
            raise CannotFollow
        self.budget.visit(code.values)
        unknown = Opaque(node, {one: clone(value) for one, value in code.inputs.items()}, self.origin(node))
        unknown.indirect_inputs |= code.indirect_inputs
        if self._environment_changes and any(isinstance(value, Imported) for value in code.values):
            unknown.indirect_inputs.add(hash((unknown.fingerprint, self._environment_changes)))
        unknown.examples = examples_of(node, self.peek)
        if self.effect:
            self.hand_over(code, self.effect)
        if unknown.may_be_container:
            unknown.shares = code.shares
            self.doubts.note_alias(unknown)
        return unknown

    def hand_over(self, code: UnfollowedCode, effect: Effect) -> None:
        """Record that `effect` runs code that we cannot follow."""
        effect.unknowns.add(code.fingerprint)
        effect.unknown_reads |= code.names & self.names.keys()
        self._environment_changes += not effect.is_followed and code.changes_environment
        if code.reaches_every_variable:
            self.any_name_may_exist = True
            effect.unknown_reads.update(self.names)
            for name in (*self.names, "*"):
                self.doubts.set_for_name(name, {effect})
        if code.changes:
            self.doubts.add(code.changes, {effect})
            self.doubts.note_handled(effect, code.shares)
        for value in code.changes:
            if isinstance(value, Lazy):
                value.is_lost = True

    def mutate(self, container: Any) -> Effect:
        """Call this before changing `container`."""
        if self.effect is None:
            raise Unknown
        if id(container) not in self.originals and isinstance(container, (dict, list)):
            copy = shallow(container) if isinstance(container, dict) else list(container)
            self.originals[id(container)] = container, copy
        self.effect.mutates.append(container)
        return self.effect

    def write(self, container: Any, key: Any, value: Any, node: ast.expr) -> None:
        effect = self.mutate(container)
        origin = self.origin(node)
        if isinstance(container, ConfigDict):
            origin.under = container.origins.get(key)
            effect.writes.append(Write(key, node, container.get(key, ABSENT), origin.under))
            container.origins[key] = origin
        container[key] = tag(value, origin)

    def bind(self, name: str, value: Any) -> None:
        raise NotImplementedError

    def origin(self, node: ast.expr, under: Origin | None = None) -> Origin:
        return Origin(self.source, node, under)

    def item(self, node: ast.expr, origin: Origin | None = None) -> Any:
        """The value of `node` as a container holds it."""
        value = (
            node.value if type(node) is ast.Constant and not isinstance(node.value, str) else self.value(node)
        )
        if isinstance(value, Opaque):
            if isinstance(value, Imported) and self.imports_are_types:
                value = value.dotted.rpartition(".")[2]
            else:
                node = node.value if isinstance(node, ast.NamedExpr) else node
                return value if type(value) is Opaque and value.node is node else self.opaque(node)
        return tag(value, origin or Origin(self.source, node))

    def put(self, cfg: ConfigDict, key: Any, node: ast.expr) -> None:
        origin = Origin(self.source, node)
        dict.__setitem__(cfg, key, self.item(node, origin))
        cfg.origins[key] = origin

    def made(self, value: Any, node: ast.expr, copied: Any = None) -> Any:
        """A container that `node` computed. It may borrow the layout of the one it was copied from."""
        value = adopt(value)
        if isinstance(value, (ConfigDict, List, Tuple)):
            value.origin = self.origin(node, getattr(copied, "origin", None))
        return value

    def items(self, nodes: list[ast.expr]) -> list[Any]:
        items = []
        for node in nodes:
            items += self.iterate(node.value) if isinstance(node, ast.Starred) else [self.item(node)]
        return items

    def iterate(self, node: ast.expr) -> list[Any]:
        return list(self.stream(self.value(node)))

    def stream(self, value: Any) -> Iterator[Any]:
        """The items of `value`, taken one at a time as Python takes them."""
        if isinstance(value, Opaque) and not isinstance(value, Lazy):
            raise Unknown
        if isinstance(value, range):
            self.budget.spend(len(value[: self.budget.left + 1]))
        return self._taken(iter(value.items if isinstance(value, Lazy) else value), value)

    def _taken(self, items: Iterator[Any], owner: Any) -> Iterator[Any]:
        while True:
            self.budget.spend(1)
            if isinstance(owner, Lazy) and owner.is_lost:
                raise Unknown
            if isinstance(owner, Lazy) and owner.is_named and owner.is_iterator:
                self.mutate(owner)
            try:
                item = next(items, ABSENT)
            except RecursionError:
                raise
            except RuntimeError as error:  # A dict has changed its size.
                raise ValueError(error) from None
            if item is ABSENT:
                return
            yield item

    def key(self, node: Any) -> Any:
        if sys.version_info < (3, 9) and isinstance(node, ast.Index):
            node = node.value
        if isinstance(node, ast.Slice):
            return slice(*(part and self.known(part) for part in (node.lower, node.upper, node.step)))
        key = self.known(node)
        self.budget.visit(key, known=True)
        return key

    def unpack(self, target: ast.expr, value: Any, into: Scope) -> None:
        if isinstance(target, ast.Name):
            into[target.id] = value
            if isinstance(value, Lazy):
                value.is_named = True
            return
        if not isinstance(target, (ast.Tuple, ast.List)):
            raise Unknown
        items, parts = list(self.stream(value)), list(target.elts)
        for index, part in enumerate(parts):
            if isinstance(part, ast.Starred) and (rest := len(items) - len(parts) + 1) >= 0:
                items[index : index + rest], parts[index] = [List(items[index : index + rest])], part.value
        if len(items) != len(parts):
            raise ValueError(f"cannot unpack {len(items)} values into {len(parts)} names")
        for part, item in zip(parts, items):
            self.unpack(part, item, into)

    @contextlib.contextmanager
    def within(self, scope: Scope) -> Iterator[None]:
        outer, self.scope = self.scope, scope
        try:
            yield
        finally:
            self.scope = outer

    def rounds(self, generators: list[ast.comprehension]) -> Iterator[Scope]:
        """The variables of a comprehension, in each round. They are the same variables every time."""
        return self._rounds(generators, self.stream(self.value(generators[0].iter)), ChainMap({}, self.scope))

    def _rounds(
        self, generators: list[ast.comprehension], values: Iterator[Any], scope: Scope
    ) -> Iterator[Scope]:
        first, *rest = generators
        for value in values:
            self.budget.spend(4)
            self.unpack(first.target, value, scope)
            with self.within(scope):
                if not all(self.known(test) for test in first.ifs):
                    continue
                inner = self.stream(self.value(rest[0].iter)) if rest else None
            yield from self._rounds(rest, inner, scope) if inner else [scope]

    def _elements(self, node: ast.ListComp | ast.GeneratorExp, rounds: Iterator[Scope]) -> Iterator[Any]:
        for scope in rounds:
            with self.within(scope):
                item = self.item(node.elt)
            yield item

    def _Constant(self, node: ast.Constant) -> Any:
        if isinstance(node.value, str) and "{{" in node.value and "{{" in self.source.segment(node):
            return _ENVIRONMENT_VARIABLE.sub(r"\1", self._with_file_variables(node.value, _FILE_VARIABLE))
        return node.value

    def _with_file_variables(self, text: str, pattern: re.Pattern[str]) -> str:
        """mmcv replaces these in the text of the file, before Python sees it."""
        folder, name = os.path.split(os.path.abspath(self.path))
        stem, extension = os.path.splitext(name)
        parts = dict(Dirname=folder, Basename=name, BasenameNoExtension=stem, Extname=extension)
        return pattern.sub(lambda match: parts[match[1]].replace("\\", "/"), text)

    def _Name(self, node: ast.Name) -> Any:
        for scope in (self.scope, self.names):
            if node.id in scope:
                return scope[node.id]
        if node.id == "_base_" and self.base is not None:
            return self.base
        if hasattr(builtins, node.id) and not node.id.startswith("_"):
            return Imported(node.id)
        if self.any_name_may_exist or node.id.startswith("__"):
            raise Unknown
        raise NameError(f"name {node.id!r} is not defined")

    def _Attribute(self, node: ast.Attribute) -> Any:
        owner = self.value(node.value)
        if isinstance(owner, Imported):
            return imported(f"{owner.dotted}.{node.attr}")
        if not isinstance(owner, ConfigDict) or hasattr(dict, node.attr):
            raise Unknown
        if owner is self.base:
            self.base_reads.add(node.attr)
        return owner[node.attr]

    def _Subscript(self, node: ast.Subscript) -> Any:
        owner, key = self.known(node.value), self.key(node.slice)
        if owner is self.base:
            self.base_reads.add(key)
        if not isinstance(key, slice):
            return owner[key]
        self.budget.spend(len(owner))
        return self.made(owner[key], node)

    def _Set(self, node: ast.Set) -> Any:
        """`{{_base_.x}}` parses as a set in a set."""
        inner = node.elts[0]
        if not (isinstance(inner, ast.Set) and "_base_" in names_read(inner)):
            raise Unknown
        value = self.value(inner.elts[0])
        self.budget.visit(value)
        return clone(value)

    def _List(self, node: ast.List) -> Any:
        return self.made(List(self.items(node.elts)), node)

    def _Tuple(self, node: ast.Tuple) -> Any:
        return self.made(Tuple(self.items(node.elts)), node)

    def _Dict(self, node: ast.Dict) -> Any:
        cfg = self.made(ConfigDict(), node)
        for key, value in zip(node.keys, node.values):
            if key is None:
                self.spread(cfg, self.known(value))
            else:
                self.put(cfg, self.key(key), value)
        return cfg

    def spread(self, cfg: ConfigDict, entries: Any) -> None:
        self.budget.spend(len(entries))
        if not isinstance(entries, dict):
            self.budget.visit(entries, known=True)
        cfg.update(entries)

    def _ListComp(self, node: ast.ListComp) -> Any:
        return self.made(List(self._elements(node, self.rounds(node.generators))), node)

    def _GeneratorExp(self, node: ast.GeneratorExp) -> Any:
        shares = [self.scope.get(name, self.names.get(name)) for name in sorted(names_read(node))]
        return Lazy(self._elements(node, self.rounds(node.generators)), self.origin(node), shares)

    def _DictComp(self, node: ast.DictComp) -> Any:
        cfg = self.made(ConfigDict(), node)
        for scope in self.rounds(node.generators):
            with self.within(scope):
                self.put(cfg, self.key(node.key), node.value)
        return cfg

    def _BinOp(self, node: ast.BinOp) -> Any:
        return self.made(
            operate(type(node.op), self.known(node.left), self.known(node.right), self.budget), node
        )

    def _UnaryOp(self, node: ast.UnaryOp) -> Any:
        return OPERATORS[type(node.op)](self.known(node.operand))

    def _BoolOp(self, node: ast.BoolOp) -> Any:
        for operand in node.values[:-1]:
            value = self.known(operand)
            if bool(value) == isinstance(node.op, ast.Or):
                return value
        return self.known(node.values[-1])

    def _Compare(self, node: ast.Compare) -> Any:
        left = self.known(node.left)
        for kind, operand in zip(map(type, node.ops), node.comparators):
            right = self._searched(operand) if kind in (ast.In, ast.NotIn) else self.known(operand)
            if kind not in (ast.Is, ast.IsNot):
                is_lookup = kind in (ast.In, ast.NotIn) and isinstance(right, dict)
                self.budget.visit([left] if is_lookup else [left, right], known=True)
            elif not any(side is None or isinstance(side, bool) for side in (left, right)):
                raise Unknown  # The identity of other values is the interpreter's choice.
            if not OPERATORS[kind](left, right):
                return False
            left = right
        return True

    def _searched(self, node: ast.expr) -> Any:
        """The right side of `in`."""
        if isinstance(node, ast.Set) and not isinstance(node.elts[0], ast.Set):
            return self.items(node.elts)
        value = self.value(node)
        if isinstance(value, Lazy) and not value.is_iterator:
            return list(self.stream(value))
        if isinstance(value, Opaque):
            raise Unknown
        return value

    def _IfExp(self, node: ast.IfExp) -> Any:
        return self.known(node.body if self.known(node.test) else node.orelse)

    def _JoinedStr(self, node: ast.JoinedStr) -> Any:
        parts = [self.known(part) for part in node.values]
        self.budget.visit(parts)
        text = "".join(parts)
        if "file" in text and _FILE_VARIABLE.search(self.source.segment(node)):
            return self._with_file_variables(text, _FILE_VARIABLE_IN_F_STRING)
        return text

    def _FormattedValue(self, node: ast.FormattedValue) -> Any:
        value = self.known(node.value)
        specification = self.known(node.format_spec) if node.format_spec else ""
        pay_for_format(specification, value, self.budget)
        if node.conversion > 0:
            value = {"s": str, "r": repr, "a": ascii}[chr(node.conversion)](value)
        return format(value, specification)

    def _NamedExpr(self, node: ast.NamedExpr) -> Any:
        if self.effect is None:
            raise Unknown
        value = self.value(node.value)
        self.bind(node.target.id, value)
        return value

    def _Lambda(self, node: ast.Lambda | ast.FunctionDef) -> Any:
        return Function(node, self.scope, [self.value(default) for default in node.args.defaults])


def _is_alive(value: Any) -> bool:
    """Whether writing out the code of an unknown value would not give that same value again."""
    return isinstance(value, Function) or (isinstance(value, Opaque) and can_change(value))
