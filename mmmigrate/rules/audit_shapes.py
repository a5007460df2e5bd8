"""Places where mmdet builds a component, and the config has nothing that it could build."""

from __future__ import annotations

import re
from typing import Any, Iterator

from mmmigrate.findings import Code, Finding
from mmmigrate.inspect.parts import head_settings, proposal_settings
from mmmigrate.knowledge.components import is_stock
from mmmigrate.knowledge.datasets import SPLITS
from mmmigrate.knowledge.heads import FILTERING_ROI_HEADS
from mmmigrate.rules.audit_types import MISSING_ARGUMENT
from mmmigrate.source.tree import ConfigDict, Opaque, as_list, plain

NOT_A_COMPONENT = Code("not-a-component", "Where mmdet builds a component, there is no dict with a `type`.")

_DICT_SETTINGS = ("model", "data", "optimizer", "lr_config", "runner")
_PART = re.compile(
    r"backbone|neck|(rpn|roi|bbox|mask|mask_iou|shared|semantic|grid|panoptic)_head|\w+_roi_extractor"
    r"|roi_layer|(\w+_)?anchor_generator|(bbox|anchor)_coder|loss_(cls|bbox|mask|centerness)"
)
# What these heads read from their settings without a default, and the old name, which has its own finding.
_FILTERS = {"nms": "nms_thr", "max_per_img": "max_num"}


def audit_shapes(original: ConfigDict, config: ConfigDict) -> Iterator[Finding]:
    for name in _DICT_SETTINGS:
        # A tuple is a stray comma, which has its own finding.
        if not isinstance(original.get(name), tuple) and not _may_be_dict(original.get(name)):
            yield _no_dict(original, name)
    data = original.dict_at("data") or ConfigDict()
    for split in SPLITS:
        if not all(map(_may_be_dict, as_list(data.get(split)))):
            yield _no_dict(data, split)
    yield from _parts(config.dict_at("model") or ConfigDict())
    yield from _missing_filters(config)


def _missing_filters(config: ConfigDict) -> Iterator[Finding]:
    """No constructor checks these settings, so a key that was renamed wrongly shows only on an image."""
    if "data" not in config:
        return
    missing: list[tuple[ConfigDict, str]] = []
    if config.find("model.rpn_head.type") == "RPNHead":
        for settings in proposal_settings(config):
            missing += [
                (settings, new) for new, old in _FILTERS.items() if settings.keys().isdisjoint((new, old))
            ]
    if config.find("model.roi_head.type") in FILTERING_ROI_HEADS:
        for settings in head_settings(config, "test_cfg", "rcnn"):
            missing += [(settings, key) for key in ("score_thr", *_FILTERS) if key not in settings]
    for settings, key in missing:
        message = f"these settings lack `{key}`, so mmdet raises an AttributeError on the first image"
        yield MISSING_ARGUMENT.error(message, settings.place(), f"add `{key}`")


def _parts(parent: ConfigDict) -> Iterator[Finding]:
    """Only stock code is known to build its parts from a registry."""
    for key in parent if is_stock(parent.type) else ():
        for part in as_list(parent[key]) if _PART.fullmatch(str(key)) else ():
            if not _may_be_dict(part):
                yield _no_dict(parent, key)
            elif isinstance(part, ConfigDict) and part and "type" not in part:
                message = f"`{key}` has no `type`, so building {parent.type} raises a KeyError"
                fix = "add its `type`; or remove it, if it overrides a part that the base does not have"
                yield NOT_A_COMPONENT.error(message, parent.place(key), fix)
            elif isinstance(part, ConfigDict):
                yield from _parts(part)


def _may_be_dict(value: Any) -> bool:
    return value is None or isinstance(value, (ConfigDict, Opaque))


def _no_dict(holder: ConfigDict, key: str) -> Finding:
    message = f"`{key}` is {plain(holder[key])!r:.60}, where mmdet needs a dict, so it is not migrated"
    return NOT_A_COMPONENT.error(message, holder.place(key), "write it as a dict, and migrate again")
