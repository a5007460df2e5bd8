"""Detections in the form of 2.x, one array for each class, and in that of 3.x."""

from __future__ import annotations

from typing import Any, Mapping, NamedTuple

import numpy as np
import pycocotools.mask
import torch
from mmengine.structures import InstanceData, PixelData


class OnlyMasks(NamedTuple):
    """The result of a detector that gives no boxes. Each box here is the one around its mask."""

    boxes: list[Any]
    masks: list[list[Any]]


def of_masks(result: Any) -> OnlyMasks:
    """From masks, labels and scores, as SOLO and its kin give them. They give None for an empty image."""
    masks, labels, scores = map(_array, result or ([], [], []))
    runs = [_run_lengths(mask) for mask in masks]
    corners = pycocotools.mask.toBbox(runs) if runs else np.zeros((0, 4))
    corners[:, 2:] += corners[:, :2]
    table = np.column_stack([corners, scores]).astype(np.float32)
    chosen = [np.flatnonzero(labels == label) for label in range(int(labels.max(initial=0)) + 1)]
    return OnlyMasks([table[one] for one in chosen], [[runs[index] for index in one] for one in chosen])


def is_of_masks(result: Any) -> bool:
    is_triple = isinstance(result, tuple) and len(result) == 3
    return result is None or (is_triple and [getattr(one, "ndim", 0) for one in result] == [3, 1, 1])


def _array(value: Any) -> Any:
    return value.detach().cpu().numpy() if isinstance(value, torch.Tensor) else np.asarray(value)


def _has_detections(result: Any) -> bool:
    if isinstance(result, Mapping):  # `ensemble` is a cascade of 1.x with `keep_all_stages`.
        return bool(result.keys() & {"ins_results", "pan_results", "ensemble"})
    rows = result[0] if isinstance(result, tuple) else result
    return all(len(getattr(one, "shape", ())) == 2 for one in (rows if isinstance(rows, list) else [rows]))


def fill(sample: Any, result: Any, device: Any) -> None:
    """Give a data sample the predictions of `result`, best first. One of another kind gives it none."""
    if not _has_detections(result):
        if "old_result" not in sample:  # Nothing else could read it.
            raise TypeError(f"cannot read detections from a result of the type {type(result).__name__}")
        return
    if isinstance(result, Mapping):
        if "pan_results" in result:
            sample.pred_panoptic_seg = PixelData(sem_seg=torch.as_tensor(result["pan_results"])[None])
        result = result.get("ins_results", result.get("ensemble", np.zeros((0, 5), np.float32)))
    rows, masks = result[:2] if isinstance(result, tuple) else (result, None)
    masks, mask_scores = masks if isinstance(masks, tuple) else (masks, None)
    rows = [_array(one) for one in (rows if isinstance(rows, list) else [rows])]
    table = torch.from_numpy(np.concatenate(rows)).float()
    labels = torch.from_numpy(np.repeat(np.arange(len(rows)), [len(one) for one in rows]))
    found = InstanceData(bboxes=table[:, :4], scores=table[:, 4], labels=labels)
    if masks is not None:
        flat = [pycocotools.mask.decode(m) if isinstance(m, dict) else _array(m) for of in masks for m in of]
        stacked = np.stack(flat) if flat else np.zeros((0, *sample.ori_shape[:2]))
        found.masks = torch.from_numpy(stacked.astype(bool))
    if mask_scores is not None:
        found.mask_scores = torch.tensor([float(score) for of_class in mask_scores for score in of_class])
    sample.pred_instances = found[found.scores.sort(descending=True, stable=True)[1]].to(device)


def in_old_form(sample: Mapping[str, Any], class_count: int) -> Any:
    """The result of one image as a detector of 2.x returned it."""
    if "old_result" in sample:
        return sample["old_result"]
    found = {key: _array(value) for key, value in sample["pred_instances"].items()}
    chosen = [found["labels"] == label for label in range(class_count)]
    table = np.concatenate([found["bboxes"], found["scores"][:, None]], axis=1)
    rows = [table[one] for one in chosen]
    return (rows, [list(found["masks"][one]) for one in chosen]) if "masks" in found else rows


def for_evaluation(sample: Mapping[str, Any], class_count: int) -> Any:
    return encoded(in_old_form(sample, class_count))


def encoded(result: Any) -> Any:
    """With masks run-length encoded, as 2.x's test loop collected them."""
    if isinstance(result, Mapping) and "ins_results" in result:
        return dict(result, ins_results=encoded(result["ins_results"]))
    if not (isinstance(result, tuple) and _has_detections(result)) or isinstance(result, OnlyMasks):
        return result
    rows, masks, *rest = result
    masks, scores = masks if isinstance(masks, tuple) else (masks, None)
    runs = [[_run_lengths(mask) for mask in of_class] for of_class in masks]
    return (rows, runs if scores is None else (runs, scores), *rest)


def _run_lengths(mask: Any) -> Any:
    if isinstance(mask, dict):
        return mask
    return pycocotools.mask.encode(np.asfortranarray(_array(mask), dtype=np.uint8))
