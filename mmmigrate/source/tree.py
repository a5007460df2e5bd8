"""A config as plain data: dicts, lists, tuples and scalars that remember where they were written.

A value that a rule moves keeps its `origin`, which is how its expression and comments follow it.
`True`, `False` and `None` cannot carry one, so dicts also keep an origin for each key:
use `rename` and `move`, not `pop` and assignment, to take that along.
"""

from __future__ import annotations

import ast
import copy
from typing import TYPE_CHECKING, Any, Dict, Iterable, Iterator, NamedTuple, Sequence, TypeVar
from typing import List as _List
from typing import Tuple as _Tuple

from mmmigrate.findings import Place
from mmmigrate.knowledge.compat import stock_name
from mmmigrate.source.fingerprint import fingerprint

if TYPE_CHECKING:
    from mmmigrate.source.text import Source

T = TypeVar("T")

_set = dict.__setitem__


class Origin:
    """The expression that a value came from."""

    __slots__ = ("node", "offset", "source", "under")

    def __init__(self, source: Source, node: ast.expr, under: Origin | None = None, offset: int = 0) -> None:
        self.source = source
        self.node = node
        self.under = under
        """What this overrides or copies: the same key in a `_base_` file, or an earlier value."""
        self.offset = offset
        """What a rule has added to the expression's value."""

    @property
    def place(self) -> Place:
        return Place(self.source.path, self.node.lineno)


def chain(origin: Origin | None) -> Iterator[Origin]:
    """An origin, and all that it overrides."""
    while origin:
        yield origin
        origin = origin.under


class Int(int):
    origin: Origin | None = None


class Float(float):
    origin: Origin | None = None


class Str(str):
    origin: Origin | None = None


class Tuple(_Tuple[Any, ...]):
    origin: Origin | None = None


class List(_List[Any]):
    origin: Origin | None = None


class Example(NamedTuple):
    """A value that an unknown one may have."""

    value: Any
    is_exact: bool = False
    """The config names this very value. Otherwise it stands in for any value of its type."""


ANYTHING = (Example("unknown"), Example(37), Example(["unknown", "unknown"]), Example(None))


class Opaque:
    """A value that only running the config would give. It is copied through as written."""

    examples: tuple[Example, ...] = ANYTHING
    shares: Sequence[Any] = ()
    """The config's values that it may be, or hold."""
    code: Sequence[ast.AST] = ()
    """The config's functions that using it may run."""

    def __init__(self, node: ast.expr, inputs: dict[ast.expr, Any], origin: Origin | None = None) -> None:
        self.node = node
        self.inputs = inputs
        """The values that the variables in the expression had, by their nodes."""
        self.origin = origin
        self.fingerprint = fingerprint(node, inputs)
        self.indirect_inputs: set[int] = set().union(*(one.indirect_inputs for one in opaque_values(inputs)))
        """The fingerprints of what it reads through the config's functions or the environment."""

    @property
    def may_be_container(self) -> bool:
        return any(isinstance(example.value, (dict, list, tuple)) for example in self.examples)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Opaque) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return self.fingerprint

    def __repr__(self) -> str:
        return f"<{self.origin.source.segment(self.origin.node)}>" if self.origin else "<unknown>"


