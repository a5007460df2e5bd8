"""Coders, overlaps, losses and RoI operators, which are alike in 2.x and 3.x."""

from __future__ import annotations

from typing import Any

import torch
from mmcv import ops
from mmdet.models import dense_heads, losses, roi_heads

from mmmigrate.runtime.adapters import installed_release
from mmmigrate.runtime.exact.boxes import grown, last_pixel
from mmmigrate.runtime.ops.roi_pooling import as_aligned
from mmmigrate.runtime.ops.sampled_pooling import deform_psroi_pool
from mmmigrate.runtime.subclassing import with_names

if installed_release().has_mmengine:
    from mmdet.models.task_modules import assigners as overlaps
    from mmdet.models.task_modules import coders
    from mmdet.structures.bbox import get_box_tensor as as_tensor
else:
    from mmdet.core.bbox import coder as coders
    from mmdet.core.bbox import iou_calculators as overlaps
    from torch import as_tensor


class DeltaCoder(coders.LegacyDeltaXYWHBBoxCoder):
    """The legacy coder encodes as 1.x did, but decodes half a pixel too far out on each side."""

    def decode(self, bboxes: Any, pred_bboxes: Any, max_shape: Any = None, **options: Any) -> Any:
        corners = super().decode(bboxes, pred_bboxes, **options).reshape(-1, 4)
        corners = corners + corners.new_tensor([0.5, 0.5, -0.5, -0.5])
        if max_shape is not None:
            bottom, right = last_pixel(max_shape)
            corners = torch.min(corners.clamp(min=0), corners.new_tensor([right, bottom] * 2))
        return corners.view_as(pred_bboxes)

    def modern(self) -> Any:
        """The coder that gives the same deltas for grown boxes."""
        return coders.DeltaXYWHBBoxCoder(self.means, self.stds)


class DistanceCoder(coders.DistancePointBBoxCoder):
    def decode(self, points: Any, pred_bboxes: Any, max_shape: Any = None) -> Any:
        return super().decode(points, pred_bboxes, None if max_shape is None else last_pixel(max_shape))


class Overlaps(overlaps.BboxOverlaps2D):
    def __call__(self, bboxes1: Any, bboxes2: Any, *more: Any, **options: Any) -> Any:
        return super().__call__(grown(as_tensor(bboxes1)), grown(as_tensor(bboxes2)), *more, **options)


class OverlapLoss(torch.nn.Module):
    def forward(self, pred: Any, target: Any, *more: Any, **options: Any) -> Any:
        return super().forward(grown(pred), grown(target), *more, **options)


class Extractor(roi_heads.SingleRoIExtractor):
    def map_roi_levels(self, rois: Any, num_levels: int) -> Any:
        return super().map_roi_levels(grown(rois, end=5), num_levels)

    def roi_rescale(self, rois: Any, scale_factor: float) -> Any:
        return grown(super().roi_rescale(grown(rois, end=5), scale_factor), -1, end=5)


class RoIAlign(ops.RoIAlign):
    """1.x ended a RoI at `(x2 + 1) * scale`, and did not enlarge it to one cell as `aligned=False` does."""

    def forward(self, input: Any, rois: Any) -> Any:
        if self.aligned or self.use_torchvision:  # In 1.x, either chose the kernel that mmcv has today.
            return super().forward(input, rois)
        rois = as_aligned(rois, self.spatial_scale)
        return ops.roi_align(
            input, rois, self.output_size, self.spatial_scale, self.sampling_ratio, self.pool_mode, True
        )


def _pool_as_in_1x(
    features: Any, rois: Any, offset: Any, size: Any, scale: float, samples: int, spread: float
) -> Any:
    offset = features.new_empty(0) if offset is None else offset
    return deform_psroi_pool(features, rois, offset, size[0], scale, 1, samples, spread)


class DeformableRoIPool(ops.DeformRoIPool):
    forward = with_names(ops.DeformRoIPool.forward, deform_roi_pool=_pool_as_in_1x)


class DeformableRoIPoolPack(ops.DeformRoIPoolPack):
    forward = with_names(ops.DeformRoIPoolPack.forward, deform_roi_pool=_pool_as_in_1x)


class ModulatedRoIPoolPack(ops.ModulatedDeformRoIPoolPack):
    forward = with_names(ops.ModulatedDeformRoIPoolPack.forward, deform_roi_pool=_pool_as_in_1x)


class MaskedConv(ops.MaskedConv2d):
    """Guided anchoring on a CPU, for which mmcv has no masked convolution."""

    def forward(self, input: Any, mask: Any = None) -> Any:
        if mask is None or input.device.type != "cpu":
            return super().forward(input, mask)
        return super().forward(input) * mask


class GuidedHead(dense_heads.GuidedAnchorHead):
    """It still selects boxes as 1.x did. Since 2.0 the label 0 is an object, which inverts these targets."""

    def loss_loc_single(self, loc_pred: Any, loc_target: Any, *more: Any, **options: Any) -> Any:
        return super().loss_loc_single(loc_pred, 1 - loc_target, *more, **options)


OVERRIDES: dict[type, type] = {
    coders.LegacyDeltaXYWHBBoxCoder: DeltaCoder,
    coders.DistancePointBBoxCoder: DistanceCoder,
    overlaps.BboxOverlaps2D: Overlaps,
    losses.IoULoss: OverlapLoss,
    losses.GIoULoss: OverlapLoss,
    losses.BoundedIoULoss: OverlapLoss,
    roi_heads.SingleRoIExtractor: Extractor,
    ops.RoIAlign: RoIAlign,
    ops.DeformRoIPool: DeformableRoIPool,
    ops.DeformRoIPoolPack: DeformableRoIPoolPack,
    ops.ModulatedDeformRoIPoolPack: ModulatedRoIPoolPack,
    ops.MaskedConv2d: MaskedConv,
}
