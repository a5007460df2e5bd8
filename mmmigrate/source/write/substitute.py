"""An unknown value's code, for a place where its variables are gone or hold other values."""

from __future__ import annotations

import ast
import re
from typing import Any

from mmmigrate.source.read.values import Function, Imported, Lazy, Unfollowed
from mmmigrate.source.text import Source
from mmmigrate.source.tree import Opaque, same
from mmmigrate.source.write.pairing import Evaluate
from mmmigrate.source.write.style import Style

_NEED_NO_BRACKETS = (ast.Call, ast.Subscript, ast.Attribute, ast.JoinedStr, ast.List, ast.ListComp)
_PLAIN_TEXT = re.compile(r"[^'\"{}\\\n]*")


class Substituter:
    """Writes old values in place of variables. The caller checks the result by evaluating it."""

    def __init__(self, evaluate: Evaluate, style: Style) -> None:
        self._evaluate, self._style = evaluate, style

    def code(self, value: Opaque) -> str:
        node, origin = value.node, value.origin
        if isinstance(value, Unfollowed) or origin is None:
            return getattr(value, "name", "None")
        if isinstance(node, ast.BinOp) and not hasattr(node, "lineno"):  # A rule has added a number.
            left = self._bracketed(self._restated(node.left, value, origin.source), node.left)
            return f"{left} {'+' if isinstance(node.op, ast.Add) else '-'} {getattr(node.right, 'value', 0)}"
        return self._restated(node, value, origin.source)

    def _restated(self, node: ast.expr, value: Opaque, source: Source) -> str:
        if node in value.inputs:
            old = value.inputs[node]
            if self._is_stale(node, old, source):
                return self.code(old) if isinstance(old, Opaque) else self._literal(old, self._style)
            return getattr(node, "id", None) or source.segment(node)
        if isinstance(node, ast.JoinedStr):
            return self._f_string(node, value, source)
        pieces, position = [], source.start(node)
        for inner in sorted(_replaceable(node, value), key=source.start):
            new = self._restated(inner, value, source)
            if new != source.segment(inner):
                old = value.inputs.get(inner)
                new = self._bracketed(new, old.node) if isinstance(old, Opaque) else new
                pieces += [source.text[position : source.start(inner)], f"({new})" if new[0] == "-" else new]
                position = source.end(inner)
        return "".join([*pieces, source.text[position : source.end(node)]])

    def _f_string(self, node: ast.JoinedStr, value: Opaque, source: Source) -> str:
        """Before Python 3.12, the nodes in an f-string do not tell where they stand."""
        text = source.segment(node)
        inner_style = Style(quote="'" if text.endswith('"') else '"')
        for inner in ast.walk(node):
            if inner in value.inputs and isinstance(inner, ast.expr):
                old, pattern = value.inputs[inner], _pattern(inner)
                if not self._is_stale(inner, old, source):
                    continue
                if isinstance(old, (str, int, float)) and _PLAIN_TEXT.fullmatch(format(old)):
                    text = re.sub(rf"\{{\s*{pattern}\s*\}}", format(old), text)
                new = self._literal(old, inner_style).replace(text[-1], inner_style.quote)
                field = re.compile(rf"(\{{[^{{}}]*?)(?<![\w.'\"]){pattern}(?![\w'\"])")
                text = field.sub(lambda match, new=new: match[1] + new, text)  # type: ignore[misc]
        return text[1:] if text[0] == "f" and "{" not in text else text

    def _is_stale(self, node: ast.expr, old: Any, source: Source) -> bool:
        now = self._evaluate(source, node)  # This also defines what it needs, where that can be done.
        return not isinstance(old, (Function, Imported, Lazy)) and not same(now, old)

    def _literal(self, value: Any, style: Style) -> str:
        if isinstance(value, Opaque):
            return self._bracketed(self.code(value), value.node)
        if isinstance(value, dict):
            entries = (f"{self._literal(k, style)}: {self._literal(v, style)}" for k, v in value.items())
            return f"{{{', '.join(entries)}}}"
        if isinstance(value, (list, tuple)):
            items = ", ".join(self._literal(item, style) for item in value)
            return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
        return style.literal(value)

    def _bracketed(self, code: str, node: ast.expr) -> str:
        is_atom = code.isidentifier() or isinstance(node, _NEED_NO_BRACKETS)
        return code if is_atom else f"({code})"


def _replaceable(node: ast.AST, value: Opaque) -> list[ast.expr]:
    """The inputs and f-strings in `node`."""
    found = []
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.expr) and (child in value.inputs or isinstance(child, ast.JoinedStr)):
            found.append(child)
        else:
            found += _replaceable(child, value)
    return found


def _pattern(node: Any) -> str:
    """A regular expression for the text of `name`, `name['key']` or `name.key`."""
    if isinstance(node, ast.Subscript):
        key = node.slice.value if type(node.slice).__name__ == "Index" else node.slice  # type: ignore[attr-defined]
        return rf"{_pattern(node.value)}\[\s*{_pattern(key)}\s*\]"
    if isinstance(node, ast.Attribute):
        return rf"{_pattern(node.value)}\.{node.attr}"
    if isinstance(node, ast.Constant):
        return rf"['\"]?{re.escape(str(node.value))}['\"]?"
    return node.id if isinstance(node, ast.Name) else r"[^\[\]]+"
