"""From a wanted value to an expression for it.

One rule decides: keep the old expression if it gives the wanted value at its new place; else descend
into it; at the bottom, write a literal.
"""

from __future__ import annotations

import ast
import contextlib
import keyword
from typing import Any, Callable, Protocol

from mmmigrate.findings import Code, MigrateError
from mmmigrate.source.read.budget import Exhausted, Unknown
from mmmigrate.source.read.effect import ABSENT
from mmmigrate.source.read.execute import Interpreter
from mmmigrate.source.read.values import Unfollowed
from mmmigrate.source.text import Source, comments_in, last_line
from mmmigrate.source.tree import ConfigDict, Opaque, Origin, chain, place, same, split_offset
from mmmigrate.source.write.comments import is_code, item_of, stripped
from mmmigrate.source.write.document import Document, Entry, Group, Splice, Text, show
from mmmigrate.source.write.layout import Item, Layout, Layouts, children, is_bare_tuple
from mmmigrate.source.write.pairing import key_of, keyed_items, matching_items, spreads
from mmmigrate.source.write.style import Style
from mmmigrate.source.write.substitute import Substituter

CANNOT_REWRITE = Code("cannot-rewrite", "The migrated settings cannot be written into this file's code.")

_ATOMS = (ast.Name, ast.Constant, ast.Call, ast.Subscript, ast.Attribute, ast.Set)


class Surroundings(Protocol):
    """What the statement being written can see."""

    interpreter: Interpreter
    style: Style
    layouts: Layouts

    def is_own(self, source: Source) -> bool:
        """Whether the text of `source` goes into the file being written."""

    def provide(self, source: Source, node: ast.expr) -> None:
        """Define early what `node` reads, where that can be done."""

    def name_for(self, value: Any, origin: Origin | None) -> str | None:
        """A variable that stands for the same literal and holds `value` by now."""

    def inherited(self, value: Any) -> str | None:
        """The dotted path at which the new bases have `value`, if it is worth a reference."""

    def helper_around(self, origin: Origin | None) -> tuple[str, Any] | None:
        """The variable, with its value by now, whose literal has `origin` as an entry."""

    def comments_of_statement(self, origin: Origin) -> tuple[list[str], str]:
        """The comments of a statement that is gone, whose right side was `origin`."""

    def left_untaken(self, source: Source, node: ast.expr) -> None:
        """Report that the other branch of a conditional is not migrated."""


