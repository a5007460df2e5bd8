"""The tensors whose rows changed when mmdet moved the background from the first class to the last."""

from __future__ import annotations

import re

from mmmigrate.findings import Code, Finding
from mmmigrate.knowledge.releases import BACKGROUND_LAST, RPN_BACKGROUND_LAST, Release, parse_release
from mmmigrate.weights.cascades import fit_background_boxes
from mmmigrate.weights.releases import MARK, OLD_SSD, release_of, rows, saved_model
from mmmigrate.weights.renames import START, has_key, is_v1_two_stage
from mmmigrate.weights.rows import Rows
from mmmigrate.weights.state import StateInfo

UNKNOWN_RELEASE = Code("unknown-release", "A checkpoint does not show whether its background class is first.")
CONVERTED_ELSEWHERE = Code("converted-elsewhere", "Another tool converted a 1.x checkpoint, maybe wrongly.")

_NAME_RELEASE = "name the release that trained it, as in --from 1.0, or source='1.0' among the hook's options"
_LAYER = re.compile(START + r"(bbox|rpn|mask|mask_iou)_head(?:\.\d+)?\.(\w+)(\.\d+)?\.(?:weight|bias)$")
# Per-class outputs of an RoI head -> the rows that one class has in them.
_PER_CLASS = {("bbox", "fc_reg"): 4, ("mask", "conv_logits"): 1, ("mask_iou", "fc_mask_iou"): 1}
# A dense classifier -> the layer with four outputs for each of its anchors.
_REGRESSORS = {
    "rpn_cls": "rpn_reg",
    "conv_cls": "conv_reg",
    "retina_cls": "retina_reg",
    "cls_convs": "reg_convs",
    "reppoints_cls_out": None,
}


def row_changes(source: StateInfo, target: StateInfo) -> tuple[dict[str, Rows], list[Finding]]:
    """The change that each tensor of `source` needs for `target`, and any doubts about that."""
    changes, findings = _background_moves(source, target)
    if (release_of(target).release or BACKGROUND_LAST) >= BACKGROUND_LAST:
        findings += fit_background_boxes(source, target, changes)
    return changes, findings


def _background_moves(source: StateInfo, target: StateInfo) -> tuple[dict[str, Rows], list[Finding]]:
    release, wanted = release_of(source).release, release_of(target).release or RPN_BACKGROUND_LAST
    if release and release >= BACKGROUND_LAST and _moves_its_heads(source, target):
        message = (
            f"the heads have the keys of 1.x, but this is taken for {release_of(source).evidence}\n"
            "Under roi_head, their classes would stay in the order that they have."
        )
        fix = f"{_NAME_RELEASE}; if it is a detector of your own, give its config"
        return {}, [UNKNOWN_RELEASE.finding("note" if source.release else "error", message, source.name, fix)]
    if wanted < BACKGROUND_LAST or (release and release >= RPN_BACKGROUND_LAST):
        return {}, _converted_elsewhere(source)
    if source.may_be_upgraded and not source.release and release and release < BACKGROUND_LAST:
        message = (
            "this SSD checkpoint of 1.x may have been through mmdet's upgrade_model_version.py, which leaves "
            "no mark\nConverting it a second time would mix up its classes."
        )
        fix = (
            "if it is as 1.x saved it, add --from 1.0, or source='1.0' among the hook's options; "
            "if that script made it, use the original file instead"
        )
        return {}, [UNKNOWN_RELEASE.error(message, source.name, fix)]
    if _is_a_lookalike(source, target):
        return {}, []
    if release is None and target.legacy_anchors and has_key(OLD_SSD, source.shapes):
        release = Release(1, 0)
    return _moves_between(source, target, release, wanted)


def _moves_between(
    source: StateInfo, target: StateInfo, release: Release | None, wanted: Release
) -> tuple[dict[str, Rows], list[Finding]]:
    layers = {
        key: found for key in source.shapes if "_head." in key for found in [_LAYER.search(key)] if found
    }
    softmax = _dense_softmax(source, target, layers, release)
    changes = {}
    for key, layer in layers.items():
        since = RPN_BACKGROUND_LAST if layer[1] == "rpn" else BACKGROUND_LAST
        change = _change(source, key, layer, bool(softmax))
        if change and (release or (0, 0)) < since <= wanted:
            changes[key] = change
    if release is None:
        return {}, _doubts(source, changes)
    if softmax is None:
        message = "nothing shows whether the dense head used a softmax, whose classes would have to move"
        return changes, [UNKNOWN_RELEASE.error(message, source.name, "give the model's config with --config")]
    return changes, []


