"""The types that a config names, where they may be the user's own."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path
from typing import Any, Iterator, Mapping, NamedTuple

from mmmigrate.files import read_bytes
from mmmigrate.findings import MigrateError, Place
from mmmigrate.knowledge.porting import (
    CARRIED_SCOPE,
    FOREIGN_MODEL_KEYS,
    FOREIGN_MODEL_TYPES,
    LEAF_SLOTS,
    Kind,
)
from mmmigrate.source.text import MAX_FILE_BYTES
from mmmigrate.source.tree import ConfigDict

# The keys under which mmdet's own code looks a type up in one of its registries.
_SLOTS = re.compile(
    r"model|backbone|neck|\w+_(head|extractor|generator|coder)|loss(_\w+)?|assigner|sampler"
    r"|train|val|test|datasets?|pipeline|custom_hooks"
)
_CARRIED = re.compile(rf"{CARRIED_SCOPE}\d*\.")
_SETTINGS: dict[str, Kind] = {
    **dict.fromkeys(("model", "train_cfg", "test_cfg"), "model"),
    **dict.fromkeys(("data", "train_dataloader", "val_dataloader", "test_dataloader"), "data"),
    "custom_hooks": "hook",
    "optimizer": "optimizer",
}


class NamedType(NamedTuple):
    kind: Kind
    cfg: ConfigDict
    key: str
    """The key of `cfg` that holds the name."""
    path: tuple[str, ...]
    """The keys that lead to `cfg`."""

    @property
    def name(self) -> str:
        return str(self.cfg[self.key]).replace("mmdet.", "", 1)

    @property
    def place(self) -> Place | None:
        return self.cfg.place(self.key)

    @property
    def must_be_registered(self) -> bool:
        return bool(_SLOTS.fullmatch(self.path[-1])) and self.path[:2] != ("data", "sampler")

    @property
    def is_in_leaf_slot(self) -> bool:
        return any(key in LEAF_SLOTS or key.startswith("loss") for key in self.path)


def named_types(config: ConfigDict) -> list[NamedType]:
    """Those of a config's model, data, hooks and optimizer."""
    found = [one for key, kind in _SETTINGS.items() for one in _under(config.get(key), kind, (key,))]
    optimizer = config.dict_at("optimizer")
    if optimizer and isinstance(optimizer.get("constructor"), str):
        found.append(NamedType("optimizer", optimizer, "constructor", ("optimizer",)))
    return found


def _under(value: Any, kind: Kind, path: tuple[str, ...]) -> Iterator[NamedType]:
    if isinstance(value, ConfigDict):
        if value.type:
            yield NamedType(kind, value, "type", path)
        for key, item in value.items():
            # The names in these are those of initialisers and of albumentations.
            is_foreign = key in ("init_cfg", "bbox_params") or (key == "transforms" and value.type == "Albu")
            if isinstance(item, (dict, list, tuple)) and not is_foreign:
                yield from _under(item, kind, (*path, str(key)))
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from _under(item, kind, path)


def is_carried(cfg: object) -> bool:
    """Whether `mmmigrate project` carried this type, so that its settings are still those of 2.x."""
    return isinstance(cfg, Mapping) and bool(_CARRIED.match(str(cfg.get("type"))))


def is_carried_from_1x(cfg: ConfigDict) -> bool:
    """Whether that code is of 0.6 or 1.x. The index of its package, above the config, says so."""
    at = cfg.place("type") if is_carried(cfg) else None
    for folder in Path(at.file).absolute().parents if at else ():
        with contextlib.suppress(MigrateError):
            index = read_bytes(folder / str(cfg["type"]).partition(".")[0] / "index.py", MAX_FILE_BYTES)
            return bool(re.search(rb"(?m)^RELEASE = \([01],", index))
    return False


def is_for_other_toolbox(config: ConfigDict) -> bool:
    model = config.dict_at("model") or ConfigDict()
    if not {"bbox_head", "roi_head", "rpn_head"}.isdisjoint(model) and "voxel_layer" not in model:
        return False
    is_classifier = str(model.find("head.type", "")).endswith("ClsHead")
    return is_classifier or model.type in FOREIGN_MODEL_TYPES or not FOREIGN_MODEL_KEYS.isdisjoint(model)
