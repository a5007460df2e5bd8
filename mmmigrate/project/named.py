"""The places on disk that a project's configs read their data from, and write their results to."""

from __future__ import annotations

import os
from typing import Any, Iterable, Iterator, Literal, NamedTuple

from mmmigrate.findings import Place
from mmmigrate.knowledge.datasets import FILE_ARGUMENTS, FOLDER_ARGUMENTS, OUTPUT_SETTINGS
from mmmigrate.project.inventory import Inventory
from mmmigrate.python.codebase import parents
from mmmigrate.source.read.config import Config
from mmmigrate.source.tree import ConfigDict, Opaque, as_list, walk

Kind = Literal["images", "annotations", "output"]


class Named(NamedTuple):
    kind: Kind
    text: str
    """As the config gives it."""
    start: str
    """A folder of the project from which mmdet may be run."""
    at: Place | None


def starts(inventory: Inventory, name: str) -> list[str]:
    """Where a file's relative paths may start, the project's own folder first."""
    above = () if name.startswith("../") else reversed(list(parents(name)))
    return list(dict.fromkeys(["", *inventory.mmdet_roots, *above]))


def named_paths(inventory: Inventory, configs: Iterable[Config]) -> list[Named]:
    found: dict[tuple[str, ...], Named] = {}
    for config in configs:
        folders = starts(inventory, inventory.name(config.path))
        for part in walk(config.tree):
            for kind, key, text in _paths_in(part):
                for start in folders if "\0" not in text else ():
                    if (kind, text, start) not in found:
                        found[kind, text, start] = Named(kind, text, start, part.place(key))
    return list(found.values())


def _paths_in(part: ConfigDict) -> Iterator[tuple[Kind, str, str]]:
    for key in part.keys() & OUTPUT_SETTINGS:
        yield from (("output", key, text) for text in _texts(part[key]))
    if "type" not in part or part.keys().isdisjoint(FILE_ARGUMENTS | FOLDER_ARGUMENTS):
        return
    for root in _texts(part.get("data_root")) or [""]:
        folders = [(key, text) for key in sorted(FOLDER_ARGUMENTS) for text in _texts(part.get(key))]
        for key, text in folders or [("data_root", "")]:
            yield "images", key, os.path.join(root, text)
        for key in sorted(FILE_ARGUMENTS):
            yield from (("annotations", key, os.path.join(root, text)) for text in _texts(part.get(key)))


def _texts(value: Any) -> list[str]:
    if isinstance(value, Opaque):
        return [text for one in value.examples if one.is_exact for text in _texts(one.value)]
    values = value.values() if isinstance(value, dict) else as_list(value)
    return [one for one in values if isinstance(one, str)]
