"""Mixing transforms. Given `min_bbox_size`, they filter boxes as 2.x did with `skip_filter=False`."""

from __future__ import annotations

from typing import Any

import mmcv
import numpy as np
from mmdet.datasets import transforms
from mmdet.registry import TRANSFORMS
from mmdet.structures.bbox import autocast_box_type

from mmmigrate.runtime.compat.transforms import keep_objects
from mmmigrate.runtime.subclassing import registered, twin


def _sides(results: Any) -> Any:
    corners = results["gt_bboxes"].tensor.numpy()
    return corners[:, 2:] - corners[:, :2]


class _Filtering:
    def __init__(
        self,
        min_bbox_size: float | None = None,
        min_area_ratio: float = 0.2,
        max_aspect_ratio: float = 20,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.least_size, self.least_area, self.most_aspect = min_bbox_size, min_area_ratio, max_aspect_ratio

    def _passes(self, sides: Any, areas_before: Any) -> Any:
        if self.least_size is None:
            return np.ones(len(sides), bool)
        short, long = sides.min(1), sides.max(1)
        is_whole = short * long > self.least_area * areas_before
        return (short > self.least_size) & is_whole & (long < self.most_aspect * short)


@registered(TRANSFORMS)
class Mosaic(_Filtering, transforms.Mosaic):
    @autocast_box_type()
    def transform(self, results: Any) -> Any:
        image = results["img"]
        results = super().transform(results)
        if self.least_size is not None and results["img"] is not image:
            keep_objects(results, _sides(results).min(1) > self.least_size)
        return results


@registered(TRANSFORMS)
class RandomAffine(_Filtering, transforms.RandomAffine):
    def _get_scaling_matrix(self, scale_ratio: float) -> Any:
        self.drawn_scale = scale_ratio
        return super()._get_scaling_matrix(scale_ratio)

    @autocast_box_type()
    def transform(self, results: Any) -> Any:
        labels, areas = results["gt_bboxes_labels"], _sides(results).prod(1)
        # Numbers in place of the labels tell which boxes the stock transform has kept.
        results = super().transform({**results, "gt_bboxes_labels": np.arange(len(labels))})
        numbers = results["gt_bboxes_labels"]
        results["gt_bboxes_labels"] = labels[numbers]
        keep_objects(results, self._passes(_sides(results), areas[numbers] * self.drawn_scale**2))
        return results


@registered(TRANSFORMS)
class MixUp(_Filtering, transforms.MixUp):
    """2.x filled `img_scale` with `pad_val`, and what the second image then left of the first with black."""

    @autocast_box_type()
    def transform(self, results: Any) -> Any:
        second = results["mix_results"][0]
        if not len(second["gt_bboxes"]):
            return results
        (height, width), (across, down) = second["img"].shape[:2], self.dynamic_scale
        ratio = min(down / height, across / width)
        image = mmcv.imresize(second["img"], (int(width * ratio), int(height * ratio)))
        second["img"] = np.full((down, across, *image.shape[2:]), self.pad_val, image.dtype)
        second["img"][: image.shape[0], : image.shape[1]] = image
        second["gt_bboxes"].rescale_([ratio, ratio])
        # Negative numbers in place of its labels tell which of its boxes the stock transform has kept.
        labels = second["gt_bboxes_labels"]
        second["gt_bboxes_labels"] = np.arange(len(labels)) - len(labels)
        results = super(MixUp, twin(self, pad_val=0)).transform(results)
        is_second = results["gt_bboxes_labels"] < 0
        numbers = results["gt_bboxes_labels"][is_second]
        results["gt_bboxes_labels"][is_second] = labels[numbers]
        kept = ~is_second
        kept[is_second] = self._passes(_sides(results)[is_second], _sides(second).prod(1)[numbers])
        keep_objects(results, kept)
        return results


@registered(TRANSFORMS)
class CopyPaste(transforms.CopyPaste):
    """2.x pasted no crowd regions, and left no masks where there were none."""

    @autocast_box_type()
    def transform(self, results: Any) -> Any:
        source, has_masks = results["mix_results"][0], results.get("gt_masks") is not None
        keep_objects(source, source["gt_ignore_flags"] == 0)
        source["gt_masks"] = self.get_gt_masks(source)
        results["gt_masks"] = self.get_gt_masks(results)
        results = super(CopyPaste, twin(self, paste_by_box=False)).transform(results)
        if not has_masks:
            del results["gt_masks"]
        return results
