"""Test-time augmentation as in 2.x: in every test and validation, and merged before NMS.

The pipeline hands on the first view, with all of them in its `views`. The detector then looks at each.
"""

from __future__ import annotations

from typing import Any, Callable, Sequence

import torch
from mmcv import transforms
from mmcv.ops import batched_nms, nms
from mmdet.models import detectors, roi_heads
from mmdet.models.layers import multiclass_nms
from mmdet.models.utils import empty_instances
from mmdet.registry import MODELS, TRANSFORMS
from mmdet.structures import DetDataSample
from mmdet.structures.bbox import bbox2roi, bbox_flip, get_box_tensor
from mmengine.structures import InstanceData

from mmmigrate.knowledge.compat import ONE_STAGE_WITH_VIEWS, TWO_STAGES_WITH_VIEWS
from mmmigrate.runtime.subclassing import registered

_MIRRORED_AXES = {"horizontal": [3], "vertical": [2], "diagonal": [2, 3]}


@registered(TRANSFORMS)
class TestTimeAug(transforms.TestTimeAug):
    def transform(self, results: Any) -> Any:
        packed = super().transform(results)
        images, samples = packed["inputs"], packed["data_samples"]
        samples[0].set_metainfo(dict(views=[(image, one.metainfo) for image, one in zip(images, samples)]))
        return dict(inputs=images[0], data_samples=samples[0])


class _View:
    """The features of one scale and flip, and the way between its boxes and those of the image itself."""

    def __init__(self, detector: Any, image: Any, meta: Any) -> None:
        batch = detector.data_preprocessor(dict(inputs=[image], data_samples=[DetDataSample(metainfo=meta)]))
        self.features, self.samples = detector.extract_feat(batch["inputs"]), batch["data_samples"]
        self.meta = self.samples[0].metainfo
        self.scale = batch["inputs"].new_tensor(meta["scale_factor"]).repeat(2)
        self.size = [side - getattr(detector, "extra_pixel", 0) for side in meta["img_shape"][:2]]
        self.flip = meta["flip_direction"] if meta["flip"] else None

    def _flipped(self, boxes: Any) -> Any:
        return bbox_flip(boxes, self.size, self.flip) if self.flip else boxes

    def from_image(self, boxes: Any) -> Any:
        return self._flipped(boxes * self.scale)

    def to_image(self, boxes: Any) -> Any:
        boxes = self._flipped(get_box_tensor(boxes))
        return boxes / self.scale.repeat(boxes.shape[1] // 4)


def _one_stage(detector: Any, views: Sequence[_View]) -> Any:
    head, candidates = detector.bbox_head, []
    for view in views:
        [found] = head.predict_by_feat(*head(view.features), batch_img_metas=[view.meta], with_nms=False)
        candidates.append(
            InstanceData(bboxes=view.to_image(found.bboxes), scores=found.scores, labels=found.labels)
        )
    found = InstanceData.cat(candidates)
    if len(found):
        rows, kept = batched_nms(found.bboxes, found.scores, found.labels, head.test_cfg["nms"])
        found = found[kept]
        found.scores = rows[:, 4]
    return found[: head.test_cfg["max_per_img"]]


def _proposals(head: Any, views: Sequence[_View]) -> Any:
    found = [head.predict(view.features, view.samples, rescale=False)[0] for view in views]
    boxes = torch.cat([view.to_image(one.bboxes) for view, one in zip(views, found)])
    scores, settings = torch.cat([one.scores for one in found]), head.test_cfg["nms"]
    kept = nms(boxes, scores, settings["iou_threshold"], settings.get("offset", 0))[1] if len(boxes) else []
    kept = kept[: head.test_cfg["max_per_img"]]
    return InstanceData(bboxes=boxes[kept], scores=scores[kept], labels=torch.zeros_like(scores[kept]).long())


def _two_stages(detector: Any, views: Sequence[_View]) -> Any:
    """Every view refines the same proposals, and their boxes, scores and masks are averaged."""
    head, proposals = detector.roi_head, _proposals(detector.rpn_head, views)
    contexts: list[dict[str, Any]] = [
        dict(semantic_feat=head.semantic_head(view.features)[1])
        if getattr(head, "with_semantic", False)
        else {}
        for view in views
    ]
    found = proposals
    if len(proposals):
        boxes, scores = [], []
        for view, context in zip(views, contexts):
            rois = [InstanceData(bboxes=view.from_image(proposals.bboxes))]
            [refined] = head.predict_bbox(view.features, [view.meta], rois, None, **context)
            boxes.append(view.to_image(refined.bboxes))
            scores.append(refined.scores)
        limits = (head.test_cfg[key] for key in ("score_thr", "nms", "max_per_img"))
        rows, labels = multiclass_nms(torch.stack(boxes).mean(0), torch.stack(scores).mean(0), *limits)
        found = InstanceData(bboxes=rows[:, :4], scores=rows[:, 4], labels=labels)
    if not head.with_mask:
        return found
    meta = dict(ori_shape=views[0].meta["ori_shape"], scale_factor=(1.0, 1.0))
    if not len(found):
        threshold = head.test_cfg["mask_thr_binary"]
        return empty_instances([meta], found.bboxes.device, "mask", [found], threshold)[0]
    chances = [
        logits.sigmoid().flip(_MIRRORED_AXES[view.flip]) if view.flip else logits.sigmoid()
        for view, context in zip(views, contexts)
        for logits in _mask_logits(head, view.features, bbox2roi([view.from_image(found.bboxes)]), context)
    ]
    last = head.mask_head[-1] if isinstance(head, roi_heads.CascadeRoIHead) else head.mask_head
    merged = [torch.stack(chances).mean(0)]
    return last.predict_by_feat(merged, [found], [meta], head.test_cfg, rescale=True, activate_map=True)[0]


def _mask_logits(head: Any, features: Any, rois: Any, context: dict[str, Any]) -> Any:
    """Those of each stage."""
    if isinstance(head, roi_heads.HybridTaskCascadeRoIHead):
        return head._mask_forward(-1, features, rois, training=False, **context)["mask_preds"]
    if isinstance(head, roi_heads.CascadeRoIHead):
        return [head._mask_forward(stage, features, rois)["mask_preds"] for stage in range(head.num_stages)]
    return [head._mask_forward(features, rois)["mask_preds"]]


def _register(name: str, merge: Callable[[Any, Sequence[_View]], Any]) -> None:
    stock = getattr(detectors, name)

    def predict(self: Any, batch_inputs: Any, batch_data_samples: Any, rescale: bool = True) -> Any:
        if "views" not in batch_data_samples[0]:
            return stock.predict(self, batch_inputs, batch_data_samples, rescale)
        if not rescale:
            raise NotImplementedError("views are merged at the size of the image itself")
        found = [merge(self, [_View(self, *view) for view in one.pop("views")]) for one in batch_data_samples]
        return self.add_pred_to_datasample(batch_data_samples, found)

    kind = type(name, (stock,), {"__module__": __name__, "predict": predict})
    globals()[name] = registered(MODELS)(kind)


for _name in ONE_STAGE_WITH_VIEWS:
    _register(_name, _one_stage)
for _name in TWO_STAGES_WITH_VIEWS:
    _register(_name, _two_stages)
_register("RPN", lambda detector, views: _proposals(detector.bbox_head, views))
