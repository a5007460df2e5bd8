"""The operators, functions and methods that a config may use and still be read without running it."""

from __future__ import annotations

import ast
import builtins
import itertools
import math
import operator
import posixpath
import re
import string
from typing import Any, Callable, Iterator

from mmmigrate.source.read.budget import Budget, Unknown, check_integer_bits
from mmmigrate.source.tree import ConfigDict, shallow

OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitOr: operator.or_,
    ast.BitAnd: operator.and_,
    ast.BitXor: operator.xor,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, container: item in container,
    ast.NotIn: lambda item, container: item not in container,
}

CONSTANTS = {"math.pi": math.pi, "math.e": math.e, "math.inf": math.inf, "os.sep": "/", "os.path.sep": "/"}


def _shallow_copy(value: Any) -> Any:
    return type(value)(value) if isinstance(value, (dict, list)) else value


def _deep_copy(value: Any, copies: dict[int, Any] | None = None) -> Any:
    """What the original holds twice, the copy holds twice."""
    copies = {} if copies is None else copies
    if not isinstance(value, (dict, list, tuple)):
        return value
    if id(value) not in copies:
        new: Any
        if isinstance(value, ConfigDict):
            new = shallow(value)
            dict.update(new, {key: _deep_copy(item, copies) for key, item in value.items()})
        else:
            new = type(value)(_deep_copy(item, copies) for item in value)
            if hasattr(value, "origin"):
                new.origin = value.origin
        copies[id(value)] = new
    return copies[id(value)]


def _sum(items: Any, start: Any = 0) -> Any:
    if isinstance(start, (list, tuple)):  # Python copies the sequence once for each item.
        joined = [*start, *(item for part in items for item in part)]
        return joined if isinstance(start, list) else tuple(joined)
    return sum(items, start + 0)


def _zip(*columns: Any, strict: bool = False) -> Iterator[Any]:
    """`strict` came with Python 3.10, which the config may run on though we do not."""
    end = object()
    for row in itertools.zip_longest(*columns, fillvalue=end) if strict else zip(*columns):
        if any(item is end for item in row):
            raise ValueError("zip() arguments differ in length")
        yield row


def _round(number: Any, digits: Any = None) -> Any:
    check_integer_bits(abs(digits or 0))
    return round(number, digits)


# These do not look at the items, so those may be unknown.
ITERATING: dict[str, Callable[..., Any]] = {
    "zip": _zip,
    "enumerate": enumerate,
    "iter": iter,
    "reversed": reversed,
}
COPYING: dict[str, Callable[..., Any]] = {"copy.copy": _shallow_copy, "copy.deepcopy": _deep_copy}
COMPUTING: dict[str, Callable[..., Any]] = {
    **{f.__name__: f for f in (abs, bool, divmod, float, int, max, min, range, repr, sorted, str)},
    **{
        f"math.{n}": getattr(math, n) for n in ("ceil", "floor", "sqrt", "log", "log2", "log10", "exp", "pow")
    },
    **{f"os.path.{n}": getattr(posixpath, n) for n in ("join", "basename", "dirname", "splitext", "split")},
    "os.path.normpath": posixpath.normpath,
    "round": _round,
    "sum": _sum,
}

MUTATING_METHODS = frozenset(
    {"append", "clear", "extend", "insert", "pop", "remove", "reverse", "setdefault", "sort", "update"}
)
_CONTAINER_METHODS = MUTATING_METHODS | {"count", "get", "index"}
_TEXT_METHODS = frozenset(
    """
    capitalize count endswith find format index isdigit join lower lstrip partition replace rpartition rsplit
    rstrip split splitlines startswith strip title upper zfill
    """.split()  # noqa: SIM905
)
_READING_MODULES = frozenset(
    """
    collections copy datetime glob itertools json logging math numpy os pathlib pickle pprint random re time
    torch warnings yaml
    """.split()  # noqa: SIM905
)
_WIDTH = re.compile(r"\d+")
_PERCENT_FIELD = re.compile(r"%[^a-zA-Z%]*")


def only_reads(function: str, method: str) -> bool:
    """Whether a call leaves its arguments as they are. `function` is its dotted name, if that is known."""
    if function:
        is_builtin = hasattr(builtins, function) and function not in ("setattr", "delattr", "getattr", "next")
        return is_builtin or (function.partition(".")[0] in _READING_MODULES and "shuffle" not in function)
    return method in _TEXT_METHODS or method in _CONTAINER_METHODS or method in ("write", "add_argument")


def operate(kind: type, left: Any, right: Any, budget: Budget) -> Any:
    """`left op right`, refused before it is computed if the result would be huge."""
    if kind not in OPERATORS:
        raise Unknown
    if isinstance(left, int) and isinstance(right, int):
        if kind is ast.Pow and abs(left) > 1:
            check_integer_bits(min(right, 2**32) * math.log2(abs(left)))
        elif kind is ast.LShift:
            check_integer_bits(right + left.bit_length())
        elif kind is ast.Mult:
            check_integer_bits(left.bit_length() + right.bit_length())
    elif kind is ast.Mult:
        for sequence, times in ((left, right), (right, left)):
            if isinstance(times, int) and isinstance(sequence, (str, bytes, list, tuple)):
                budget.spend(len(sequence) * times)
    elif kind is ast.Mod and isinstance(left, (str, bytes)):
        fields = _PERCENT_FIELD.findall(left) if isinstance(left, str) else ["*"]
        for field in fields:
            pay_for_format(field, right if isinstance(right, dict) else None, budget)
        budget.visit(right, known=True)
    for operand in (left, right):
        if isinstance(operand, (str, bytes)):
            budget.spend_on_text(len(operand))
        elif isinstance(operand, (list, tuple, dict)):
            budget.spend(len(operand))
    return OPERATORS[kind](left, right)


def pay_for_format(specification: str, value: Any, budget: Budget) -> None:
    if "*" in specification or "{" in specification:
        raise Unknown
    budget.spend(sum(int(width[:12]) for width in _WIDTH.findall(specification)))
    budget.visit(value, known=True)


def call_method(owner: Any, name: str, arguments: list[Any], keywords: dict[str, Any], budget: Budget) -> Any:
    if isinstance(owner, str) and name in _TEXT_METHODS:
        budget.visit([owner, arguments, keywords], known=True)
        _pay_for_growth(owner, name, arguments, keywords, budget)
    elif isinstance(owner, (dict, list)) and name == "copy":
        budget.spend(len(owner))
        return _shallow_copy(owner)
    elif isinstance(owner, (dict, list, tuple)) and name in _CONTAINER_METHODS:
        if name in ("count", "index", "remove", "sort"):
            budget.visit([owner, arguments, keywords], known=True)
        elif name in ("extend", "update"):
            budget.visit(arguments, known=any(isinstance(argument, range) for argument in arguments))
        elif isinstance(owner, dict):
            budget.visit(arguments[:1], known=True)
    else:
        raise Unknown
    return getattr(owner, name)(*arguments, **keywords)


def _pay_for_growth(text: str, method: str, arguments: list[Any], keywords: Any, budget: Budget) -> None:
    if method == "format":
        for _, field, specification, _ in string.Formatter().parse(text):
            if field and "." in field:  # This would read attributes of our own objects.
                raise Unknown
            pay_for_format(specification or "", [arguments, keywords], budget)
    elif method == "replace":
        budget.spend_on_text(text.count(arguments[0]) * len(arguments[1]))
    elif method == "join":
        budget.spend_on_text(len(text) * len(arguments[0]))
    elif method == "zfill":
        budget.spend(arguments[0])
    elif "split" in method:
        budget.spend(len(text) // 4)
