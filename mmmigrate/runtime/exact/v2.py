"""The heads, transforms and datasets whose methods are those of mmdet 2.x."""

from __future__ import annotations

from functools import partial
from typing import Any

import mmcv
import numpy as np
import torch
from mmdet import datasets
from mmdet.core import MlvlPointGenerator, bbox_mapping_back, eval_map, eval_recalls
from mmdet.core.evaluation.bbox_overlaps import bbox_overlaps
from mmdet.datasets import pipelines
from mmdet.models import builder, dense_heads, roi_heads
from mmdet.models.dense_heads.base_dense_head import BaseDenseHead

from mmmigrate.runtime.compat.candidates import RankingAnchors
from mmmigrate.runtime.exact import masks, parts, selection
from mmmigrate.runtime.exact.boxes import clip_array, grown, last_pixel
from mmmigrate.runtime.exact.targets import MeasuredBoxes, counting_images
from mmmigrate.runtime.subclassing import twin, with_names

REGISTRIES = (builder.MODELS, datasets.DATASETS, datasets.PIPELINES)


def _for_flipping(views: Any) -> Any:
    """The `img_metas` of test-time augmentation, such that boxes are flipped as in 1.x."""
    return [[{**meta, "img_shape": last_pixel(meta["img_shape"])} for meta in view] for view in views]


class DenseHead(RankingAnchors):
    always_by_anchor = True

    def merge_aug_bboxes(self, aug_bboxes: Any, aug_scores: Any, img_metas: Any) -> Any:
        return super().merge_aug_bboxes(aug_bboxes, aug_scores, _for_flipping(img_metas))


class FreeAnchorHead(DenseHead):
    """Its loss measures overlaps itself, so it is computed on grown boxes throughout."""

    def get_anchors(self, *sizes: Any, **options: Any) -> Any:
        anchors, flags = super().get_anchors(*sizes, **options)
        return [[grown(level) for level in image] for image in anchors], flags

    def loss(self, cls_scores: Any, bbox_preds: Any, gt_bboxes: Any, *more: Any, **options: Any) -> Any:
        modern = twin(self, bbox_coder=self.bbox_coder.modern())
        truths = [grown(boxes) for boxes in gt_bboxes]
        return super(FreeAnchorHead, modern).loss(cls_scores, bbox_preds, truths, *more, **options)


class FCOSHead(DenseHead):
    def _get_target_single(self, gt_bboxes: Any, *more: Any, **options: Any) -> Any:
        return super()._get_target_single(MeasuredBoxes(gt_bboxes), *more, **options)

    def loss(self, cls_scores: Any, *more: Any, **options: Any) -> Any:
        return super(FCOSHead, counting_images(self, len(cls_scores[0]))).loss(cls_scores, *more, **options)


class GuidedHead(parts.GuidedHead):
    def ga_loc_targets(self, gt_bboxes_list: Any, featmap_sizes: Any) -> Any:
        return super().ga_loc_targets([*map(MeasuredBoxes, gt_bboxes_list)], featmap_sizes)


class _ProposalHead(dense_heads.AnchorHead):
    def aug_test_rpn(self, feats: Any, img_metas: Any) -> Any:
        found: list[list[Any]] = [[] for _ in img_metas[0]]
        for features, view in zip(feats, _for_flipping(img_metas)):
            for views, boxes, meta in zip(found, self.simple_test_rpn(features, view), view):
                flip = meta["flip"], meta["flip_direction"]
                boxes[:, :4] = bbox_mapping_back(boxes[:, :4], meta["img_shape"], meta["scale_factor"], *flip)
                views.append(boxes)
        merged = [selection.suppress(torch.cat(views), self.test_cfg) for views in found]
        return [selection.best_of(boxes, self.test_cfg) for boxes in merged]


class RPNHead(_ProposalHead):
    def _get_bboxes_single(
        self, logits: Any, deltas: Any, factors: Any, anchors: Any, img_meta: Any, cfg: Any, *unused: Any
    ) -> Any:
        return selection.proposals(self, logits, deltas, anchors, None, img_meta["img_shape"], cfg)


class GuidedRPNHead(_ProposalHead, GuidedHead):
    def _get_bboxes_single(
        self,
        logits: Any,
        deltas: Any,
        anchors: Any,
        kept: Any,
        shape: Any,
        scale: Any,
        cfg: Any,
        *unused: Any,
    ) -> Any:
        return selection.proposals(self, logits, deltas, anchors, kept, shape, cfg)


class PointGenerator(MlvlPointGenerator):
    """RepPoints names no device for its flags, and so could train only on a GPU."""

    def valid_flags(self, featmap_sizes: Any, pad_shape: Any, device: Any = None) -> Any:
        device = device or ("cuda" if torch.cuda.is_available() else "cpu")
        return super().valid_flags(featmap_sizes, pad_shape, device)


class RoIHead(roi_heads.BaseRoIHead):
    def aug_test(self, features: Any, proposal_list: Any, img_metas: Any, rescale: bool = False) -> Any:
        return super().aug_test(features, proposal_list, _for_flipping(img_metas), rescale=rescale)


