"""Which release's order of classes a checkpoint holds.

`meta` alone cannot be trusted: converters keep it, and resuming on 2.x copies it into new files.
"""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any, Iterator, Mapping, NamedTuple

from mmmigrate.findings import BAD_OPTION, MigrateError
from mmmigrate.knowledge.releases import BACKGROUND_LAST, RPN_BACKGROUND_LAST, Release, parse_release
from mmmigrate.options import source_release
from mmmigrate.weights.renames import START, has_key, is_v1_two_stage
from mmmigrate.weights.state import StateInfo

MARK = "mmmigrate"
"""The key in `meta` whose `release` says what the tensors are for. It outranks `mmdet_version`."""

_NEWEST_MMCV_BEFORE_2_5 = (1, 2)
OLD_SSD = r"backbone\.(extra|l2_norm)\."


class KnownRelease(NamedTuple):
    release: Release | None
    evidence: str
    """The release and how it is known, for a report."""


def mark(release: Release, **more: Any) -> dict[str, Any]:
    return {MARK: {"version": 1, "release": str(release), **more}}


def trained_by(info: StateInfo, source: str | None) -> StateInfo:
    """`layout` with the release that the user names, unless that would convert it a second time."""
    named, marked = source_release(source), _marked(info)
    if named and marked and named < min(marked, RPN_BACKGROUND_LAST):
        message = f"this checkpoint is already converted for {marked}, so it is not from {source}"
        raise BAD_OPTION.refusal(message, info.name, "leave out --from")
    if named and named < BACKGROUND_LAST and has_heads_of_2x(info):
        message = f"this checkpoint's heads have no box for the background, so it is not from {source}"
        raise BAD_OPTION.refusal(message, info.name, "leave out --from")
    return replace(info, release=named)


def _marked(info: StateInfo) -> Release | None:
    marked = info.meta.get(MARK)
    return parse_release(marked.get("release")) if isinstance(marked, dict) else None


def release_of(info: StateInfo) -> KnownRelease:
    if info.release:
        return KnownRelease(info.release, f"MMDetection {info.release}")
    release = _marked(info)
    if release:
        return KnownRelease(release, f"converted for MMDetection {release}")
    stated = parse_release(info.meta.get("mmdet_version"))
    if "mmengine_version" in info.meta:
        return KnownRelease(Release(3, 0), "MMDetection 3.x")
    if (not stated or stated < BACKGROUND_LAST) and _has_heads_of_1x(info):
        return KnownRelease(stated or Release(1, 0), f"MMDetection {stated or '1.x, by its keys'}")
    if stated and stated < RPN_BACKGROUND_LAST and _is_stale(info, stated):
        return KnownRelease(RPN_BACKGROUND_LAST, f"MMDetection 2.x, though its meta says {stated}")
    if stated:
        return KnownRelease(stated, f"MMDetection {stated}")
    if has_key(r"neck\.extra_layers\.|bbox_head\.cls_convs\.\d+\.\d+\.(weight|bias)$", info.shapes):
        return KnownRelease(Release(2, 14), "MMDetection 2.14 or later, by its keys")
    return KnownRelease(None, "")


def saved_config(meta: Mapping[str, Any]) -> str:
    """The config's text. Some releases of mmcv put its path on a line before it."""
    text = meta.get("config")
    return re.sub(r"\A[^#=\n]*\.py[ \r]*\n", "", text) if isinstance(text, str) else ""


def saved_model(meta: Mapping[str, Any]) -> dict[str, Any]:
    """The `model` of the config that training stored in `meta`, if it can be read without running it."""
    text = saved_config(meta)
    if not text:
        return {}
    from mmmigrate.source.read.config import read_text

    try:
        config = read_text(text, "meta.py")
    except MigrateError:
        return {}
    return config.tree.dict_at("model") or {}


def rows(info: StateInfo, key: str) -> int | None:
    shape = info.shapes.get(key)
    return shape[0] if shape else None


def has_heads_of_2x(info: StateInfo) -> bool:
    return any(boxes == classes - 1 for classes, boxes in _per_class_heads(info))


def _per_class_heads(info: StateInfo) -> Iterator[tuple[int, int]]:
    """The number of scores and of boxes in each RoI head that has more than one box."""
    for key in info.shapes:
        if key.endswith(".fc_cls.weight") and "bbox_head." in key:
            classes, boxes = rows(info, key), rows(info, key.replace(".fc_cls.", ".fc_reg."))
            if classes and boxes and boxes > 4:
                yield classes, boxes // 4


def _has_heads_of_1x(info: StateInfo) -> bool:
    if heads := list(_per_class_heads(info)):
        # Only 1.x has a box for the background in every head, whatever its keys were renamed to.
        return all(boxes == classes for classes, boxes in heads)
    # Saved alone, the RoI head of a later release has the same keys.
    return is_v1_two_stage(info.shapes) and has_key(r"(backbone|rpn_head)\.", info.shapes)


def _is_stale(info: StateInfo, stated: Release) -> bool:
    # mmcv stamps its own version at every save.
    if (parse_release(info.meta.get("mmcv_version")) or (0, 0)) > _NEWEST_MMCV_BEFORE_2_5:
        return stated >= BACKGROUND_LAST or not has_key(OLD_SSD, info.shapes)
    if has_key(r"neck\.extra_layers\.", info.shapes):
        return True
    return stated < BACKGROUND_LAST and (has_key(r"roi_head\.", info.shapes) or _is_ssd_of_2_0(info))


def _is_ssd_of_2_0(info: StateInfo) -> bool:
    """2.0 was developed under the version numbers of 1.x. Its configs do not count the background."""
    key = next((k for k in info.shapes if re.search(START + r"bbox_head\.cls_convs\.0\.bias$", k)), None)
    if key is None:
        return False
    head = saved_model(info.meta).get("bbox_head")
    classes = head.get("num_classes") if isinstance(head, dict) else None
    boxes = rows(info, key.replace(".cls_convs.", ".reg_convs.")) or 0
    return isinstance(classes, int) and rows(info, key) == (classes + 1) * boxes // 4