def _moves_its_heads(source: StateInfo, target: StateInfo) -> bool:
    if source.shapes.keys() == target.shapes.keys() or not has_key(r"roi_head\.bbox_head\.", target.shapes):
        return False
    return is_v1_two_stage(source.shapes) and has_key(r"backbone\.", source.shapes)


def _is_a_lookalike(source: StateInfo, target: StateInfo) -> bool:
    """A custom detector of today can have the keys by which 1.x is known. No detector of 1.x would fit it."""
    if source.release or "mmdet_version" in source.meta or not target.release:
        return False
    classifiers = {key: shape for key, shape in target.shapes.items() if re.search(r"\.fc_(cls|reg)\.", key)}
    fits = (
        bool(classifiers)
        and classifiers.items() <= source.shapes.items()
        and None not in classifiers.values()
    )
    return fits and has_key(r"backbone\.", target.shapes) and release_of(source).release == (1, 0)


def _change(source: StateInfo, key: str, layer: re.Match[str], softmax: bool) -> Rows | None:
    head, name, count = layer[1], layer[2], rows(source, key)
    if (head, name) in _PER_CLASS:
        width = _PER_CLASS[head, name]
        return Rows(drop=width) if count and count > width else None
    if (head, name) == ("bbox", "fc_cls"):
        return Rows(group=count or 1)
    if name not in _REGRESSORS or not count:
        return None
    classes = _rows_per_anchor(source, key, name)
    if head == "rpn":
        softmax = classes == 2
    elif name == "cls_convs":
        # SSD classifies here, always with a softmax. In other heads these are hidden layers.
        softmax = has_key(OLD_SSD, source.shapes)
    return Rows(group=classes) if softmax and classes else None


def _rows_per_anchor(source: StateInfo, key: str, name: str) -> int:
    regressor, count = _REGRESSORS[name], rows(source, key) or 0
    anchors = (rows(source, key.replace(f".{name}.", f".{regressor}.")) or 0) // 4 if regressor else 1
    return count // anchors if anchors and count % anchors == 0 else 0


def _dense_softmax(
    source: StateInfo, target: StateInfo, layers: dict[str, re.Match[str]], release: Release | None
) -> bool | None:
    """Whether a head that can score either way used a softmax. None if nothing tells."""
    either_way = _REGRESSORS.keys() - {"cls_convs"}
    key = next((key for key, layer in layers.items() if layer[1] == "bbox" and layer[2] in either_way), None)
    if key is None or not rows(source, key) or (release and release >= BACKGROUND_LAST):
        return False
    classes = _rows_per_anchor(source, key, layers[key][2])
    head = saved_model(source.meta).get("bbox_head")
    counted = head.get("num_classes") if isinstance(head, dict) else None
    names = source.meta.get("CLASSES")
    if isinstance(counted, int) and classes in (counted, counted - 1):
        return classes == counted  # 1.x counts the background, which only a softmax scores.
    if target.softmax is not None:
        return target.softmax
    if isinstance(names, (list, tuple)) and classes in (len(names), len(names) + 1):
        return classes > len(names)
    return None if classes > 1 else False


def _doubts(source: StateInfo, possible: dict[str, Rows]) -> list[Finding]:
    """For a checkpoint of unknown age, with the changes that it would need if it were old."""
    if has_key(OLD_SSD, source.shapes) and possible:
        message = "this SSD checkpoint has no meta, and 1.x and 2.0 to 2.13 order its classes differently"
        return [UNKNOWN_RELEASE.error(message, source.name, _NAME_RELEASE)]
    settled = has_key(r"(roi_head|transformer|decoder)\.", source.shapes)
    doubtful = [key for key in possible if "rpn_head." in key or not settled]
    if doubtful:
        message = f"{doubtful[0]} has the background first or last, by release, and no meta says which"
        return [UNKNOWN_RELEASE.error(message, source.name, _NAME_RELEASE)]
    return []


def _converted_elsewhere(source: StateInfo) -> list[Finding]:
    stated = parse_release(source.meta.get("mmdet_version"))
    saved_by = parse_release(source.meta.get("mmcv_version")) or (0, 0)
    if source.release or MARK in source.meta or not stated or stated >= BACKGROUND_LAST or saved_by >= (1, 0):
        return []
    if not has_key(r"roi_head\.", source.shapes) or "bbox_roi_extractor" not in saved_model(source.meta):
        return []
    message = (
        "this 1.x checkpoint already has the keys of 2.x, so it is not converted again\n"
        "If upgrade_model_version.py made it, the biases of rpn_cls and fc_reg are in the wrong rows. "
        "If its keys were renamed by hand, its classes are in the wrong order."
    )
    fix = "use the original 1.x file; to take this one as it is, add --from 2.28 (source='2.28' for the hook)"
    return [CONVERTED_ELSEWHERE.error(message, source.name, fix)]
