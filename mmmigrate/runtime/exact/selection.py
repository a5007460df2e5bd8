"""Which boxes a dense head keeps."""

from __future__ import annotations

import copy
import sys
from typing import Any, Mapping, Sequence

import torch
from mmcv.ops import nms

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


def _rows(level: Any, width: int) -> Any:
    """One row for each prior of a (channels, height, width) map."""
    return level.permute(1, 2, 0).reshape(-1, width)


def best_priors(
    head: Any,
    logits: Sequence[Any],
    deltas: Sequence[Any],
    factors: Sequence[Any],
    priors: Sequence[Any],
    cfg: Any,
) -> tuple[Any, ...]:
    """The same arguments with the `nms_pre` best priors of each level, and settings that cut no further.

    1.x ranked priors by their best class times centerness, and only then applied `score_thr`.
    Later releases rank the pairs of prior and class that pass it.
    """
    cfg = copy.copy(head.test_cfg if cfg is None else cfg)
    limit = cfg.get("nms_pre", -1)
    cfg.update(nms_pre=sys.maxsize, min_bbox_size=-1)
    levels = []
    for logit, delta, factor, prior in zip(logits, deltas, factors, priors):
        if 0 < limit < len(prior):
            logit = _rows(logit, head.cls_out_channels)
            best = (logit if head.use_sigmoid_cls else logit.softmax(1)[:, :-1]).max(1).values
            best = best.sigmoid() if head.use_sigmoid_cls else best
            if factor is not None:
                best = best * _rows(factor, 1)[:, 0].sigmoid()
            kept = best.topk(limit).indices
            # As maps of one column, with one prior in each cell.
            logit, delta = logit[kept].T[..., None], _rows(delta, 4)[kept].T[..., None]
            factor = None if factor is None else _rows(factor, 1)[kept].T[..., None]
            prior = prior[kept]
        levels.append((logit, delta, factor, prior))
    return (*map(list, zip(*levels)), cfg)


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
        logit, delta = _rows(logit, head.cls_out_channels), _rows(delta, 4)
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
