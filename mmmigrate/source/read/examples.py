"""Values that an expression may have when the config runs, as far as its code shows."""

from __future__ import annotations

import ast
import contextlib
import itertools
from typing import Any, Callable, Iterable, Tuple

from mmmigrate.source.read.budget import Budget, Exhausted, Unknown
from mmmigrate.source.read.effect import ABSENT
from mmmigrate.source.read.operations import operate
from mmmigrate.source.read.values import Imported
from mmmigrate.source.tree import ANYTHING, Example, Opaque, adopt, clone, same

Peek = Callable[[ast.expr], Any]
Examples = Tuple[Example, ...]

_MAX_EXAMPLES = 6
_NONE = Example(None, is_exact=True)
_TEXT, _INTEGER = (Example("unknown"),), (Example(37),)
_TRUTH = (Example(True, is_exact=True), Example(False, is_exact=True))
_TEXTS = (Example(["unknown", "unknown"]),)
_RESULTS: dict[str, Examples] = {
    **dict.fromkeys(("int", "len", "round", "math.ceil", "math.floor", "os.cpu_count"), _INTEGER),
    **dict.fromkeys(("float", "math.sqrt", "math.log", "time.time"), (Example(0.37),)),
    **dict.fromkeys(("bool", "any", "all", "isinstance"), _TRUTH),
    **{f"os.path.{name}": _TRUTH for name in ("exists", "isfile", "isdir")},
    **dict.fromkeys(("str", "repr", "input", "os.getcwd", "os.fspath", "time.strftime"), _TEXT),
    **{
        f"os.path.{name}": _TEXT
        for name in ("join", "abspath", "realpath", "relpath", "normpath", "dirname", "basename")
    },
    **dict.fromkeys(("os.path.expanduser", "os.path.expandvars"), _TEXT),
    **dict.fromkeys(("os.listdir", "glob.glob"), _TEXTS),
}
_METHOD_RESULTS: dict[str, Examples] = {
    **dict.fromkeys(("format", "join", "replace", "lower", "upper", "zfill", "strftime", "read"), _TEXT),
    **dict.fromkeys(("strip", "lstrip", "rstrip", "as_posix", "read_text"), _TEXT),
    **dict.fromkeys(("startswith", "endswith", "exists"), _TRUTH),
    **dict.fromkeys(("split", "rsplit", "splitlines", "readlines"), _TEXTS),
    **dict.fromkeys(("randint", "device_count"), _INTEGER),
}


def examples_of_value(value: Any) -> Examples:
    return value.examples if isinstance(value, Opaque) else (Example(clone(value), is_exact=True),)


def distinct(examples: Iterable[Example]) -> Examples:
    """Each exact example, and one stand-in of each type."""
    found: list[Example] = []
    for new in examples:
        if not any(
            same(new, old) if new.is_exact else type(new.value) is type(old.value) and not old.is_exact
            for old in found
        ):
            found.append(new)
    return tuple(found[:_MAX_EXAMPLES]) or ANYTHING


def examples_of(node: ast.expr, peek: Peek) -> Examples:
    """`peek` gives the value of an expression that has no unknown part, else ABSENT."""
    if isinstance(node, ast.BinOp):
        return _computed(type(node.op), examples_of(node.left, peek), examples_of(node.right, peek))
    if (value := peek(node)) is not ABSENT:
        return examples_of_value(value)
    if isinstance(node, ast.IfExp):
        return distinct([*examples_of(node.body, peek), *examples_of(node.orelse, peek)])
    if isinstance(node, ast.BoolOp):
        early = [one for operand in node.values[:-1] for one in examples_of(operand, peek)]
        deciding = [one for one in early if bool(one.value) == isinstance(node.op, ast.Or)]
        return distinct([*deciding, *examples_of(node.values[-1], peek)])
    if isinstance(node, ast.Call):
        return _returned(node, peek)
    if isinstance(node, (ast.ListComp, ast.GeneratorExp)):
        return _sequences(list, examples_of(node.elt, peek))
    if isinstance(node, (ast.List, ast.Tuple)):
        return _sequences(list if isinstance(node, ast.List) else tuple, ANYTHING)
    if isinstance(node, ast.Compare) or (isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)):
        return _TRUTH
    is_variable = isinstance(node, ast.Subscript) and _dotted(node.value, peek) == "os.environ"
    return _TEXT if is_variable or isinstance(node, ast.JoinedStr) else ANYTHING


def _dotted(node: ast.expr, peek: Peek) -> str:
    value = peek(node) if isinstance(node, (ast.Name, ast.Attribute)) else None
    return value.dotted if isinstance(value, Imported) else ""


def _returned(call: ast.Call, peek: Peek) -> Examples:
    name = _dotted(call.func, peek)
    if name in ("os.getenv", "os.environ.get"):
        default = [*call.args[1:], *(keyword.value for keyword in call.keywords)]
        return distinct([*_TEXT, *(examples_of(default[0], peek) if default else [_NONE])])
    if name in ("list", "sorted", "tuple") and call.args:
        whole = [one.value for one in examples_of(call.args[0], peek) if isinstance(one.value, (list, tuple))]
        items = [Example(item) for value in whole for item in value[:1]]
        return _sequences(tuple if name == "tuple" else list, distinct(items))
    if name in ("min", "max", "abs") and (len(call.args) > 1 or name == "abs"):
        numbers = (one for node in call.args for one in examples_of(node, peek))
        return distinct(Example(37 if type(one.value) is not float else 0.37) for one in numbers)
    return _RESULTS.get(name) or _METHOD_RESULTS.get(getattr(call.func, "attr", ""), ANYTHING)


def _sequences(kind: type, items: Examples) -> Examples:
    return tuple(Example(kind([one.value] * 2)) for one in items if one.value is not None) or ANYTHING


def _computed(operator: type, lefts: Examples, rights: Examples) -> Examples:
    if operator is ast.Div and all(isinstance(one.value, str) for one in rights):
        return _TEXT  # A pathlib path, which mmdet takes where it takes text.
    results = []
    for left, right in itertools.product(lefts, rights):
        with contextlib.suppress(ArithmeticError, LookupError, TypeError, ValueError, Unknown, Exhausted):
            value = adopt(operate(operator, left.value, right.value, Budget()))
            results.append(Example(value, left.is_exact and right.is_exact))
    return distinct(results)
