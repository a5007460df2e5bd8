"""How a dict, list or tuple is laid out in the text: its items with the space and comments around each.

`ast` forgets all that, so this asks libcst. Importing libcst costs more than the rest of a migration,
so it waits until a literal has to change.
"""

from __future__ import annotations

import ast
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from mmmigrate.source.text import Source

if TYPE_CHECKING:
    import libcst

_BRACKETS: dict[type, tuple[str, str]] = {ast.List: ("[", "]"), ast.Dict: ("{", "}"), ast.Tuple: ("(", ")")}


class Gap(NamedTuple):
    """What stands between two tokens."""

    rest_of_line: str = ""
    lines: tuple[str, ...] = ()
    """Whole lines, blank or comments."""
    indent: str | None = None
    """That of the next token, if it starts a line."""

    @classmethod
    def of(cls, text: str) -> Gap:
        first, *rest = text.replace("\\\n", "\n").split("\n") if "#" not in text else text.split("\n")
        return cls(first, tuple(rest[:-1]), rest[-1]) if rest else cls(first)

    @property
    def comment(self) -> str:
        """The comment that ends the first line, with the space before it."""
        return self.rest_of_line if "#" in self.rest_of_line else ""


@dataclass(frozen=True, eq=False)
class Item:
    before: Gap
    key: str
    """As written: `name`, `'name'`, `**`, or nothing."""
    joiner: str
    """From the key to the value: `=` or `:` with their spaces, and opening parentheses."""
    node: ast.expr
    suffix: str
    """From the value to the comma."""
    after: Gap
    key_node: ast.expr | None = None


@dataclass(frozen=True, eq=False)
class Layout:
    source: Source
    node: ast.expr
    opening: str
    items: list[Item]
    closing: str
    last_gap: Gap
    ends_with_comma: bool

    @cached_property
    def by_node(self) -> dict[ast.expr, Item]:
        return {item.node: item for item in self.items}


def children(node: ast.AST) -> list[ast.expr] | None:
    """The values in a literal, in the order of the text. None if `node` is no literal."""
    if isinstance(node, (ast.List, ast.Tuple)):
        return node.elts
    if isinstance(node, ast.Dict):
        return node.values
    if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "dict":
        is_plain = not any(isinstance(argument, ast.Starred) for argument in node.args)
        return [*node.args, *(keyword.value for keyword in node.keywords)] if is_plain else None
    return None


class Layouts:
    """Parses each outermost literal once."""

    def __init__(self) -> None:
        self._parsed: dict[ast.expr, libcst.BaseExpression] = {}
        self._layouts: dict[ast.expr, Layout | None] = {}
        self._parents: dict[Source, dict[ast.expr, Any]] = {}

    def parent(self, source: Source, node: ast.expr) -> ast.expr | None:
        """The literal that has `node` as an item."""
        if source not in self._parents:
            outers = ast.walk(source.module)
            self._parents[source] = {inner: outer for outer in outers for inner in children(outer) or ()}
        return self._parents[source].get(node)

    def of(self, source: Source, node: ast.expr) -> Layout | None:
        if node not in self._layouts:
            self._layouts[node] = self._read(source, node)
        return self._layouts[node]

    def _read(self, source: Source, node: ast.expr) -> Layout | None:
        values = children(node)
        if values is None or is_bare_tuple(source, node):
            return None
        import libcst

        try:
            literal: Any = self._parsed.get(node) or libcst.parse_expression(source.segment(node))
        except libcst.ParserSyntaxError:  # Syntax that is newer than this libcst.
            return None
        elements: Any
        if isinstance(literal, libcst.Call):
            opening, closing = f"dict{_code(literal.whitespace_after_func)}(", ")"
            elements, first, last = literal.args, literal.whitespace_before_args, None
        else:
            left, right = _brackets(literal)
            opening, closing = _BRACKETS[type(node)]
            elements, first, last = literal.elements, left.whitespace_after, right.whitespace_before
        gap, items, has_comma = Gap.of(_code(first) + ("" if elements else _code(last))), [], False
        keys = node.keys if isinstance(node, ast.Dict) else [None] * len(values)
        for element, value, key_node in zip(elements, values, keys):
            self._parsed[value] = element.value
            has_comma = element.comma is not libcst.MaybeSentinel.DEFAULT
            space = _code(element.comma.whitespace_after) if has_comma else ""
            space += _code(getattr(element, "whitespace_after_arg", None))
            after = Gap.of(space + (_code(last) if element is elements[-1] else ""))
            key, joiner, suffix = _around(element, value)
            suffix += _code(element.comma.whitespace_before) if has_comma else ""
            items.append(Item(gap, key, joiner, value, suffix, after, key_node))
            gap = after
        return Layout(source, node, opening, items, closing, gap, has_comma)


def is_bare_tuple(source: Source, node: ast.expr) -> bool:
    """Whether `node` is a tuple written without parentheses."""
    if not isinstance(node, ast.Tuple) or not node.elts:
        return False
    before = source.text[source.start(node) : source.start(node.elts[0])]
    after = source.text[source.end(node.elts[0]) : source.end(node)].partition(",")[0]
    return before.count("(") <= (after.count(")") if "," in source.segment(node) and "#" not in after else 0)


def _brackets(literal: Any) -> tuple[Any, Any]:
    if hasattr(literal, "lbracket"):
        return literal.lbracket, literal.rbracket
    if hasattr(literal, "lbrace"):
        return literal.lbrace, literal.rbrace
    return literal.lpar[-1], literal.rpar[0]


def _around(element: Any, value: ast.expr) -> tuple[str, str, str]:
    """The key, joiner and suffix of a libcst element."""
    if isinstance(value, ast.Starred):
        return "", "", ""
    if hasattr(element, "key"):
        key = _code(element.key)
        joiner = f"{_code(element.whitespace_before_colon)}:{_code(element.whitespace_after_colon)}"
    elif getattr(element, "keyword", None):
        key, joiner = element.keyword.value, _code(element.equal)
    else:
        key = "**" if hasattr(element, "whitespace_before_value") else getattr(element, "star", "")
        joiner = ""
    # A tuple's innermost parentheses are part of its ast node.
    own = int(isinstance(value, (ast.Tuple, ast.GeneratorExp)))
    left, right = element.value.lpar[: len(element.value.lpar) - own], element.value.rpar[own:]
    return key, joiner + "".join(map(_code, left)), "".join(map(_code, right))


def _code(node: Any) -> str:
    if node is None:
        return ""
    if type(node).__name__ == "SimpleWhitespace":
        return node.value  # type: ignore[no-any-return]
    import libcst

    return libcst.Module(()).code_for_node(node)
