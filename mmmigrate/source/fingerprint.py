"""A number that is equal for two pieces of code if they compute the same from the same values.

An input counts by its value and not by its name, so `root + name` has the fingerprint of `root + 'a'`
where `name` is 'a'.
"""

from __future__ import annotations

import ast
from typing import Any, Iterator, Mapping


def fingerprint(code: Any, inputs: Mapping[Any, Any]) -> int:
    """`code` is a node or a value. `inputs` has the values of some of the nodes in it."""
    if isinstance(code, ast.AST):
        if code in inputs:
            return fingerprint(inputs[code], {})
        return _of_node(code, inputs)
    if isinstance(code, dict):
        return _joined("Dict", [list(code), list(code.values())], inputs)
    if isinstance(code, (list, tuple)):
        return _joined("List" if isinstance(code, list) else "Tuple", code, inputs)
    return getattr(code, "fingerprint", None) or hash(repr(code))


def _of_node(node: ast.AST, inputs: Mapping[Any, Any]) -> int:
    if isinstance(node, ast.Constant):
        return hash(repr(node.value))
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub) and type(node.operand) is ast.Constant:
        return hash(f"-{node.operand.value!r}")
    if isinstance(node, (ast.List, ast.Tuple)):
        return _joined(type(node).__name__, node.elts, inputs)
    if isinstance(node, ast.JoinedStr):
        runs = list(_runs(node, inputs))
        return _joined("JoinedStr", runs, inputs) if len(runs) > 1 else hash(repr(runs[0]))
    return _joined(type(node).__name__, [value for _, value in ast.iter_fields(node)], inputs)


def _joined(kind: str, parts: Any, inputs: Mapping[Any, Any]) -> int:
    return hash((kind, *(fingerprint(part, inputs) for part in parts)))


def _runs(node: ast.JoinedStr, inputs: Mapping[Any, Any]) -> Iterator[Any]:
    """The parts of an f-string, with the plain fields whose values are known turned into text."""
    text = ""
    for part in node.values:
        is_plain = isinstance(part, ast.FormattedValue) and part.conversion < 0 and not part.format_spec
        inner = getattr(part, "value", None) if is_plain else part
        value = inputs.get(inner, inner.value if isinstance(inner, ast.Constant) else None)
        if isinstance(value, (str, int, float)):
            text += format(value)
        else:
            yield from (text, part)
            text = ""
    yield text