class MaskHead(roi_heads.FCNMaskHead):
    def get_targets(self, sampling_results: Any, gt_masks: Any, rcnn_train_cfg: Any) -> Any:
        boxes = [sample.pos_bboxes for sample in sampling_results]
        return masks.targets(boxes, sampling_results, gt_masks, rcnn_train_cfg)

    def get_seg_masks(
        self,
        mask_pred: Any,
        det_bboxes: Any,
        det_labels: Any,
        rcnn_test_cfg: Any,
        ori_shape: Any,
        scale_factor: Any,
        rescale: bool,
    ) -> Any:
        # Merged masks arrive as an array, and after the sigmoid.
        chances = mask_pred.sigmoid() if torch.is_tensor(mask_pred) else det_bboxes.new_tensor(mask_pred)
        scale, boxes = torch.as_tensor(scale_factor).to(det_bboxes).expand(4), det_bboxes[:, :4]
        if rescale:
            boxes, shape = boxes / scale, ori_shape
        else:
            shape = round(ori_shape[0] * scale[1].item()), round(ori_shape[1] * scale[0].item())
        pasted = masks.paste(self, chances, boxes, det_labels, shape, rcnn_test_cfg.mask_thr_binary)
        by_class: list[list[Any]] = [[] for _ in range(self.num_classes)]
        for label, mask in zip(det_labels.tolist(), pasted.cpu().numpy()):
            by_class[label].append(mask)
        return by_class


class Resize(pipelines.Resize):
    def _resize_img(self, results: Any) -> None:
        height, width = results["img"].shape[:2]
        super()._resize_img(results)
        if self.keep_ratio:
            factor = mmcv.rescale_size((width, height), results["scale"], return_scale=True)[1]
            results["scale_factor"] = np.full(4, factor, dtype=np.float32)

    def _resize_bboxes(self, results: Any) -> None:
        super()._resize_bboxes(results)
        _clip_fields(self, results)


class RandomCrop(pipelines.RandomCrop):
    def __call__(self, results: Any) -> Any:
        results = super().__call__(results)
        if results is not None:
            _clip_fields(self, results)
        return results


def _clip_fields(transform: Any, results: Any) -> None:
    for key in results.get("bbox_fields", []) if transform.bbox_clip_border else ():
        clip_array(results[key], results["img_shape"])


def _inclusive(function: Any) -> Any:
    return partial(function, use_legacy_coordinate=True)


class MinIoURandomCrop(pipelines.MinIoURandomCrop):
    __call__ = with_names(pipelines.MinIoURandomCrop.__call__, bbox_overlaps=_inclusive(bbox_overlaps))


class CustomDataset(datasets.CustomDataset):
    """For the datasets that have no `evaluate` of their own."""

    _evaluate_inclusively = with_names(
        datasets.CustomDataset.evaluate, eval_map=_inclusive(eval_map), eval_recalls=_inclusive(eval_recalls)
    )

    def evaluate(self, *arguments: Any, **options: Any) -> Any:
        stock = super().evaluate
        is_own = stock.__func__ is not datasets.CustomDataset.evaluate
        return (stock if is_own else self._evaluate_inclusively)(*arguments, **options)


class RandomFlip(pipelines.RandomFlip):
    def bbox_flip(self, bboxes: Any, img_shape: Any, direction: str) -> Any:
        return super().bbox_flip(bboxes, last_pixel(img_shape), direction)


class CocoDataset(datasets.CocoDataset):
    """COCO gives a box's size. The other formats give its corners, which all releases take as they are."""

    def _parse_ann_info(self, img_info: Any, ann_info: Any) -> Any:
        parsed = super()._parse_ann_info(img_info, ann_info)
        return {**parsed, **{key: grown(parsed[key], -1) for key in ("bboxes", "bboxes_ignore")}}

    def xyxy2xywh(self, bbox: Any) -> Any:
        return super().xyxy2xywh(grown(bbox))

    def fast_eval_recall(self, results: Any, *more: Any, **options: Any) -> Any:
        return super().fast_eval_recall([grown(boxes) for boxes in results], *more, **options)


OVERRIDES: dict[type, type] = {
    BaseDenseHead: DenseHead,
    dense_heads.FCOSHead: FCOSHead,
    dense_heads.GuidedAnchorHead: GuidedHead,
    dense_heads.FreeAnchorRetinaHead: FreeAnchorHead,
    dense_heads.GARPNHead: GuidedRPNHead,
    dense_heads.RPNHead: RPNHead,
    MlvlPointGenerator: PointGenerator,
    roi_heads.BaseRoIHead: RoIHead,
    roi_heads.FCNMaskHead: MaskHead,
    roi_heads.MaskIoUHead: masks.MaskIoUHead,
    pipelines.Resize: Resize,
    pipelines.RandomCrop: RandomCrop,
    pipelines.RandomFlip: RandomFlip,
    pipelines.MinIoURandomCrop: MinIoURandomCrop,
    datasets.CustomDataset: CustomDataset,
    datasets.CocoDataset: CocoDataset,
}
