"""Which proposals an RPN keeps, and which boxes NMS does."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

import torch
from mmcv.ops import nms

from mmmigrate.runtime.compat.candidates import rows_of
from mmmigrate.runtime.exact.boxes import grown
from mmmigrate.runtime.ops.nms import soft_nms

# `class_agnostic` stops mmcv from moving each class to coordinates of its own, which costs precision,
# and `split_thr` has it take the classes one by one all the same.
_NMS_AS_IN_1X = dict(offset=1, class_agnostic=True, split_thr=0)
_SOFT_METHODS = ("naive", "linear", "gaussian")


def nms_as_in_1x(settings: Mapping[str, Any]) -> dict[str, Any]:
    settings = {**_NMS_AS_IN_1X, **settings}
    if settings.get("spare_lone"):
        # mmcv finds the operator by evaluating this text.
        settings["type"] = f"__import__({__name__!r}, fromlist=['*']).soft_nms_of_1_0"
    return settings


def soft_nms_of_1_0(
    boxes: Any,
    scores: Any,
    iou_threshold: float = 0.3,
    sigma: float = 0.5,
    min_score: float = 1e-3,
    method: str = "linear",
    **options: Any,
) -> Any:
    """Up to 1.0, a box under `min_score` was dropped only if a better one touched it."""
    settings = iou_threshold, sigma, min_score, _SOFT_METHODS.index(method)
    rows, kept = soft_nms(boxes, scores, *settings, at_threshold=False, **options)
    return rows.to(boxes), kept.to(boxes.device)


def proposals(
    head: Any,
    logits: Sequence[Any],
    deltas: Sequence[Any],
    anchors: Sequence[Any],
    masks: Sequence[Any] | None,
    shape: Sequence[int],
    cfg: Any,
) -> Any:
    """Rows of box and score. With `masks`, `anchors` holds only the cells that those keep."""
    cfg = head.test_cfg if cfg is None else cfg
    levels = []
    for index, (logit, delta, anchor) in enumerate(zip(logits, deltas, anchors)):
        logit, delta = rows_of(logit, head.cls_out_channels), rows_of(delta, 4)
        if masks is not None:
            logit, delta = logit[masks[index]], delta[masks[index]]
        scores = (logit.sigmoid() if head.use_sigmoid_cls else logit.softmax(1))[:, 0]
        if 0 < cfg.get("nms_pre", -1) < len(scores):
            scores, kept = scores.topk(cfg["nms_pre"])
            delta, anchor = delta[kept], anchor[kept]
        found = torch.cat([head.bbox_coder.decode(anchor, delta, max_shape=shape), scores[:, None]], dim=1)
        if cfg.get("min_bbox_size", 0) > 0:
            found = found[(grown(found)[:, 2:4] - found[:, :2]).min(1).values >= cfg["min_bbox_size"]]
        levels.append(suppress(found, cfg)[: cfg.get("nms_post")])
    found = torch.cat(levels)
    if cfg.get("nms_across_levels"):
        return suppress(found, cfg)[: cfg["max_per_img"]]
    return best_of(found, cfg)


def suppress(found: Any, cfg: Any) -> Any:
    """The survivors of NMS in the order that they came in, which decides what 1.x then cut off."""
    if len(found) == 0:
        return found
    boxes, scores = found[:, :4].float().contiguous(), found[:, 4].float().contiguous()
    return found[nms(boxes, scores, cfg["nms"]["iou_threshold"], offset=1)[1].sort().values]


def best_of(found: Any, cfg: Any) -> Any:
    return found[found[:, 4].topk(min(cfg["max_per_img"], len(found))).indices]
