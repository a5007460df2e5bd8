"""Backbones, necks, losses and transforms of 3.x, inside a carried model or pipeline."""

from __future__ import annotations

import functools
from importlib import import_module
from typing import Any, Mapping

import numpy as np
from mmdet.registry import MODELS, TRANSFORMS
from mmdet.structures import mask
from mmdet.structures.bbox import HorizontalBoxes
from mmengine import DefaultScope

from . import package
from .batches import convert_masks

# These are called with data samples, which a model of 2.x does not have.
_NOT_LEAVES = tuple(
    f"mmdet.models.{name}." for name in ("dense_heads", "roi_heads", "seg_heads", "detectors")
)
_FIRST_WITH_INIT_CFG = (2, 12)
_RENAMED = {"filename": "img_path", "gt_semantic_seg": "gt_seg_map"}
_FOLLOWED = {"img", "gt_bboxes", "gt_bboxes_ignore", "gt_masks", "gt_semantic_seg"}
# A later `Resize` of 2.x would take `scale` for its own.
_OF_V3_ALONE = ("gt_bboxes_labels", "gt_ignore_flags", "homography_matrix", "scale", "keep_ratio")


def build(key: str, registry: str, arguments: Mapping[str, Any]) -> Any:
    """What 3.x has under this name, in the form that carried code calls. None if it has nothing."""
    is_transform = registry == "pipeline"
    import_module("mmdet.datasets" if is_transform else "mmdet.models")
    name = key[len("mmdet.") :] if key.startswith("mmdet.") else key
    kind = None if "." in name else (TRANSFORMS if is_transform else MODELS).get(name)
    if kind is None:
        return None
    if key in package.carried("index").LEFT_BEHIND and kind.__module__.startswith(("mmdet.", "mmcv.")):
        raise KeyError(
            f"the old project has a {key} of its own, which was not carried. For that one, name it in a "
            f"config of the old project and move again. For the one of 3.x, write 'mmdet.{key}'."
        )
    if hasattr(kind, "get_indexes") or any(
        base.__module__.startswith(_NOT_LEAVES) for base in getattr(kind, "__mro__", ())
    ):
        raise TypeError(
            f"{key} of 3.x cannot run inside carried code. A backbone, a neck, a loss or a transform of one "
            "image can. For the one of 2.x, name it in a config of the old project and move again."
        )
    arguments = dict(arguments)
    # From 2.12 on, a detector hands its `pretrained` to the backbone.
    if pretrained := arguments.pop("pretrained", None):
        arguments["init_cfg"] = dict(type="Pretrained", checkpoint=pretrained)
    with DefaultScope.overwrite_default_scope("mmdet"):
        built = kind(**arguments)
    if package.release() < _FIRST_WITH_INIT_CFG and hasattr(kind, "init_weights"):
        built.init_weights = functools.partial(_init_weights, built)
    return Transform(built) if is_transform else built


def _init_weights(module: Any, pretrained: str | None = None) -> None:
    if pretrained:
        module.init_cfg, module._is_init = dict(type="Pretrained", checkpoint=pretrained), False
    type(module).init_weights(module)


class Transform:
    """Hands a sample of 2.x to a transform of 3.x, and takes it back."""

    def __init__(self, transform: Any) -> None:
        self.transform = transform

    def __repr__(self) -> str:
        return repr(self.transform)

    def __call__(self, old: dict[str, Any]) -> dict[str, Any] | None:
        name = type(self.transform).__name__
        fields = {one for kind in ("img", "bbox", "mask", "seg") for one in old.get(f"{kind}_fields", ())}
        if others := fields - _FOLLOWED:
            raise ValueError(f"{name} of 3.x would not transform {', '.join(sorted(others))}")
        if not isinstance(old.get("img"), np.ndarray):
            raise ValueError(f"{name} of 3.x has to come after the loading, and before the formatting")
        given = _as_new(old)
        new = self.transform(dict(given))
        if new is not None and "img" not in new:
            raise ValueError(f"{name} of 3.x gives no `img`: a carried pipeline ends with Collect")
        return None if new is None else _as_old(new, given, old)


def _as_new(old: Mapping[str, Any]) -> dict[str, Any]:
    new = {_RENAMED.get(key, key): value for key, value in old.items()}
    new.update({key: tuple(old[key][:2]) for key in ("img_shape", "ori_shape", "pad_shape") if key in old})
    if "scale_factor" in old:
        new["scale_factor"] = tuple(np.resize(old["scale_factor"], 2).tolist())
    if "gt_labels" in old:
        new["gt_bboxes_labels"] = old["gt_labels"]
    if "gt_masks" in old:
        new["gt_masks"] = convert_masks(old["gt_masks"], mask)
    if "gt_bboxes" in old:
        # 3.x keeps the ignored boxes among the others, each with a label and a mask.
        ignored = old.get("gt_bboxes_ignore", old["gt_bboxes"][:0])
        count, extra = len(old["gt_bboxes"]), len(ignored)
        new["gt_bboxes"] = HorizontalBoxes(np.concatenate([old["gt_bboxes"], ignored]).astype(np.float32))
        new["gt_ignore_flags"] = np.arange(count + extra) >= count
        new["gt_bboxes_labels"] = np.pad(old.get("gt_labels", np.zeros(count, np.int64)), (0, extra))
        if "gt_masks" in old and extra:
            new["gt_masks"] = _with_blanks(new["gt_masks"], extra)
    return new


def _with_blanks(masks: Any, count: int) -> Any:
    if isinstance(masks, mask.BitmapMasks):
        return mask.BitmapMasks(np.pad(masks.masks, ((0, count), (0, 0), (0, 0))), masks.height, masks.width)
    return mask.PolygonMasks(
        [*masks.masks, *([np.zeros(6)] for _ in range(count))], masks.height, masks.width
    )


def _as_old(new: Mapping[str, Any], given: Mapping[str, Any], old: Mapping[str, Any]) -> dict[str, Any]:
    back = {value: key for key, value in _RENAMED.items()}
    changed = {key: value for key, value in new.items() if key not in given or value is not given[key]}
    result = {**old, **{back.get(key, key): one for key, one in changed.items() if key not in _OF_V3_ALONE}}
    image = new["img"]
    for key in changed.keys() & {"img_shape", "ori_shape", "pad_shape"}:
        result[key] = (*new[key][:2], *image.shape[2:])
    if image.shape != old["img"].shape:
        result["pad_shape"] = image.shape
    if "scale_factor" in changed:
        result["scale_factor"] = np.resize(np.array(new["scale_factor"], np.float32), 4)
    kept: Any = slice(None)
    if "gt_bboxes" in old:
        boxes, kept = (
            np.asarray(getattr(new["gt_bboxes"], "tensor", new["gt_bboxes"])),
            ~new["gt_ignore_flags"],
        )
        result["gt_bboxes"] = boxes[kept]
        if "gt_bboxes_ignore" in old:
            result["gt_bboxes_ignore"] = boxes[~kept]
        kept = np.flatnonzero(kept)
    if "gt_labels" in old:
        result["gt_labels"] = new["gt_bboxes_labels"][kept]
    if "gt_masks" in old:
        masks = new["gt_masks"][kept] if "gt_bboxes" in old else new["gt_masks"]
        result["gt_masks"] = convert_masks(masks, package.carried("mmdet.core.mask.structures"))
    return result
