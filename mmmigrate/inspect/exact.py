"""How a config asks for a part with the geometry of 1.x: `dict(type='mmmigrate.Exact', of='Resize', ...)`."""

from __future__ import annotations

from typing import Any

from mmmigrate.source.tree import ConfigDict, walk

EXACT_TYPE = "mmmigrate.Exact"
EXACT_MODULE = "mmmigrate.exact"


def wrap(part: ConfigDict) -> None:
    if "type" in part and part.type != EXACT_TYPE:
        part.rename("type", "of")
        part.put("type", EXACT_TYPE, at="of")


def wrapped(tree: Any) -> list[ConfigDict]:
    return [part for part in walk(tree) if part.get("type") == EXACT_TYPE and "of" in part]


def unwrap(tree: Any) -> None:
    """Give each wrapped part its own type back, in place. Its arguments and checkpoint keys are the same."""
    for part in wrapped(tree):
        del part["type"]
        part.origins.pop("type", None)
        part.rename("of", "type")
