"""The value of an expression, found without running it."""

from __future__ import annotations

import ast
import builtins
import contextlib
import os
import re
import sys
from functools import cached_property
from typing import Any, Callable, Iterator

from mmmigrate.findings import TOO_LARGE, Code
from mmmigrate.source.read.budget import Budget, Exhausted, Unknown
from mmmigrate.source.read.operations import CONSTANTS, OPERATORS, operate, pay_for_format
from mmmigrate.source.text import Node, Source, names_read
from mmmigrate.source.tree import ConfigDict, List, Opaque, Origin, Tuple, adopt, clone, tag

CONFIG_FAILS = Code("config-fails", "Python or mmcv would stop with an error while reading this config.")

_FILE_VARIABLE_IN_F_STRING = re.compile(r"\{\s*file(Dirname|Basename|BasenameNoExtension|Extname)\s*\}")
_FILE_VARIABLE = re.compile(rf"\{{{_FILE_VARIABLE_IN_F_STRING.pattern}\}}")
_ENVIRONMENT_VARIABLE = re.compile(r"\{\{['\"]?\s*\$\w+\s*:\s*(\S*?)\s*['\"]?\}\}")
_FAILURES = (ArithmeticError, AssertionError, AttributeError, LookupError, NameError, TypeError, ValueError)
_REACH_EVERY_VARIABLE = frozenset({"exec", "globals", "locals", "vars"})


class Imported(Opaque):
    """A module, or something in one, known only by its dotted name."""

    def __init__(self, dotted: str) -> None:
        super().__init__(ast.Constant(dotted), {})
        self.dotted = dotted


def imported(dotted: str) -> Any:
    return CONSTANTS.get(dotted) or Imported(dotted)


class Unfollowed(Opaque):
    """A variable that a statement set which we cannot follow. Its node is its own name."""

    def __repr__(self) -> str:
        return f"<{getattr(self.node, 'id', '')}>"


class Function(Opaque):
    """A function that the config defines."""

    def __init__(self, definition: ast.FunctionDef | ast.Lambda, evaluator: Evaluator) -> None:
        super().__init__(ast.Constant(ast.dump(definition)), {})
        self.definition = definition
        self.scope = evaluator.scope
        self.defaults = [evaluator.value(node) for node in definition.args.defaults]

    @cached_property
    def reaches(self) -> set[str]:
        """The variables of the file that a call may read."""
        parameters = {node.arg for node in ast.walk(self.definition) if isinstance(node, ast.arg)}
        return names_read(self.definition) - parameters

    @cached_property
    def globals(self) -> list[str]:
        """The variables of the file that a call may set."""
        nodes = ast.walk(self.definition)
        return [name for node in nodes if isinstance(node, ast.Global) for name in node.names]


