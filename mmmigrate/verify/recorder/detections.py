"""What a detector returns for one image, as an entry of the recording."""

from typing import Any, Dict

import numpy as np


def describe_v2(result: Any, meta: Dict[str, Any]) -> Dict[str, Any]:
    """Up to 2.x: a list of arrays for each class; a pair of such lists with masks; or an RPN's one array."""
    only = result[0] if isinstance(result, list) and len(result) == 1 else result
    if only is None or (isinstance(only, tuple) and [getattr(one, "ndim", 0) for one in only] == [3, 1, 1]):
        return _describe_masks(only, meta)
    if isinstance(result, dict):  # A cascade with `keep_all_stages`, or a panoptic detector.
        result = result.get("ensemble") or result.get("ins_results") or [np.zeros((0, 5))]
    rows, masks = result if isinstance(result, tuple) else (result, None)
    masks, mask_scores = masks if isinstance(masks, tuple) else (masks, None)
    rows = [rows] if isinstance(rows, np.ndarray) else rows
    labels = [label for label, of_class in enumerate(rows) for _ in of_class]
    table = np.concatenate(rows)
    masks, mask_scores = (
        None if by_class is None else [one for of_class in by_class for one in of_class]
        for by_class in (masks, mask_scores)
    )
    return _best_first(table[:, :4], table[:, 4], labels, masks, mask_scores, meta)


def _describe_masks(result: Any, meta: Any) -> Dict[str, Any]:
    """SOLO and its kin give masks, labels and scores, or None. Each gets the box around its mask."""
    import pycocotools.mask

    masks, labels, scores = [one.cpu().numpy() for one in result] if result else [np.zeros(0)] * 3
    boxes = np.array([pycocotools.mask.toBbox(encode_mask(mask)) for mask in masks]).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    return _best_first(boxes, scores, labels, masks, None, meta)


def describe_v3(sample: Any) -> Dict[str, Any]:
    if "pred_instances" not in sample:  # A panoptic detector.
        return _best_first(np.zeros((0, 4)), np.zeros(0), [], None, None, sample.metainfo)
    found = sample.pred_instances.cpu().numpy()
    masks, mask_scores = found.get("masks"), found.get("mask_scores")
    return _best_first(found.bboxes, found.scores, found.labels, masks, mask_scores, sample.metainfo)


def _best_first(
    boxes: Any, scores: Any, labels: Any, masks: Any, mask_scores: Any, meta: Any
) -> Dict[str, Any]:
    import mmdet

    order = np.argsort(-scores, kind="mergesort")
    entry = {key: [int(size) for size in meta[key][:2]] for key in ("img_shape", "pad_shape") if key in meta}
    return dict(
        entry,
        scale_factor=np.asarray(meta.get("scale_factor")).tolist(),
        boxes=boxes[order].tolist(),
        scores=scores[order].tolist(),
        labels=[int(labels[index]) for index in order],
        masks=None if masks is None else [encode_mask(masks[index]) for index in order],
        mask_scores=None if mask_scores is None else [float(mask_scores[index]) for index in order],
        mmdet=mmdet.__version__,
    )


def encode_mask(mask: Any) -> Dict[str, Any]:
    import pycocotools.mask

    rle = mask if isinstance(mask, dict) else pycocotools.mask.encode(np.asfortranarray(mask, dtype=np.uint8))
    return dict(size=[int(size) for size in rle["size"]], counts=rle["counts"].decode())


def box_masks(boxes: Any, height: int, width: int) -> Any:
    """For each box, a mask that fills it."""
    masks = np.zeros((len(boxes), height, width), np.uint8)
    for mask, (x1, y1, x2, y2) in zip(masks, np.asarray(boxes).clip(0).round().astype(int)):
        mask[y1:y2, x1:x2] = 1
    return masks


def panoptic_map(rows: Any, height: int, width: int, background: int) -> Any:
    """Rows of box, score and label as mmdet's map of segments, which counts instances in thousands."""
    segments = np.full((height, width), background, np.int64)
    for number, (row, mask) in enumerate(zip(rows, box_masks(rows[:, :4], height, width)), 1):
        segments[mask > 0] = int(row[5]) + 1000 * number
    return segments
