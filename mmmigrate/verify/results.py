"""What mmdet's detectors return, as `Detections`."""

from __future__ import annotations

from typing import Any, Mapping

from mmmigrate.verify.detections import Detections, Mask


def from_installed(result: Any) -> Detections:
    """What an adapter's `predict` gives."""
    return _from_v2(*result) if isinstance(result, tuple) else _from_v3(result)


def _from_v2(result: Any, meta: Mapping[str, Any]) -> Detections:
    """A list of arrays for each class; a pair of such lists with masks; or an RPN's one array."""
    import numpy as np

    if isinstance(result, dict):  # Panoptic detectors.
        result = result.get("ins_results", [np.zeros((0, 5))])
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


def _from_v3(sample: Any) -> Detections:
    if "pred_instances" not in sample:  # Panoptic detectors.
        return Detections([], [], [])
    found = sample.pred_instances.cpu().numpy()
    return _best_first(found.bboxes, found.scores, found.labels, found.get("masks"), None, sample.metainfo)


def _best_first(
    boxes: Any, scores: Any, labels: Any, masks: Any, mask_scores: Any, meta: Mapping[str, Any]
) -> Detections:
    import mmdet
    import numpy as np

    order = np.argsort(-scores, kind="stable")
    img_shape, pad_shape = [
        [int(size) for size in meta[key][:2]] if key in meta else None for key in ("img_shape", "pad_shape")
    ]
    return Detections(
        [tuple(box) for box in boxes[order].tolist()],
        scores[order].tolist(),
        [int(labels[index]) for index in order],
        None if masks is None else [_encoded(masks[index]) for index in order],
        None if mask_scores is None else [float(mask_scores[index]) for index in order],
        img_shape,
        pad_shape,
        np.asarray(meta.get("scale_factor")).tolist(),
        mmdet.__version__,
    )


def _encoded(mask: Any) -> Mask:
    import numpy as np
    from pycocotools.mask import encode

    rle = encode(np.asfortranarray(mask, dtype=np.uint8))
    return Mask((int(rle["size"][0]), int(rle["size"][1])), rle["counts"].decode())
