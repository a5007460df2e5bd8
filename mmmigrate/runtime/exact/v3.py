"""The heads, transforms, datasets and metrics whose methods are those of mmdet 3.x."""

from __future__ import annotations

from typing import Any

import mmcv
import torch
from mmdet import datasets, evaluation, registry
from mmdet.datasets import transforms
from mmdet.models import dense_heads, detectors, roi_heads
from mmdet.models.dense_heads.base_dense_head import BaseDenseHead
from mmdet.structures.bbox import HorizontalBoxes, get_box_tensor
from mmengine.structures import InstanceData

from mmmigrate.runtime.compat import heads
from mmmigrate.runtime.compat.candidates import RankingAnchors
from mmmigrate.runtime.exact import masks, parts, selection
from mmmigrate.runtime.exact.boxes import clip_array, grown, last_pixel
from mmmigrate.runtime.exact.targets import MeasuredBoxes, counting_images
from mmmigrate.runtime.subclassing import twin

REGISTRIES = (registry.MODELS, registry.DATASETS, registry.TRANSFORMS, registry.METRICS)


def _scale(boxes: Any, img_meta: Any) -> Any:
    return boxes.new_tensor(img_meta["scale_factor"]).repeat(2)


class DenseHead(RankingAnchors):
    always_by_anchor = True


class FreeAnchorHead(DenseHead):
    """Its loss measures overlaps itself, so it is computed on grown boxes throughout."""

    def get_anchors(self, *sizes: Any, **options: Any) -> Any:
        anchors, flags = super().get_anchors(*sizes, **options)
        return [[grown(level) for level in image] for image in anchors], flags

    def loss_by_feat(self, cls_scores: Any, bbox_preds: Any, batch_gt_instances: Any, *more: Any) -> Any:
        modern = twin(self, bbox_coder=self.bbox_coder.modern())
        truths = [truth.new(bboxes=grown(truth.bboxes), labels=truth.labels) for truth in batch_gt_instances]
        return super(FreeAnchorHead, modern).loss_by_feat(cls_scores, bbox_preds, truths, *more)


def _measured(truth: Any) -> Any:
    return InstanceData(bboxes=MeasuredBoxes(truth.bboxes), labels=truth.labels)


class FCOSHead(DenseHead):
    def _get_targets_single(self, gt_instances: Any, *more: Any, **options: Any) -> Any:
        return super()._get_targets_single(_measured(gt_instances), *more, **options)

    def loss_by_feat(self, cls_scores: Any, *more: Any, **options: Any) -> Any:
        head = counting_images(self, len(cls_scores[0]))
        return super(FCOSHead, head).loss_by_feat(cls_scores, *more, **options)


class GuidedHead(parts.GuidedHead):
    def ga_loc_targets(self, batch_gt_instances: Any, featmap_sizes: Any) -> Any:
        return super().ga_loc_targets([*map(_measured, batch_gt_instances)], featmap_sizes)


def _instances(found: Any, img_meta: Any, rescale: bool) -> Any:
    boxes = found[:, :4] / _scale(found, img_meta) if rescale else found[:, :4]
    return InstanceData(
        bboxes=boxes, scores=found[:, 4], labels=found.new_zeros(len(found), dtype=torch.long)
    )


class RPNHead(BaseDenseHead):
    def _predict_by_feat_single(
        self,
        cls_score_list: Any,
        bbox_pred_list: Any,
        mlvl_priors: Any,
        img_meta: Any,
        cfg: Any,
        rescale: bool = False,
        **unused: Any,
    ) -> Any:
        levels = cls_score_list, bbox_pred_list, mlvl_priors, None
        return _instances(selection.proposals(self, *levels, img_meta["img_shape"], cfg), img_meta, rescale)


class GuidedRPNHead(GuidedHead):
    def _predict_by_feat_single(
        self,
        cls_scores: Any,
        bbox_preds: Any,
        mlvl_anchors: Any,
        mlvl_masks: Any,
        img_meta: Any,
        cfg: Any,
        rescale: bool = False,
    ) -> Any:
        levels = cls_scores, bbox_preds, mlvl_anchors, mlvl_masks
        return _instances(selection.proposals(self, *levels, img_meta["img_shape"], cfg), img_meta, rescale)


class Detector(detectors.BaseDetector):
    extra_pixel = 1
    """Test-time augmentation flips boxes at the image's size less this."""


class RoIHead(roi_heads.BaseRoIHead):
    def predict_bbox(
        self,
        x: Any,
        batch_img_metas: Any,
        rpn_results_list: Any,
        rcnn_test_cfg: Any,
        rescale: bool = False,
        **options: Any,
    ) -> Any:
        # Before masks, 3.x runs NMS on the resized image. With 1.x's extra pixel the scale matters.
        detours = self.with_mask and not rescale and rcnn_test_cfg is not None
        results = super().predict_bbox(
            x, batch_img_metas, rpn_results_list, rcnn_test_cfg, rescale or detours, **options
        )
        for result, img_meta in zip(results, batch_img_metas) if detours else ():
            result.bboxes = result.bboxes * _scale(result.bboxes, img_meta)
        return results


class HybridTaskCascadeHead(RoIHead, heads.HybridTaskCascadeRoIHead):
    pass


class MaskScoringHead(RoIHead, heads.MaskScoringRoIHead):
    pass