class Evaluator:
    """Evaluates expressions among the variables `names`. Calls are left to a subclass."""

    def __init__(self, source: Source, budget: Budget, path: str | None = None) -> None:
        self.source = source
        self.budget = budget
        self.path = path or source.path
        """The file that `{{ fileDirname }}` speaks of."""
        self.names: dict[str, Any] = {}
        self.scope: dict[str, Any] = {}
        """The variables of the function or comprehension being evaluated."""
        self.base: ConfigDict | None = None
        self.base_reads: set[str] = set()
        self.unknown_reads: set[str] = set()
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
        except _FAILURES as error:
            message = f"this line fails with {type(error).__name__}: {error}"
            raise CONFIG_FAILS.refusal(message, self.source.place(self.node or statement)) from None

    def value(self, node: ast.expr) -> Any:
        """The value of `node`, or an `Opaque` that stands for it."""
        self.budget.spend(1)
        try:
            method: Callable[[ast.expr], Any] | None = getattr(self, "_" + type(node).__name__, None)
            if method is None:
                raise Unknown
            return method(node)
        except Unknown:
            return self.opaque(node)
        except _FAILURES:
            self.node = self.node or node
            raise

    def known(self, node: ast.expr) -> Any:
        value = self.value(node)
        if isinstance(value, Opaque):
            raise Unknown
        return value

    def opaque(self, node: ast.expr) -> Opaque:
        names = names_read(node)
        if not names.isdisjoint(self.scope):
            raise Unknown  # Outside the function or comprehension, the expression means nothing.
        inputs = {name: self.names[name] for name in sorted(names & self.names.keys())}
        inputs = {name: value for name, value in inputs.items() if not isinstance(value, Unfollowed)}
        self.budget.visit(inputs)
        self.unknown_reads.update(inputs, self.reached_through(names) - names)
        return Opaque(node, {name: clone(value) for name, value in inputs.items()}, self.origin(node))

    def reached_through(self, names: set[str]) -> set[str]:
        """The variables that code with these names in it can get at, also through the config's functions."""
        reached, pending = set(names), list(names)
        for name in pending:
            value = self.names.get(name)
            if name in _REACH_EVERY_VARIABLE and name not in self.names:
                reached.update(self.names)
            elif isinstance(value, Function):
                pending += value.reaches - reached
                reached |= value.reaches
        self.budget.spend(len(reached))
        return reached & self.names.keys()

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
                return value if value.node is node else self.opaque(node)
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
        sequence = self.known(node)
        self.budget.spend(len(sequence[: self.budget.left + 1] if isinstance(sequence, range) else sequence))
        return list(sequence)

    def key(self, node: Any) -> Any:
        if sys.version_info < (3, 9) and isinstance(node, ast.Index):
            node = node.value
        if isinstance(node, ast.Slice):
            return slice(*(part and self.known(part) for part in (node.lower, node.upper, node.step)))
        key = self.known(node)
        self.budget.visit(key, known=True)
        return key

    def unpack(self, target: ast.expr, value: Any, into: dict[str, Any]) -> None:
        if isinstance(target, ast.Name):
            into[target.id] = value
        elif isinstance(target, (ast.Tuple, ast.List)) and not isinstance(value, Opaque):
            if any(isinstance(part, ast.Starred) for part in target.elts):
                raise Unknown
            if len(value) != len(target.elts):
                raise ValueError(f"cannot unpack {len(value)} values into {len(target.elts)} names")
            for part, item in zip(target.elts, value):
                self.unpack(part, item, into)
        else:
            raise Unknown

    @contextlib.contextmanager
    def within(self, scope: dict[str, Any]) -> Iterator[None]:
        outer, self.scope = self.scope, scope
        try:
            yield
        finally:
            self.scope = outer

    def rounds(self, generators: list[ast.comprehension]) -> list[dict[str, Any]]:
        """The variables of each round of a comprehension."""
        scopes = [self.scope]
        for generator in generators:
            outer_scopes, scopes = scopes, []
            for outer in outer_scopes:
                with self.within(outer):
                    values = self.iterate(generator.iter)
                for value in values:
                    scope = dict(outer)
                    self.budget.spend(len(scope) + 4)
                    self.unpack(generator.target, value, scope)
                    with self.within(scope):
                        if all(self.known(test) for test in generator.ifs):
                            scopes.append(scope)
        return scopes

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
        items = List()
        for scope in self.rounds(node.generators):
            with self.within(scope):
                items.append(self.item(node.elt))
        return self.made(items, node)

    _GeneratorExp = _ListComp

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
            right = self.known(operand)
            if kind not in (ast.Is, ast.IsNot):
                is_lookup = kind in (ast.In, ast.NotIn) and isinstance(right, dict)
                self.budget.visit([left] if is_lookup else [left, right], known=True)
            elif not any(side is None or isinstance(side, bool) for side in (left, right)):
                raise Unknown  # The identity of other values is the interpreter's choice.
            if not OPERATORS[kind](left, right):
                return False
            left = right
        return True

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
        self.any_name_may_exist = True
        raise Unknown

    def _Lambda(self, node: ast.Lambda) -> Any:
        return Function(node, self)
