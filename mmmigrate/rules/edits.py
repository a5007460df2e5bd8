"""Edits that rules share: dropping defaults, and moving a setting that may be written twice."""

from __future__ import annotations

from typing import Any

from mmmigrate.findings import Code
from mmmigrate.rules.rule import Migration
from mmmigrate.source.tree import ConfigDict, Origin, plain

SET_TWICE = Code("set-twice", "A setting is written under its old and its new name, with different values.")


def is_off(flag: Any) -> bool:
    """Whether a flag is written as False or as 0, which mmdet takes alike."""
    return isinstance(flag, int) and not flag


def discard_defaults(cfg: ConfigDict, **defaults: Any) -> None:
    """Remove arguments that the target lacks, where they asked for what it does anyway."""
    cfg.discard(*(key for key, value in defaults.items() if key in cfg and cfg[key] == value))


def overrides(one: Origin | None, other: Origin | None, migration: Migration) -> bool:
    """Whether `one` is written in a file that has the file of `other` among its bases."""
    if one is None or other is None or one.source is other.source:
        return False
    return other.source.path in migration.inherits.get(one.source.path, ())


def supersede(
    migration: Migration, cfg: ConfigDict, old: str, new: str, to: ConfigDict | None = None
) -> None:
    """Give `old` its new name, in the dict `to` if it moves.

    Where both are written, a child overrides its base; within one file the new name is the later edit.
    """
    to = cfg if to is None else to
    if old not in cfg:
        return
    if new in to and not overrides(cfg.origin_of(old), to.origin_of(new), migration):
        drop_overruled(migration, cfg, old, to, new)
    elif to is cfg:
        cfg.rename(old, new)
    else:
        cfg.move(old, to, new)


def drop_overruled(
    migration: Migration, cfg: ConfigDict, key: str, holder: ConfigDict, kept: str, as_before: bool = False
) -> None:
    """Remove `key` in favour of `holder[kept]`, and say so if that loses a value.

    `as_before` means that the old release is known to have chosen the same one.
    """
    overridden = overrides(holder.origin_of(kept), cfg.origin_of(key), migration)
    if cfg[key] != holder[kept] and not overridden:
        message = (
            f"`{key}={plain(cfg[key])!r}` is dropped, "
            f"because `{kept}={plain(holder[kept])!r}` sets the same thing"
        )
        fix = "keep only the one that is meant, and migrate again"
        migration.report(SET_TWICE.finding("warning" if as_before else "error", message, cfg.place(key), fix))
    del cfg[key]


def merge(migration: Migration, cfg: ConfigDict, to: ConfigDict, key: str) -> None:
    """Move `key` to the dict `to`, entry by entry where both hold a dict under it."""
    if isinstance(cfg[key], ConfigDict) and isinstance(to.get(key), ConfigDict):
        for inner in list(cfg[key]):
            merge(migration, cfg[key], to[key], inner)
        del cfg[key]
    else:
        supersede(migration, cfg, key, key, to)