class MaskHead(roi_heads.FCNMaskHead):
    def get_targets(self, sampling_results: Any, batch_gt_instances: Any, rcnn_train_cfg: Any) -> Any:
        boxes = [sample.pos_priors for sample in sampling_results]
        truths = [truth.masks for truth in batch_gt_instances]
        return masks.targets(boxes, sampling_results, truths, rcnn_train_cfg)

    def _predict_by_feat_single(
        self,
        mask_preds: Any,
        bboxes: Any,
        labels: Any,
        img_meta: Any,
        rcnn_test_cfg: Any,
        rescale: bool = False,
        activate_map: bool = False,
    ) -> Any:
        chances = torch.as_tensor(mask_preds).to(bboxes) if activate_map else mask_preds.sigmoid()
        shape, (across, down) = img_meta["ori_shape"], img_meta["scale_factor"]
        if rescale:
            bboxes /= _scale(bboxes, img_meta)  # The caller counts on this being in place.
        else:
            shape = round(shape[0] * down), round(shape[1] * across)
        return masks.paste(self, chances, bboxes, labels, shape, rcnn_test_cfg.mask_thr_binary)


class Resize(transforms.Resize):
    def _resize_img(self, results: Any) -> None:
        image = results.get("img")
        super()._resize_img(results)
        if self.keep_ratio and image is not None:
            factor = mmcv.rescale_size(image.shape[1::-1], results["scale"], return_scale=True)[1]
            results["scale_factor"] = (factor, factor)

    def _resize_bboxes(self, results: Any) -> None:
        super()._resize_bboxes(results)
        if self.clip_object_border and results.get("gt_bboxes") is not None:
            results["gt_bboxes"].clip_(last_pixel(results["img_shape"]))


class RandomCrop(transforms.RandomCrop):
    def transform(self, results: Any) -> Any:
        results = super().transform(results)
        if self.bbox_clip_border and results is not None and results.get("gt_bboxes") is not None:
            clip_array(_corners(results), results["img_shape"])
        return results


class _InclusiveBoxes(HorizontalBoxes):
    @staticmethod
    def overlaps(one: Any, other: Any) -> Any:
        return HorizontalBoxes.overlaps(*(HorizontalBoxes(grown(boxes.tensor)) for boxes in (one, other)))


class MinIoURandomCrop(transforms.MinIoURandomCrop):
    def transform(self, results: Any) -> Any:
        results = super().transform({**results, "gt_bboxes": _InclusiveBoxes(_corners(results))})
        return {**results, "gt_bboxes": HorizontalBoxes(_corners(results))}


class RandomFlip(transforms.RandomFlip):
    def _flip(self, results: Any) -> None:
        super()._flip(results)
        if results.get("gt_bboxes") is not None:
            direction = results["flip_direction"]
            _corners(results)[:, 0::2] -= direction != "vertical"
            _corners(results)[:, 1::2] -= direction != "horizontal"


def _corners(results: Any) -> Any:
    """The ground truth as an array that shares its memory."""
    boxes = results["gt_bboxes"]
    return get_box_tensor(boxes).numpy() if hasattr(boxes, "tensor") else boxes


class CocoDataset(datasets.CocoDataset):
    """COCO gives a box's size. The other formats give its corners, which all releases take as they are."""

    def parse_data_info(self, raw_data_info: Any) -> Any:
        parsed = super().parse_data_info(raw_data_info)
        parsed["instances"] = _grown_instances(parsed["instances"], -1)
        return parsed


class CocoMetric(evaluation.CocoMetric):
    def process(self, data_batch: Any, data_samples: Any) -> None:
        samples = [{**sample, "pred_instances": {**sample["pred_instances"]}} for sample in data_samples]
        for sample in samples:
            sample["pred_instances"]["bboxes"] = grown(sample["pred_instances"]["bboxes"])
            if "instances" in sample:
                sample["instances"] = _grown_instances(sample["instances"], 1)
        super().process(data_batch, samples)


def _grown_instances(instances: Any, by: int) -> Any:
    return [{**one, "bbox": [*one["bbox"][:2], *(end + by for end in one["bbox"][2:])]} for one in instances]


OVERRIDES: dict[type, type] = {
    detectors.BaseDetector: Detector,
    BaseDenseHead: DenseHead,
    dense_heads.FCOSHead: FCOSHead,
    dense_heads.GuidedAnchorHead: GuidedHead,
    dense_heads.FreeAnchorRetinaHead: FreeAnchorHead,
    dense_heads.GARPNHead: GuidedRPNHead,
    dense_heads.RPNHead: RPNHead,
    roi_heads.BaseRoIHead: RoIHead,
    roi_heads.HybridTaskCascadeRoIHead: HybridTaskCascadeHead,
    roi_heads.MaskScoringRoIHead: MaskScoringHead,
    roi_heads.FCNMaskHead: MaskHead,
    roi_heads.MaskIoUHead: masks.MaskIoUHead,
    transforms.Resize: Resize,
    transforms.RandomCrop: RandomCrop,
    transforms.MinIoURandomCrop: MinIoURandomCrop,
    transforms.RandomFlip: RandomFlip,
    datasets.CocoDataset: CocoDataset,
    evaluation.CocoMetric: CocoMetric,
}
