"""Metrics."""

from __future__ import annotations

from typing import Any

import numpy as np
from mmdet import evaluation
from mmdet.registry import METRICS

from mmmigrate.runtime.subclassing import registered, twin, with_names


def _recalls(
    truths: Any, proposals: Any, counts: Any, thresholds: Any, logger: Any = None, **options: Any
) -> Any:
    """The stock one puts the overlaps of all images into one array, which numpy refuses from 1.24 on."""
    each = [
        len(truth) * evaluation.eval_recalls([truth], [found], counts, thresholds, "silent", **options)
        for truth, found in zip(truths, proposals)
        if len(truth)
    ]
    recalls = sum(each) / sum(map(len, truths))
    evaluation.print_recall_summary(recalls, counts, np.array(thresholds, ndmin=1), logger=logger)
    return recalls


@registered(METRICS)
class CocoMetric(evaluation.CocoMetric):
    """It computes `proposal_fast`, and takes a list of `iou_thrs`, on any numpy."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # pycocotools passes `iou_thrs == 0.5` to `numpy.where`. For a list that is a plain False.
        self.iou_thrs: Any = np.array(self.iou_thrs, ndmin=1)

    def fast_eval_recall(self, results: Any, *more: Any, **options: Any) -> Any:
        ranked = [dict(bboxes=np.column_stack([one["bboxes"], one["scores"]])) for one in results]
        stock = with_names(evaluation.CocoMetric.fast_eval_recall, eval_recalls=_recalls)
        return stock(twin(self, img_ids=[one["img_id"] for one in results]), ranked, *more, **options)


@registered(METRICS)
class VOCMetric(evaluation.VOCMetric):
    """It computes `recall` on any numpy. Only VOCDataset counted a box's last pixel in 2.x."""

    def __init__(self, use_legacy_coordinate: bool = True, **options: Any) -> None:
        super().__init__(**options)
        self.use_legacy_coordinate = use_legacy_coordinate

    def compute_metrics(self, results: Any) -> Any:
        def measuring(function: Any) -> Any:
            chosen = dict(use_legacy_coordinate=self.use_legacy_coordinate)
            return lambda *arguments, **options: function(*arguments, **{**options, **chosen})

        names = dict(eval_map=measuring(evaluation.eval_map), eval_recalls=measuring(_recalls))
        return with_names(evaluation.VOCMetric.compute_metrics, **names)(self, results)
