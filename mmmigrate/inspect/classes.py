"""The class names in a config, whether or not a dataset is given them."""

from __future__ import annotations

import os
from typing import Any, Iterator, NamedTuple

from mmmigrate.inspect.datasets import leaf_datasets
from mmmigrate.knowledge.datasets import DATASETS
from mmmigrate.source.tree import ConfigDict

_VARIABLES = ("classes", "class_names", "class_name", "classnames", "class_list", "metainfo", "meta_info")


class Classes(NamedTuple):
    """How many classes the data has, and what says so."""

    number: int
    reason: str


def names_in(value: Any) -> tuple[str, ...] | None:
    if isinstance(value, (list, tuple)) and all(isinstance(name, str) for name in value):
        return tuple(map(str, value))
    return None


def is_bare_name(value: Any) -> bool:
    """Whether `classes` is a name whose tuple lacks its comma, and not the path of a file."""
    return isinstance(value, str) and not set(value) & set("./\\") and not os.path.isfile(value)


def class_lists(cfg: ConfigDict) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The entries that hold class names, going by what they are called."""
    for key, value in cfg.items():
        if isinstance(key, str) and key.lower() in _VARIABLES:
            if isinstance(value, ConfigDict):
                value = next((names for _, names in class_lists(value)), None)
            names = (str(value),) if is_bare_name(value) else names_in(value)
            if names:
                yield str(key), names


def is_background(name: object) -> bool:
    return str(name).strip("_ ").lower() in ("background", "bg", "backgrounds")


def data_classes(config: ConfigDict) -> Classes | None:
    """`config` has to hold the helper variables too: a list of names is often passed to no dataset."""
    sets = leaf_datasets(config)
    for names in [dataset.get("classes") for dataset in sets] + [names for _, names in class_lists(config)]:
        if isinstance(names, (list, tuple)) and names:
            number = len(names) - is_background(names[0])
            return Classes(number, f"it names {number}")
    if any(dataset.get("classes") is not None for dataset in sets):
        return None
    counts = ((one.type, len(DATASETS[one["type"]].classes)) for one in sets if one.type in DATASETS)
    return next((Classes(count, f"{name} has {count}") for name, count in counts if count), None)
