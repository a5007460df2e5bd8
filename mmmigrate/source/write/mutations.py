"""`cfg['a']['b'] = x` and `cfg['a'].update(b=x)` stay statements, and follow their value to its new place."""

from __future__ import annotations

import ast
from typing import Any, Collection, Iterator, Mapping, NamedTuple

from mmmigrate.source.read.effect import ABSENT, Effect
from mmmigrate.source.tree import ConfigDict, Origin


class Assignment(NamedTuple):
    root: str
    path: tuple[Any, ...]
    """The keys from the variable `root` down to the dict."""
    key: Any
    value: Any
    written: Origin | None


def peel(
    effect: Effect, wanted: ConfigDict, defined: Collection[str], helpers: Mapping[ast.expr, str]
) -> list[Assignment]:
    """Take what `step` wrote out of the variables `defined` in `wanted`, and return it.

    Nothing is taken unless the step is a plain write whose every value is still there to be found.
    """
    if not _is_plain_write(effect):
        return []
    found = []
    for write in effect.writes:
        places = [
            (name, *place) for name in wanted for place in _find(wanted[name], write.node, name, (), helpers)
        ]
        if not places or any(name not in defined for name, *_ in places):
            return []
        found += [(write, *place[1:]) for place in places]
    assignments = {}
    for _, root, path, cfg, key in found:
        assignments[root, path, key] = Assignment(root, path, key, cfg[key], cfg.origin_of(key))
    for write, _, _, cfg, key in found:
        # An overwritten container would stay behind in its old form, so it goes.
        if write.old is ABSENT or isinstance(write.old, (dict, list)):
            del cfg[key]
        else:
            cfg[key] = write.old
        cfg.origins.pop(key, None)
        if write.old_origin:
            cfg.origins[key] = write.old_origin
    return list(assignments.values())


def _is_plain_write(effect: Effect) -> bool:
    node = effect.node
    if isinstance(node, ast.Assign):
        return len(node.targets) == len(effect.writes) == len(effect.mutates) == 1 and not effect.binds
    call = node.value if isinstance(node, ast.Expr) else None
    return isinstance(call, ast.Call) and getattr(call.func, "attr", None) == "update" and bool(effect.writes)


def _find(
    value: Any, node: ast.expr, root: str, path: tuple[Any, ...], helpers: Mapping[ast.expr, str]
) -> Iterator[tuple[str, tuple[Any, ...], ConfigDict, Any]]:
    """Each entry written as `node`, with its path from the innermost variable that holds it."""
    origin = getattr(value, "origin", None)
    if not isinstance(value, (ConfigDict, list, tuple)):
        return
    if origin and origin.node in helpers:
        root, path = helpers[origin.node], ()
    for key, item in value.items() if isinstance(value, ConfigDict) else enumerate(value):
        written = value.origin_of(key) if isinstance(value, ConfigDict) else None
        if written and written.node is node and isinstance(value, ConfigDict):
            yield root, path, value, key
        else:
            yield from _find(item, node, root, (*path, key), helpers)
