"""Pooling of a region into bins of fixed places. A RoI is a row of image index and four corners."""

from __future__ import annotations

from typing import Any, Iterator, Sequence

import torch
import torchvision  # noqa: F401  (it registers its operators)

from .kernel import precise
from .sampled_pooling import bins_of, neighbours

_TORCHVISION = torch.ops.torchvision


def roi_align(
    features: Any, rois: Any, size: Sequence[int], scale: float, samples: int, aligned: bool
) -> Any:
    return _TORCHVISION.roi_align(*precise(features, rois), scale, *size, samples, aligned)


def roi_align_gradient(
    upstream: Any, rois: Any, shape: Sequence[int], scale: float, samples: int, aligned: bool
) -> Any:
    size, (upstream, rois) = upstream.shape[2:], precise(upstream, rois)
    if rois.device.type != "cpu" or not len(rois):
        return _TORCHVISION._roi_align_backward(upstream, rois, scale, *size, *shape, samples, aligned)
    # torchvision's CPU kernel is slower than mmcv's. The axes are independent, so two products spread a RoI.
    corners, _, steps, counts = bins_of(rois, size, scale, samples, aligned)
    down, across = (_shares(corners[:, i], steps[:, i], counts[:, i], size[i], shape[2 + i]) for i in (0, 1))
    found = upstream.new_zeros(shape)
    for image, bins, (rows, by_row), (columns, by_column) in zip(rois[:, 0].tolist(), upstream, down, across):
        found[int(image), :, rows, columns] += by_row.T @ (bins @ by_column)
    return found


def _shares(starts: Any, steps: Any, counts: Any, bins: int, length: int) -> Iterator[tuple[slice, Any]]:
    """Along one axis, for each RoI: the cells that it reads, and how much each counts in each bin."""
    starts, steps, counts = (one.view(-1, 1, 1) for one in (starts, steps, counts))
    bin_numbers, within = (torch.arange(n, device=starts.device) for n in (bins, max(int(counts.max()), 1)))
    at = starts + bin_numbers[:, None] * steps + (within + 0.5) * steps / counts.clamp(min=1)
    before, after, *weights = neighbours(at, length)
    shares = at.new_zeros(len(at), bins, length)
    for cells, weight in zip((before, after), weights):
        shares.scatter_add_(2, cells, weight * (within < counts) / counts.clamp(min=1))
    for share, first, last in zip(shares, before.amin(dim=(1, 2)).tolist(), after.amax(dim=(1, 2)).tolist()):
        yield slice(first, last + 1), share[:, first : last + 1]


def as_aligned(rois: Any, scale: float) -> Any:
    """RoIs on which the aligned RoIAlign computes what the one of 1.x did.

    That one ended a RoI at `(x2 + 1) * scale`, and did not enlarge it to one cell as `aligned=False` does.
    """
    starts = rois[:, 1:3]
    corners = torch.cat([starts, torch.max(rois[:, 3:] + 1, starts)], dim=1)
    return torch.cat([rois[:, :1], corners + 0.5 / scale], dim=1)


def roi_pool(features: Any, rois: Any, size: Sequence[int], scale: float) -> tuple[Any, Any]:
    """The greatest value of each bin, and its place in the map. An empty bin has 0 and -1.

    mmcv rounds each bin, and torchvision the RoI. So each bin goes to torchvision as a RoI of its own.
    """
    features, rois = precise(features, rois)
    edges = []
    for axis, bins, length in ((1, size[1], features.shape[3]), (2, size[0], features.shape[2])):
        start = rois[:, axis, None] * scale
        extent = (rois[:, axis + 2, None] + 1) * scale - start
        at = torch.arange(bins + 1, device=rois.device) * (extent / bins) + start
        edges.append((at[:, :-1].floor().clamp(0, length), at[:, 1:].ceil().clamp(0, length) * (extent > 0)))
    (left, right), (top, bottom) = edges
    corners = (left[:, None], top[:, :, None], right[:, None] - 1, bottom[:, :, None] - 1)
    bins = torch.stack(torch.broadcast_tensors(rois[:, 0, None, None], *corners), dim=-1).flatten(0, 2)
    is_empty = (bins[:, 3:] < bins[:, 1:3]).any(dim=1, keepdim=True)
    values, places = (
        pooled.flatten(1).masked_fill(is_empty, empty).view(len(rois), *size, features.shape[1])
        for pooled, empty in zip(_TORCHVISION.roi_pool(features, bins, 1.0, 1, 1), (0, -1))
    )
    return values.permute(0, 3, 1, 2), places.permute(0, 3, 1, 2)


def roi_pool_gradient(upstream: Any, rois: Any, places: Any, shape: Sequence[int]) -> Any:
    upstream, rois = precise(upstream, rois)
    size = upstream.shape[2:]
    return _TORCHVISION._roi_pool_backward(upstream, rois, places.contiguous(), 1.0, *size, *shape)
