"""How a config asks for our parts: `type='mmmigrate.Exact', of='Resize'`, or `type='mmmigrate.Albu'`."""

from __future__ import annotations

from typing import Any

from mmmigrate.knowledge.compat import SUBCLASSES, stock_name
from mmmigrate.source.tree import ConfigDict, as_list, replacing, walk

EXACT_TYPE = "mmmigrate.Exact"
EXACT_MODULE = "mmmigrate.exact"


def wrap(part: ConfigDict) -> None:
    if "type" in part and part.type != EXACT_TYPE:
        part.rename("type", "of")
        part.put("type", EXACT_TYPE, at="of")


def wrapped(tree: Any) -> list[ConfigDict]:
    return [part for part in walk(tree) if part.get("type") == EXACT_TYPE and "of" in part]


def unwrap(tree: Any) -> None:
    """Give our parts their stock types and arguments back, in place. Checkpoint keys are the same."""
    for part in wrapped(tree):
        del part["type"]
        part.origins.pop("type", None)
        part.rename("of", "type")
    for part in walk(tree):
        if part.type and (name := stock_name(part.type)) != part.type:
            part["type"] = replacing(part["type"], name)
            part.discard(*SUBCLASSES[name])


def needs_mmmigrate(config: ConfigDict) -> bool:
    """Whether mmdet can read this resolved config only where mmmigrate is installed."""
    return any(str(name).startswith("mmmigrate.") for name in as_list(config.find("custom_imports.imports")))
