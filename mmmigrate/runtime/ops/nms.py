"""Suppression of overlapping boxes. `offset` is 1 where a box includes its last pixel, else 0."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
import torchvision

from .kernel import precise

LINEAR, GAUSSIAN = 1, 2


def nms(boxes: Any, scores: Any, threshold: float, offset: int) -> Any:
    """The indices of the survivors, best first."""
    boxes, scores = precise(boxes, scores)
    if offset:
        boxes = torch.cat([boxes[:, :2], boxes[:, 2:] + offset], dim=1)
    if boxes.device.type != "cpu":
        return torchvision.ops.nms(boxes, scores, threshold)
    # mmcv holds the threshold as a float32, and orders equal scores as torch's unstable sort does.
    order = scores.sort(descending=True).indices
    return order[torchvision.ops.nms(boxes[order], scores[order], float(np.float32(threshold)))]


def _overlaps(box: Any, others: Any, offset: int) -> Any:
    """`others` has one column for each box: four corners and the area."""
    sides = np.minimum(box[2:4, None], others[2:4]) - np.maximum(box[:2, None], others[:2]) + offset
    shared = np.maximum(sides[0], 0) * np.maximum(sides[1], 0)
    with np.errstate(invalid="ignore"):  # Two boxes of no area do not suppress each other.
        return shared / (box[4] + others[4] - shared)


def _columns(boxes: Any, offset: int) -> Any:
    corners = boxes.detach().cpu().float().numpy().T
    return np.vstack([corners, (corners[2] - corners[0] + offset) * (corners[3] - corners[1] + offset)])


def soft_nms(
    boxes: Any,
    scores: Any,
    threshold: float,
    sigma: float,
    min_score: float,
    method: int,
    offset: int,
    *,
    at_threshold: bool = True,
    spare_lone: bool = False,
) -> tuple[Any, Any]:
    """The survivors as rows of box and lowered score, and their indices, on the CPU.

    `at_threshold` lowers a box whose overlap equals the threshold. `spare_lone` drops a box below
    `min_score` only when a better one touches it.
    """
    table = np.vstack([_columns(boxes, offset), scores.detach().cpu().float().numpy()])
    indices, limit = np.arange(table.shape[1]), np.float32(threshold)
    place, end = 0, len(indices)
    while place < end:
        # Two boxes of no area give a score that is no number, which never wins but keeps the first place.
        best = place + (
            0 if np.isnan(table[5, place]) else int(np.fmax(table[5, place:end], -np.inf).argmax())
        )
        table[:, [place, best]], indices[[place, best]] = table[:, [best, place]], indices[[best, place]]
        place += 1
        rest = table[:, place:end]
        overlap = _overlaps(table[:, place - 1], rest, offset)
        if method == GAUSSIAN:
            rest[5] *= np.exp(-overlap * overlap / np.float32(sigma))
        else:
            is_near = overlap >= limit if at_threshold else overlap > limit
            rest[5, is_near] *= 1 - overlap[is_near] if method == LINEAR else 0
        is_dropped = (rest[5] < np.float32(min_score)) & (overlap > 0 if spare_lone else True)
        # The last boxes fill the gaps, which decides between equal scores later.
        count = len(is_dropped) - int(is_dropped.sum())
        gaps = place + np.flatnonzero(is_dropped[:count])
        last = place + count + np.flatnonzero(~is_dropped[count:])[::-1]
        table[:, gaps], indices[gaps], end = table[:, last], indices[last], place + count
    rows = np.ascontiguousarray(table[[0, 1, 2, 3, 5], :end].T)
    return torch.from_numpy(rows), torch.from_numpy(indices[:end]).long()


def nms_match(detections: Any, threshold: float) -> list[list[int]]:
    """For each survivor, its index and then those that it suppresses."""
    table = _columns(detections[:, :4], 0)
    left = detections[:, 4].sort(descending=True).indices.cpu().numpy()
    groups = []
    while len(left):
        is_near = _overlaps(table[:, left[0]], table[:, left[1:]], 0) >= np.float32(threshold)
        groups.append([int(left[0]), *left[1:][is_near].tolist()])
        left = left[1:][~is_near]
    return groups
