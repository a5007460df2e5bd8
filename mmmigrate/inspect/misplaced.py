"""Arguments that reach the wrong dict: by merging with a `_base_`, or by stopping at a wrapper."""

from __future__ import annotations

import ast
from typing import Collection, NamedTuple

from mmmigrate.findings import Place
from mmmigrate.inspect.datasets import is_wrapper, members
from mmmigrate.source.tree import ConfigDict, chain


class Leftovers(NamedTuple):
    """What a dict inherits from a base that gave it another `type`, and the new type refuses."""

    keys: list[str]
    at: Place | None
    cause: str
    fix: str


def leftovers(cfg: ConfigDict, refused: Collection[str]) -> Leftovers | None:
    inherited = _inherited_from_another_type(cfg)
    keys = [key for key in inherited if key in refused]
    if not keys:
        return None
    base = (cfg.place(keys[0]) or Place("its base")).file
    cause = f"{cfg.type} is merged with the dict of another type in {base}, and so gets {_quoted(keys)}"
    fix = "add _delete_=True to this dict"
    merged = [key for key, value in cfg.items() if isinstance(value, ConfigDict) and _is_merged(value)]
    if kept := [key for key in dict.fromkeys([*inherited, *merged]) if key not in refused]:
        fix += f", and copy from the base what it should keep: {_quoted(kept)}"
    return Leftovers(keys, cfg.place("type"), cause, fix)


def _inherited_from_another_type(cfg: ConfigDict) -> list[str]:
    typed = cfg.origin_of("type")
    if typed is None:
        return []
    older = [one for one in chain(typed) if one.source is not typed.source]
    if all(ast.dump(one.node) == ast.dump(typed.node) for one in older):
        return []
    files = [one.source.path for one in chain(cfg.origin)]
    if typed.source.path not in files:
        return []
    bases = set(files[files.index(typed.source.path) :]) - {typed.source.path}
    return [key for key in cfg if (at := cfg.place(key)) and at.file in bases]


def _is_merged(cfg: ConfigDict) -> bool:
    return len({one.source.path for one in chain(cfg.origin)}) > 1


def _quoted(keys: list[str]) -> str:
    return ", ".join(f"`{key}`" for key in keys)


def move_inside(wrapper: ConfigDict, key: str) -> str:
    """The fix for a dataset's setting that stands on a wrapper, however many more lie beneath it."""
    path, inner = [], wrapper
    while is_wrapper(inner) and members(inner):
        path.append("datasets" if "datasets" in inner else "dataset")
        if isinstance(inner[path[-1]], (list, tuple)):
            fix = f"move it into each dataset in `{'.'.join(path)}`"
            listed, given = inner.place(path[-1]), wrapper.place(key)
            if listed and given and listed.file != given.file:
                fix += f"; a list is not merged with its base, so copy all of it from {listed.file}"
            return fix
        inner = inner[path[-1]]
    return f"move it into `{'.'.join(path) or 'dataset'}`"
