"""The losses and the norms of the gradients, on two fixed batches."""

import contextlib
import math
from typing import Any, Dict, List, Optional, Sequence

import numpy as np
import torch

from mmmigrate.verify.recorder.chance import seed_all, training_without_chance
from mmmigrate.verify.recorder.rates import identify_parameters
from mmmigrate.verify.recorder.samples import measure_sample

# As shares of the image's width and height.
_DRAWN_BOXES = ((0.06, 0.11, 0.47, 0.58), (0.52, 0.31, 0.93, 0.91), (0.13, 0.67, 0.31, 0.88))


def record_losses(
    mmdet: Any, earlier: Any, batches: Sequence[str] = ("pipeline", "drawn"), seed: int = 0
) -> Dict[str, Any]:
    """One batch is the pipeline's. Where two pipelines draw otherwise, the drawn one is still the same."""
    batch = _pipeline_batch(mmdet)
    contents = mmdet.contents(batch)
    size = earlier["size"] if earlier else list(contents[0][0].shape)
    found: Dict[str, Any] = dict(parameters=identify_parameters(mmdet.model), size=size, drawn=None)
    found["measures"] = [measure_sample(*one) for one in contents]
    if "pipeline" in batches:
        found["pipeline"] = _training_step(mmdet, batch, seed)
    # Ready-made proposals belong to their image, and so may whatever a project's pipeline adds.
    has_proposals = "proposals" in batch or any("proposals" in one for one in batch.get("data_samples", ()))
    if "drawn" in batches and not has_proposals:
        with contextlib.suppress(Exception):
            found["drawn"] = _training_step(mmdet, _drawn_batch(mmdet, size), seed)
    return found


def _pipeline_batch(mmdet: Any) -> Any:
    dataset = mmdet.dataset("train")
    seed_all(0)
    return mmdet.batch([dataset[0], dataset[len(dataset) // 2]])


def _drawn_batch(mmdet: Any, size: List[int]) -> Any:
    batch, (_, height, width) = _pipeline_batch(mmdet), size
    device = next(mmdet.model.parameters()).device
    images = torch.from_numpy(np.random.RandomState(0).uniform(-1, 1, [2, *size])).float()
    boxes = torch.tensor(_DRAWN_BOXES) * torch.tensor([width, height, width, height]).float()
    labels = torch.arange(len(boxes)) % max(len(mmdet.classes("train")), 1)
    mmdet.refill(batch, images.to(device), boxes.to(device), labels.to(device))
    return batch


def finite_or_none(value: Any) -> Optional[float]:
    """JSON has no NaN."""
    return float(value) if math.isfinite(value) else None


def _training_step(mmdet: Any, batch: Any, seed: int) -> Dict[str, Any]:
    seed_all(seed)
    with training_without_chance(mmdet.model):
        losses: Dict[str, Any] = {
            name: sum(part.mean() for part in ([value] if torch.is_tensor(value) else value))
            for name, value in mmdet.losses(batch).items()
            if "loss" in name
        }
        losses["loss"] = sum(losses.values())
        losses["loss"].backward()
        gradients = {
            name: 0.0 if tensor.grad is None else finite_or_none(tensor.grad.norm().item())
            for name, tensor in mmdet.model.named_parameters()
            if tensor.requires_grad
        }
    return dict(
        losses={name: finite_or_none(value.item()) for name, value in losses.items()}, gradients=gradients
    )