class ConfigDict(Dict[Any, Any]):
    """A dict of a config. Plain dicts and lists assigned into it become ConfigDicts and Lists."""

    __slots__ = ("origin", "origins")

    def __init__(self, *items: Any, **keywords: Any) -> None:
        self.origin: Origin | None = None
        self.origins: dict[Any, Origin] = {}
        if items or keywords:
            self.update(*items, **keywords)

    def __setitem__(self, key: Any, value: Any) -> None:
        _set(self, key, adopt(value) if type(value) in _PLAIN_CONTAINERS else value)

    def update(self, *items: Any, **keywords: Any) -> None:
        for key, value in dict(*items, **keywords).items():
            self[key] = value
        if items and isinstance(items[0], ConfigDict):
            self.origins.update(items[0].origins)

    def setdefault(self, key: Any, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
        return self[key]

    @property
    def type(self) -> str | None:
        """The registered name that this dict builds, if it names one."""
        name = self.get("type")
        return name if isinstance(name, str) else None

    def find(self, path: str, default: Any = None) -> Any:
        """The value at a dotted path of keys."""
        if "." not in path:
            return self.get(path, default)
        value: Any = self
        for key in path.split("."):
            if not isinstance(value, dict) or key not in value:
                return default
            value = value[key]
        return value

    def dict_at(self, path: str) -> ConfigDict | None:
        """The dict at a dotted path, if a dict is there."""
        value = self.find(path)
        return value if isinstance(value, ConfigDict) else None

    def dicts_at(self, path: str) -> list[ConfigDict]:
        """The dicts at a dotted path, where each step may be one dict or a list of them."""
        found = [self]
        for key in path.split("."):
            found = [item for cfg in found for item in as_list(cfg.get(key)) if isinstance(item, ConfigDict)]
        return found

    def put(self, key: Any, value: Any, *, at: Any) -> None:
        """Set `key`. If it is new it goes just before the key `at`, or last if there is none."""
        is_new = key not in self
        self[key] = value
        if is_new and at in self:
            keys = list(self)
            for later in keys[keys.index(at) : -1]:
                dict.__setitem__(self, later, self.pop(later))

    def rename(self, old: Any, new: Any) -> None:
        """Give a key another name, if it is there. A value under the new name is replaced."""
        if old in self:
            self.put(new, self[old], at=old)
            self.move(old, self, new)

    def move(self, key: Any, to: ConfigDict, name: Any = None) -> None:
        """Move an entry, if it is there, to another dict and optionally another name."""
        if key in self:
            name = key if name is None else name
            to[name] = self.pop(key)
            if key in self.origins:
                to.origins[name] = self.origins.pop(key)

    def discard(self, *keys: Any) -> None:
        for key in keys:
            self.pop(key, None)

    def origin_of(self, key: Any) -> Origin | None:
        """The expression written for `key`."""
        return self.origins.get(key) or getattr(self.get(key), "origin", None)

    def place(self, key: Any = None) -> Place | None:
        """Where `key` is written, else where the dict or its first traceable entry is."""
        origin = self.origin_of(key) or self.origin
        if origin:
            return origin.place
        return next(filter(None, (place(self[key]) for key in self)), None)


_TAGGED: dict[type, type] = {int: Int, float: Float, str: Str, Int: Int, Float: Float, Str: Str}
_PLAIN_CONTAINERS = frozenset({dict, list, tuple})
_CONTAINERS: frozenset[type] = frozenset({ConfigDict, List, Tuple}) | _PLAIN_CONTAINERS


def tag(value: Any, origin: Origin | None) -> Any:
    """A scalar with this origin. Containers keep their own."""
    kind = _TAGGED.get(type(value))
    if kind is None:
        return value
    tagged = kind(value)
    tagged.origin = origin
    return tagged


def replacing(old: Any, new: Any) -> Any:
    """`new`, standing where `old` stood: it takes over the comments and layout."""
    origin = getattr(old, "origin", None)
    new = adopt(new)
    if isinstance(new, (ConfigDict, List, Tuple)):
        new.origin = origin
    return tag(new, origin)


def explained(value: Any, reason: str) -> Any:
    """A number, a string or an unknown value that is written with `reason` as its comment.

    Use it where a reader would take the value for a mistake. To explain a dict, explain its `type`.
    """
    value = copy.copy(value) if isinstance(value, Opaque) else tag(value, getattr(value, "origin", None))
    value.reason = reason
    return value


def offset(value: Any, amount: int) -> Any:
    """An integer plus `amount`, written as `n - 1` where it was `n` and as `n` where it was `n + 1`."""
    old = getattr(value, "origin", None)
    origin = old and Origin(old.source, old.node, old.under, old.offset + amount)
    if isinstance(value, Opaque):
        base, total = split_offset(value.node, amount)
        sign = ast.Add() if total > 0 else ast.Sub()
        node = ast.BinOp(base, sign, ast.Constant(abs(total), None)) if total else base
        return Opaque(node, {base: value, **value.inputs} if base is value.node else value.inputs, origin)
    return tag(value + amount, origin)


def split_offset(node: ast.expr, amount: int) -> tuple[ast.expr, int]:
    """`node + amount` as an expression and an integer, with a literal term of `node` folded in."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, (ast.Add, ast.Sub)):
        adds = isinstance(node.op, ast.Add)
        if isinstance(node.right, ast.Constant) and type(node.right.value) is int:
            return node.left, amount + (node.right.value if adds else -node.right.value)
        if adds and isinstance(node.left, ast.Constant) and type(node.left.value) is int:
            return node.right, amount + node.left.value
    return node, amount


def adopt(value: Any) -> Any:
    """`value` with plain containers turned into those of this module."""
    kind = type(value)
    if kind not in _PLAIN_CONTAINERS:
        return value
    if kind is dict:
        return ConfigDict(value)
    return (List if kind is list else Tuple)(map(adopt, value))


def clone(value: T) -> T:
    """A deep copy that shares no container with `value` and keeps every origin."""
    kind = type(value)
    if kind not in _CONTAINERS:
        return value
    old: Any = value
    new: Any
    if kind is ConfigDict or kind is dict:
        new = shallow(old)
        for key, item in old.items():
            if type(item) in _CONTAINERS:
                _set(new, key, clone(item))
        return new  # type: ignore[no-any-return]
    items = old if _CONTAINERS.isdisjoint(map(type, old)) else map(clone, old)
    new = List(items) if kind is List or kind is list else Tuple(items)
    new.origin = getattr(old, "origin", None)
    return new  # type: ignore[no-any-return]


def shallow(cfg: dict[Any, Any]) -> ConfigDict:
    """A copy that shares its values with `dict`."""
    new = dict.__new__(ConfigDict)
    dict.update(new, cfg)
    if isinstance(cfg, ConfigDict):
        new.origin, new.origins = cfg.origin, cfg.origins.copy()
    else:
        new.origin, new.origins = None, {}
    return new


def plain(value: Any) -> Any:
    """A deep copy made of built-in types only, apart from opaque values."""
    if isinstance(value, dict):
        return {plain(key): plain(item) for key, item in value.items()}
    for container in (list, tuple):
        if isinstance(value, container):
            return container(map(plain, value))
    return type(value).__bases__[0](value) if isinstance(value, (Int, Float, Str)) else value


def same(one: Any, other: Any) -> bool:
    """Equality that tells 1 from 1.0 and True, and takes NaN for itself."""
    if one is other:
        return True
    if isinstance(one, dict):
        return (
            isinstance(other, dict)
            and one.keys() == other.keys()
            and all(map(same, one.values(), map(other.__getitem__, one)))
        )
    if isinstance(one, (list, tuple)):
        kind = list if isinstance(one, list) else tuple
        return isinstance(other, kind) and len(one) == len(other) and all(map(same, one, other))  # type: ignore[arg-type,call-overload,unused-ignore]
    if isinstance(one, Opaque):
        return bool(one == other)
    if _TAGGED.get(type(one), type(one)) is not _TAGGED.get(type(other), type(other)):
        return False
    return bool(one == other or (one != one and other != other))


def as_list(value: Any) -> list[Any]:
    """mmdet takes one item or several in many places: this gives the items either way."""
    if isinstance(value, (list, tuple)):
        return list(value)
    return [] if value is None else [value]


def place(value: Any) -> Place | None:
    """Where a value is written, if it remembers."""
    if isinstance(value, ConfigDict):
        return value.place()
    origin: Origin | None = getattr(value, "origin", None)
    return origin.place if origin else None


def walk(value: Any) -> list[ConfigDict]:
    """Every dict at or under `value`, parents first. Plain dicts put into a list are adopted."""
    found: list[ConfigDict] = []
    _visit((value,), found)
    return found


def _visit(items: Iterable[Any], found: list[ConfigDict]) -> None:
    for item in items:
        kind = type(item)
        if kind is ConfigDict:
            found.append(item)
            _visit(item.values(), found)
        elif kind in _CONTAINERS:
            if kind is dict:
                _visit(item.values(), found)
            elif not _CONTAINERS.isdisjoint(map(type, item)):
                if kind is List and not _PLAIN_CONTAINERS.isdisjoint(map(type, item)):
                    item[:] = map(adopt, item)
                _visit(item, found)


def containers(value: Any) -> Iterator[Any]:
    """Every dict, list and tuple at or under `value`, parents first."""
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, (dict, list, tuple)):
            yield value
            pending.extend(reversed(list(value.values()) if isinstance(value, dict) else value))


def opaque_values(value: Any) -> Iterator[Opaque]:
    """Every value at or under `value` that could not be evaluated."""
    if isinstance(value, Opaque):
        yield value
    elif isinstance(value, (dict, list, tuple)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from opaque_values(item)


def type_of(cfg: ConfigDict) -> str | None:
    """The registered name, also where it has a scope, is an imported class or is a subclass of ours."""
    value = cfg.get("type")
    if isinstance(value, Opaque) and isinstance(value.node, ast.Name) and value.node.id[0].isupper():
        return value.node.id
    return cfg.type and stock_name(cfg.type.replace("mmdet.", "", 1))


def is_int(value: Any) -> bool:
    return isinstance(value, int) and not isinstance(value, bool)


def is_number(value: Any) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool)


def is_pair(value: Any) -> bool:
    """Whether this is two numbers, such as a size."""
    return isinstance(value, (list, tuple)) and len(value) == 2 and all(map(is_number, value))
