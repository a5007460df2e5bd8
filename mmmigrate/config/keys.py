"""What the rules make of a single key, or of a change to one: they are run, and their results compared."""

from __future__ import annotations

import ast
import contextlib
import copy
from dataclasses import replace
from functools import lru_cache
from typing import Any, Iterator, NamedTuple, Tuple, Union

from mmmigrate.config.options import Options
from mmmigrate.knowledge.releases import V2
from mmmigrate.knowledge.scripts import USUAL_CONFIG
from mmmigrate.rules.rule import Migration
from mmmigrate.source.read.config import Config, read_text
from mmmigrate.source.tree import ConfigDict, List, Opaque, Origin, clone, same, tag

Path = Tuple[Union[str, int], ...]
ABSENT: Any = object()


class Change(NamedTuple):
    path: Path
    value: Any
    """`ABSENT` where the key goes."""
    span: tuple[int, int] | None = None
    """Set where `path` is a list, and `value` takes the place of these items."""


@lru_cache(maxsize=None)
def usual_config() -> Config:
    return read_text(USUAL_CONFIG, "<usual config>")


def migrated(config: Config, tree: ConfigDict, options: Options) -> Migration:
    """What the rules make of `config`, once its settings are `tree`."""
    source = options.source or (V2 if config is usual_config() else None)
    return replace(options, source=source).migrate(replace(config, tree=tree))


def value_at(tree: Any, path: Path) -> Any:
    for key in path:
        try:
            tree = tree[key]
        except (LookupError, TypeError):
            return ABSENT
    return tree


def origin_at(tree: Any, path: Path) -> Origin | None:
    holder = value_at(tree, path[:-1])
    written = holder.origins.get(path[-1]) if isinstance(holder, ConfigDict) else None
    return getattr(value_at(tree, path), "origin", None) or written


def entries(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Everything under `value`, parents first."""
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in items:
        yield (*path, key), item
        yield from entries(item, (*path, key))


def add_parents(tree: ConfigDict, path: Path) -> None:
    """Add the dicts and lists that `path` leads through, for a tree that only stands in for the real one."""
    holder: Any = tree
    with contextlib.suppress(LookupError, TypeError, AttributeError):
        for key, following in zip(path, path[1:]):
            kind = List if isinstance(following, int) else ConfigDict
            if isinstance(key, int):
                holder += [kind() for _ in range(len(holder), min(key + 1, 100))]
            elif holder.get(key) is None:
                holder[key] = kind()
            holder = holder[key]


def successors(config: Config, tree: ConfigDict, path: Path, options: Options) -> list[tuple[Path, int]]:
    """Where the rules put the value at `path`, each with what they add to it."""
    tree, mark = clone(tree), Origin(config.source, ast.Constant(None, lineno=1, col_offset=0))
    holder, value = value_at(tree, path[:-1]), value_at(tree, path)
    if value is ABSENT or isinstance(holder, tuple):
        return []
    if isinstance(value, (dict, list, tuple, Opaque)):
        value = copy.copy(value) if isinstance(value, Opaque) else value
        value.origin = mark  # type: ignore[union-attr]
    holder[path[-1]] = tag(value, mark)
    if isinstance(holder, ConfigDict):
        holder.origins[path[-1]] = mark
    new = migrated(config, tree, options).config
    origins = ((at, origin_at(new, at)) for at, _ in entries(new))
    return [(at, origin.offset) for at, origin in origins if origin and origin.node is mark.node]


def changes(old: Any, new: Any, written: frozenset[int], path: Path = ()) -> Iterator[Change]:
    """What turns the tree `old` into `new`. The changes are independent of each other.

    A value whose syntax node has its id in `written` counts as changed even if it is equal.
    """
    before, after = value_at(old, path), value_at(new, path)
    origin = origin_at(new, path) if path else None
    if origin and id(origin.node) in written:
        yield Change(path, after)
    elif isinstance(before, dict) and isinstance(after, dict) and _is_same_part(before, after, path):
        yield from (Change((*path, key), ABSENT) for key in before if key not in after)
        for key in after:
            yield from changes(old, new, written, (*path, key))
    elif isinstance(before, list) and isinstance(after, list) and any(isinstance(x, dict) for x in after):
        if len(before) != len(after):
            yield _splice(path, before, after, written)
        for index in range(len(after)) if len(before) == len(after) else ():
            yield from changes(old, new, written, (*path, index))
    elif not same(before, after):
        yield Change(path, after)


def _is_same_part(before: dict[str, Any], after: dict[str, Any], path: Path) -> bool:
    """A dataset keeps its arguments under another type. Most other parts are better written anew."""
    return not path or "pipeline" in after or "model" in path or same(before.get("type"), after.get("type"))


def _splice(path: Path, before: list[Any], after: list[Any], written: frozenset[int]) -> Change:
    def stays(index: int) -> bool:
        return not any(changes([before[index]], [after[index]], written, (0,)))

    shorter = min(len(before), len(after))
    start = next((index for index in range(shorter) if not stays(index)), shorter)
    end = next((count for count in range(shorter - start) if not stays(-1 - count)), shorter - start)
    if start + end < shorter:
        return Change(path, after)
    return Change(path, after[start : len(after) - end], (start, len(before) - end))


def with_changes(tree: ConfigDict, edits: list[Change]) -> ConfigDict | None:
    """None if one of them finds no place."""
    tree = clone(tree)
    try:
        for path, value, span in edits:
            if span:
                value_at(tree, path)[slice(*span)] = clone(value)
            elif value is ABSENT:
                value_at(tree, path[:-1]).pop(path[-1], None)
            else:
                value_at(tree, path[:-1])[path[-1]] = clone(value)
    except (LookupError, TypeError, AttributeError):
        return None
    return tree


def dotted(path: Path) -> str:
    return ".".join(map(str, path))


def undotted(key: str) -> Path:
    return tuple(int(part) if part.isdecimal() else part for part in key.split("."))
