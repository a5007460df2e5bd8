"""Types under other names, for as long as rules or checks look at a config."""

from __future__ import annotations

from typing import Any

from mmmigrate.inspect.own_types import NamedType, named_types
from mmmigrate.knowledge.components import is_stock
from mmmigrate.python.custom_imports import CustomImports
from mmmigrate.source.tree import ConfigDict, Origin, Str, replacing, tag, walk

HIDDEN = "mmmigrate.hidden"
"""No rule is for this type, and the audit passes over it."""


class StandIns:
    """Gives types the names of others, and later their own again."""

    def __init__(self) -> None:
        self._names: dict[Origin, Any] = {}

    def hide(self, named: NamedType, stand_in: str = HIDDEN, afterwards: str | None = None) -> None:
        old = named.cfg[named.key]
        if isinstance(old, Str) and old.origin:
            # Rules copy dicts, but an origin stays with its value.
            mark = Origin(old.origin.source, old.origin.node, old.origin.under)
            named.cfg[named.key] = tag(stand_in, mark)
            self._names[mark] = replacing(old, afterwards) if afterwards else old

    def restore(self, config: ConfigDict) -> None:
        for cfg in walk(config) if self._names else ():
            for key in ("type", "constructor"):
                if isinstance(name := cfg.get(key), Str) and name.origin in self._names:
                    cfg[key] = self._names[name.origin]


def as_mmdet_reads_it(config: ConfigDict, path: str, major: int) -> None:
    """Spell the data's own types out for checks that know only stock ones. This changes `config`."""
    imports = CustomImports(config, path)
    for named in named_types(config) if imports.files else ():
        own = imports.of(named.kind, named.name)
        if own is None or named.kind != "data":
            continue
        names = own.classes(major)
        if own.reads_as_stock and names is not ...:
            named.cfg["type"] = replacing(named.cfg["type"], own.stock_dataset)
            holder = named.cfg.setdefault("metainfo", {}) if major >= 3 and names else named.cfg
            if names and isinstance(holder, dict) and holder.get("classes") is None:
                holder["classes"] = replacing(named.cfg["type"], names)
        elif is_stock(named.name):
            named.cfg["type"] = replacing(named.cfg["type"], f"{named.name} of {own.file.path}")
