"""Which of a dense head's candidates reach NMS. This module runs on 2.28 as well as on 3.x."""

from __future__ import annotations

import copy
import sys
from typing import Any, Sequence

from mmdet.models import dense_heads
from mmdet.models.dense_heads.base_dense_head import BaseDenseHead

from mmmigrate.knowledge.compat import HEADS_BY_ANCHOR
from mmmigrate.runtime.adapters import installed_release
from mmmigrate.runtime.subclassing import registered

if installed_release().has_mmengine:
    from mmdet.registry import MODELS
else:
    from mmdet.models.builder import MODELS


def rows_of(level: Any, width: int) -> Any:
    """One row for each prior of a (channels, height, width) map."""
    return level.permute(1, 2, 0).reshape(-1, width)


class RankingAnchors(BaseDenseHead):
    """With `by_anchor` in `test_cfg`, `nms_pre` counts anchors, ranked by best class times centerness.

    That was so up to 2.17. Later releases rank the pairs of anchor and class that pass `score_thr`.
    """

    always_by_anchor = False

    def _best(
        self,
        logits: Sequence[Any],
        deltas: Sequence[Any],
        factors: Sequence[Any],
        priors: Sequence[Any],
        cfg: Any,
    ) -> tuple[Any, ...]:
        """The same arguments with the best anchors of each level, and settings that cut no further."""
        cfg = copy.copy(self.test_cfg if cfg is None else cfg)
        if not cfg.get("by_anchor", self.always_by_anchor):
            return logits, deltas, factors, priors, cfg
        limit = cfg.get("nms_pre", -1)
        cfg.update(nms_pre=sys.maxsize, min_bbox_size=-1)
        levels = []
        for logit, delta, factor, prior in zip(logits, deltas, factors, priors):
            if 0 < limit < len(prior):
                logit = rows_of(logit, self.cls_out_channels)
                best = (logit if self.use_sigmoid_cls else logit.softmax(1)[:, :-1]).max(1).values
                best = best.sigmoid() if self.use_sigmoid_cls else best
                if factor is not None:
                    best = best * rows_of(factor, 1)[:, 0].sigmoid()
                kept = best.topk(limit).indices
                # As maps of one column, with one prior in each cell.
                delta = rows_of(delta, delta.numel() // len(prior))[kept].T[..., None]
                factor = None if factor is None else rows_of(factor, 1)[kept].T[..., None]
                logit, prior = logit[kept].T[..., None], prior[kept]
            levels.append((logit, delta, factor, prior))
        return (*map(list, zip(*levels)), cfg)

    def _get_bboxes_single(
        self,
        logits: Any,
        deltas: Any,
        factors: Any,
        priors: Any,
        img_meta: Any,
        cfg: Any,
        rescale: bool = False,
        with_nms: bool = True,
    ) -> Any:
        """As 2.28 calls it. Its test-time augmentation looks for `with_nms` in this signature."""
        *levels, cfg = self._best(logits, deltas, factors, priors, cfg)
        return super()._get_bboxes_single(*levels, img_meta, cfg, rescale, with_nms)

    def _predict_by_feat_single(
        self,
        cls_score_list: Any,
        bbox_pred_list: Any,
        score_factor_list: Any,
        mlvl_priors: Any,
        img_meta: Any,
        cfg: Any,
        **options: Any,
    ) -> Any:
        *levels, cfg = self._best(cls_score_list, bbox_pred_list, score_factor_list, mlvl_priors, cfg)
        return super()._predict_by_feat_single(*levels, img_meta, cfg, **options)


for _name in HEADS_BY_ANCHOR:
    # Prediction on 3.x looks at `loss_cls`, which SSD's heads lack.
    _members = {"__module__": __name__, **({"loss_cls": None} if _name.endswith("SSDHead") else {})}
    globals()[_name] = registered(MODELS)(
        type(_name, (RankingAnchors, getattr(dense_heads, _name)), _members)
    )