class Expresser:
    def __init__(self, surroundings: Surroundings) -> None:
        self._around = surroundings
        self._commented: set[ast.expr] = set()

    def evaluate(self, source: Source, node: ast.expr) -> Any:
        """What `node` would give here, or ABSENT."""
        self._around.provide(source, node)
        interpreter = self._around.interpreter
        interpreter.source = source
        try:
            with interpreter.refusing(node):
                return interpreter.item(node)
        except (MigrateError, Unknown, Exhausted):
            return ABSENT

    def _gives(self, source: Source, node: ast.expr, value: Any) -> bool:
        """`same(evaluate(node), value)`, which stops at the first difference and builds no literal."""
        if isinstance(node, ast.Constant) and not (isinstance(node.value, str) and "{{" in node.value):
            return same(node.value, value)
        if isinstance(node, (ast.List, ast.Tuple)) and ast.Starred not in map(type, node.elts):
            fits = isinstance(value, list if isinstance(node, ast.List) else tuple) and len(value) == len(
                node.elts
            )
            return fits and all(self._gives(source, inner, item) for inner, item in zip(node.elts, value))
        is_dict = isinstance(node, ast.Call) and getattr(node.func, "id", None) == "dict" and not node.args
        if isinstance(node, ast.Call) and is_dict and "dict" not in self._around.interpreter.names:
            entries = {one.arg: one.value for one in node.keywords}
            if None not in entries:
                fits = isinstance(value, dict) and value.keys() == entries.keys()
                return fits and all(self._gives(source, inner, value[key]) for key, inner in entries.items())
        return same(self.evaluate(source, node), value)

    def express(self, value: Any, written: Origin | None = None) -> Document:
        """`written` is the expression that stood for the value, where that is not its literal."""
        own = getattr(value, "origin", None)
        is_container = isinstance(value, (dict, list, tuple))
        if own and own.offset:
            written = own
        if not (written and own and written.node is own.node) and (kept := self._kept(value, written)):
            return kept
        if name := self._around.name_for(value, own):
            return Text(name)
        if spliced := is_container and written and self._in_conditional(value, written):
            return spliced
        is_foreign = not (own and self._around.is_own(own.source))
        if is_foreign and (path := self._around.inherited(value)):
            return Text(f"{{{{_base_.{path}}}}}")
        if kept := self._kept(value, own):
            return kept
        if isinstance(value, Opaque):
            return self._unknown(value)
        if isinstance(value, dict):
            return self.entries(value if isinstance(value, ConfigDict) else ConfigDict(value))
        if isinstance(value, (list, tuple)):
            return (own and self._in_comprehension(value, own)) or self._sequence(value)
        return Text(self._around.style.literal(value))

    def _unknown(self, value: Opaque) -> Text:
        code = Substituter(self.evaluate, self._around.style).code(value)
        if isinstance(value, Unfollowed) and value.origin:
            self._around.provide(value.origin.source, value.node)
        with contextlib.suppress(MigrateError):
            source = Source(f"({code})", self._around.interpreter.path)
            if same(self.evaluate(source, getattr(source.module.body[0], "value")), value):  # noqa: B009
                return Text(code)
        message = f"{value!r} is known only when the config runs, and what it reads has to change"
        raise CANNOT_REWRITE.refusal(message, place(value), "write its value out, then migrate again")

    def _kept(self, value: Any, origin: Origin | None) -> Text | None:
        if origin is None:
            return None
        source, node = origin.source, origin.node
        if not self._around.is_own(source) and comments_in(source.segment(node)):
            return None  # Those comments stay in their own file.
        if origin.offset:
            return self._with_offset(value, origin)
        if (
            isinstance(node, ast.NamedExpr)
            or not _is_written(source, node)
            or not self._gives(source, node, value)
        ):
            return None
        text = Text.of(source, node)
        return Text(f"({text.code})", text.indent, text.column) if is_bare_tuple(source, node) else text

    def _with_offset(self, value: Any, origin: Origin) -> Text | None:
        base, amount = split_offset(origin.node, origin.offset)
        if isinstance(base, ast.Constant) or not _is_written(origin.source, base):
            return None
        node = ast.BinOp(base, ast.Add() if amount > 0 else ast.Sub(), ast.Constant(abs(amount), None))
        if not same(self.evaluate(origin.source, ast.copy_location(node, base) if amount else base), value):
            return None
        code = origin.source.segment(base)
        is_product = isinstance(base, ast.BinOp) and isinstance(base.op, (ast.Add, ast.Sub, ast.Mult))
        if amount and not (isinstance(base, _ATOMS) or is_product):
            code = f"({code})"
        return Text(f"{code} {'+' if amount > 0 else '-'} {abs(amount)}" if amount else code)

    def _in_conditional(self, value: Any, written: Origin) -> Splice | None:
        source, node = written.source, written.node
        if not isinstance(node, ast.IfExp) or not self._around.is_own(source):
            return None
        test = self.evaluate(source, node.test)
        if test is ABSENT or isinstance(test, Opaque):
            return None
        taken, other = (node.body, node.orelse) if test else (node.orelse, node.body)
        if not isinstance(other, ast.Constant):
            self._around.left_untaken(source, other)
        return _splice(source, node, taken, self.express(value, Origin(source, taken)))

    def _in_comprehension(self, items: Any, origin: Origin) -> Splice | None:
        """The comprehension with a new element, if one element serves every round."""
        source, node, interpreter = origin.source, origin.node, self._around.interpreter
        if not (isinstance(node, ast.ListComp) and isinstance(items, list) and self._around.is_own(source)):
            return None
        self._around.provide(source, node)
        try:
            with interpreter.refusing(node):
                rounds = [dict(scope) for scope in interpreter.rounds(node.generators)]
        except (MigrateError, Unknown):
            return None
        if not items or len(rounds) != len(items):
            return None
        elements, commented = [], self._commented
        for scope, item in zip(rounds, items):
            self._commented = set(commented)
            with interpreter.within(scope):
                elements.append(self.express(item, Origin(source, node.elt)))
        if len({show(element, self._around.style) for element in elements}) == 1:
            return _splice(source, node, node.elt, elements[0])
        self._commented = commented
        return None

    def _layout(self, value: Any, fits: Callable[[ast.expr], bool]) -> Layout | None:
        """That of the fullest literal behind `value`: a base's rather than the child's few overrides."""
        literals = [
            origin
            for origin in chain(getattr(value, "origin", None))
            if self._around.is_own(origin.source) and fits(origin.node) and children(origin.node) is not None
        ]
        if not literals:
            return None
        origin = max(literals, key=lambda one: len(children(one.node) or ()))
        return self._around.layouts.of(origin.source, origin.node)

    def entries(self, cfg: ConfigDict, opening: str | None = None) -> Group:
        is_callable = all(isinstance(key, str) and _is_keyword(key) for key in cfg)
        kinds = (ast.Call, ast.Dict) if is_callable else ast.Dict
        layout = None if opening else self._layout(cfg, lambda node: isinstance(node, kinds))
        if layout:
            opening = layout.opening
        elif opening is None:
            opening = "dict(" if is_callable and not self._around.style.uses_braces else "{"
        has_braces = opening == "{"
        leading, spread, covered = spreads(self.evaluate, cfg, layout) if layout else self._new_spreads(cfg)
        items = keyed_items(self.evaluate, cfg, layout, covered) if layout else {}
        entries = leading
        # A base that has only a few keys puts them ahead of the child's `type`.
        is_type_first = layout and layout.items and items.get("type") is layout.items[0]
        for key, value in sorted(cfg.items(), key=lambda entry: not (is_type_first and entry[0] == "type")):
            if key in spread:
                entries.append(spread[key])
            if key in covered:
                continue
            item, origin = items.get(key), cfg.origin_of(key)
            if item and layout and key_of(self.evaluate, item, layout) == key:
                prefix = item.key + item.joiner
            else:
                name = show(self.express(key), self._around.style) if has_braces else str(key)
                prefix = name + (item.joiner if item else ": " if has_braces else "=")
            entries.append(self._entry(prefix, value, origin, item))
        return Group(opening, entries, "}" if has_braces else ")", layout)

    def _new_spreads(self, cfg: ConfigDict) -> tuple[list[Entry], dict[Any, Entry], set[Any]]:
        """`**helper`, where a new dict has taken all that a helper holds."""
        for key in cfg:
            name, entries = self._around.helper_around(cfg.origin_of(key)) or ("", None)
            if isinstance(entries, dict) and 1 < len(entries) < len(cfg):
                taken = {other: cfg[other] for other in cfg if other in entries}
                if same(taken, entries):
                    return [], {next(iter(taken)): Entry("**", Text(name))}, set(taken)
        return [], {}, set()

    def _sequence(self, items: Any) -> Group:
        opening, closing, kind = ("[", "]", ast.List) if isinstance(items, list) else ("(", ")", ast.Tuple)
        layout = self._layout(items, lambda node: isinstance(node, kind))
        matches = matching_items(self.evaluate, items, layout) if layout else {}
        entries, index = [], 0
        while index < len(items):
            item, length = matches.get(index, (None, 1))
            if item and layout and isinstance(item.node, ast.Starred):
                entries.append(Entry("", Text.of(layout.source, item.node), item))
            else:
                own = getattr(items[index], "origin", None)
                written = Origin(layout.source, item.node) if item and layout else own
                entries.append(self._entry(item.joiner if item else "", items[index], written, item))
            index += length
        return Group(opening, entries, closing, layout)

    def _entry(self, prefix: str, value: Any, origin: Origin | None, item: Item | None) -> Entry:
        entry = Entry(prefix, self.express(value, origin), item)
        for one in chain(origin):
            if one.node in self._commented or not self._around.is_own(one.source):
                continue
            self._commented.add(one.node)
            if item and item.node is one.node:
                continue
            if old := item_of(one, self._around.layouts):
                above, comment = stripped(old.before.lines), old.after.comment
            else:
                above, comment = self._around.comments_of_statement(one)
            entry.above += [] if is_code(above) else above
            if entry.comment or (item and item.after.comment):
                entry.above += stripped([comment])
            else:
                entry.comment = comment
        if reason := getattr(value, "reason", None):
            entry.above.append(f"# {reason}")
        return entry


def _is_written(source: Source, node: ast.expr) -> bool:
    """Whether `node` is in the text, rather than a name that stands for what a statement bound."""
    return not isinstance(node, ast.Name) or (
        node.lineno == last_line(node) and source.segment(node) == node.id
    )


def _splice(source: Source, outer: ast.expr, inner: ast.expr, value: Document) -> Splice:
    whole = Text.of(source, outer)
    before = source.text[source.start(outer) : source.start(inner)]
    return Splice(
        Text(before, whole.indent, whole.column), value, source.text[source.end(inner) : source.end(outer)]
    )


def _is_keyword(name: str) -> bool:
    """Whether `name=` can be written in a call. Python would normalise other letters."""
    return name.isidentifier() and name.isascii() and not keyword.iskeyword(name)
