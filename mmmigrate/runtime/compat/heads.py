"""Heads, assigners and samplers."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from mmdet.models import roi_heads
from mmdet.models.task_modules import anchor_inside_flags, assigners, samplers
from mmdet.registry import MODELS, TASK_UTILS
from mmengine.structures import InstanceData

from mmmigrate.runtime.subclassing import registered, twin


@registered(MODELS)
class HybridTaskCascadeRoIHead(roi_heads.HybridTaskCascadeRoIHead):
    """3.x predicts the masks of the last stage alone, where all earlier releases averaged the stages."""

    def _mask_forward(
        self, stage: int, x: Any, rois: Any, semantic_feat: Any = None, training: bool = True
    ) -> Any:
        if training:
            return super()._mask_forward(stage, x, rois, semantic_feat, training)
        extractor = self.mask_roi_extractor[stage]
        features = extractor(x[: extractor.num_inputs], rois)
        if self.with_semantic and "mask" in self.semantic_fusion:
            context = self.semantic_roi_extractor([semantic_feat], rois)
            features = features + torch.nn.functional.adaptive_avg_pool2d(context, features.shape[-2:])
        stages, carried = [], None
        for head in self.mask_head:
            logits, carried = head(features, carried) if self.mask_info_flow else (head(features), None)
            stages.append(logits)
        return dict(mask_preds=stages)


@registered(MODELS)
class MaskScoringRoIHead(roi_heads.MaskScoringRoIHead):
    """Boxes keep their `scores`. Masks get `mask_scores`, which CocoMetric ranks them by."""

    def predict_mask(self, x: Any, batch_img_metas: Any, results_list: Any, rescale: bool = False) -> Any:
        box_scores = [found.scores for found in results_list]
        results_list = super().predict_mask(x, batch_img_metas, results_list, rescale)
        for found, scores in zip(results_list, box_scores):
            found.mask_scores, found.scores = found.scores, scores
        return results_list


@registered(MODELS)
class SparseRoIHead(roi_heads.SparseRoIHead):
    """For QueryInst."""

    def loss(self, x: Any, rpn_results_list: Any, batch_data_samples: Any) -> Any:
        # Mask targets are cut from proposals that are clipped to the mask, which 3.x pads with the batch.
        samples = [sample.new() for sample in batch_data_samples]
        for sample in samples:
            height, width = sample.pad_shape[:2]
            masks = sample.gt_instances.masks.crop(np.array([0, 0, width, height]))
            sample.gt_instances = InstanceData(**{**dict(sample.gt_instances.items()), "masks": masks})
        return super().loss(x, rpn_results_list, samples)

    def predict_bbox(self, *arguments: Any, **options: Any) -> Any:
        # The stock head files each query's features as those of a detection, so their numbers must be equal.
        stages = []

        def forward(*inputs: Any) -> Any:
            stages.append(self._bbox_forward(*inputs))
            return stages[-1]

        without_masks = twin(self, mask_head=None, _bbox_forward=forward)
        results = super(SparseRoIHead, without_masks).predict_bbox(*arguments, **options)
        for index, found in enumerate(results if stages and self.with_mask else ()):
            logits = stages[-1]["cls_score"][index]
            scores = (
                logits.sigmoid() if self.bbox_head[-1].loss_cls.use_sigmoid else logits.softmax(1)[:, :-1]
            )
            found.topk_inds = scores.flatten().topk(len(found), sorted=False).indices
            for name, key in (("proposals", "detached_proposals"), ("attn_feats", "attn_feats")):
                found.set_field(stages[-1][key][index], name, field_type="metainfo")
        return results


@registered(TASK_UTILS)
class MaskPseudoSampler(samplers.MaskPseudoSampler):
    """3.x counts an image with no object as one mask when it averages the mask losses."""

    def sample(self, *arguments: Any, **options: Any) -> Any:
        sampled = super().sample(*arguments, **options)
        sampled.avg_factor = len(sampled.pos_inds)
        return sampled


@registered(TASK_UTILS)
class CenterRegionAssigner(assigners.CenterRegionAssigner):
    """For pipelines that gave 2.x no boxes to ignore. This assigner has no setting that turns them off."""

    def assign(self, pred_instances: Any, gt_instances: Any, *unused: Any, **options: Any) -> Any:
        return super().assign(pred_instances, gt_instances)


@registered(TASK_UTILS)
class RegionAssigner(assigners.RegionAssigner):
    """3.x ignores an object's anchors on the levels next to its own.

    2.x took the flags of those anchors for indices, and so ignored a level's anchors number 0 and 1.
    """

    def assign(
        self,
        pred_instances: Any,
        gt_instances: Any,
        img_meta: Any,
        featmap_sizes: Any,
        num_level_anchors: Any,
        anchor_scale: int,
        anchor_strides: Any,
        gt_instances_ignore: Any = None,
        allowed_border: int = 0,
    ) -> Any:
        assign, grid = (
            super().assign,
            (img_meta, featmap_sizes, num_level_anchors, anchor_scale, anchor_strides),
        )
        result = assign(pred_instances, gt_instances, *grid, gt_instances_ignore, allowed_border)
        if not len(gt_instances):
            return result
        anchors, valid, boxes = pred_instances.priors, pred_instances.valid_flags, gt_instances.bboxes
        sides = (boxes[:, 2:] - boxes[:, :2]).prod(1).sqrt() / (anchor_scale * anchor_strides[0])
        levels = (sides.log2() + 0.5).floor().clamp(0, len(num_level_anchors) - 1)
        everywhere = InstanceData(priors=anchors, valid_flags=torch.ones_like(valid))
        # What the objects of each level do to the anchors of every level, when they are the only ones.
        alone = [
            assign(everywhere, gt_instances[levels == level], *grid, None, -1).gt_inds.split(
                num_level_anchors
            )
            for level in range(len(num_level_anchors))
        ]
        for level, assigned in enumerate(result.gt_inds.split(num_level_anchors)):
            assigned.copy_(alone[level][level])
            assigned[assigned > 0] = torch.nonzero(levels == level)[assigned[assigned > 0] - 1, 0] + 1
            others = [one[level] < 0 for index, one in enumerate(alone) if index != level]
            flags = torch.stack([torch.zeros_like(assigned).bool(), *others]).any(0)
            assigned[flags.long().clamp(max=len(assigned) - 1)] = -1
        result.gt_inds[~anchor_inside_flags(anchors, valid, img_meta["img_shape"], allowed_border)] = -1
        result.labels = gt_instances.labels[(result.gt_inds - 1).clamp(min=0)] * (result.gt_inds > 0)
        return result
