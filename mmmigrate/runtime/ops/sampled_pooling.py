"""Pooling that torchvision lacks, from samples between the cells of a map. All of it is differentiable."""

from __future__ import annotations

import itertools
from typing import Any, Iterator, Sequence

import torch
from torch.nn import functional

Axis = Sequence[Any]
"""For samples along one axis: the cell before and after each, and the weight of both."""


def corner_weights(down: Axis, across: Axis) -> Any:
    """Those of the four cells around each sample, along a new last axis."""
    return torch.stack([row * column for row, column in itertools.product(down[2:], across[2:])], dim=-1)


def interpolate(features: Any, image: Any, down: Axis, across: Axis, weights: Any = None) -> Any:
    """The sum over the last two axes of the samples, with the channels last.

    As bags of an embedding, since a tensor of every sample of every channel takes gigabytes.
    """
    _, channels, height, width = features.shape
    cells = [
        (image * height + row) * width + column for row, column in itertools.product(down[:2], across[:2])
    ]
    weights = corner_weights(down, across) if weights is None else weights
    bags, shares = (one.flatten(-3) for one in torch.broadcast_tensors(torch.stack(cells, dim=-1), weights))
    table = features.permute(0, 2, 3, 1).reshape(-1, channels)
    summed = functional.embedding_bag(
        bags.flatten(0, -2), table, per_sample_weights=shares.flatten(0, -2), mode="sum"
    )
    return summed.view(*bags.shape[:-1], channels)


def neighbours(at: Any, length: int) -> Axis:
    """As RoIAlign: a sample up to one cell outside takes the border's value, and one beyond is 0."""
    inside = at.detach().nan_to_num().clamp(0, length - 1)
    before, is_near = inside.floor(), (at >= -1) & (at <= length)
    after = (before + 1).clamp(max=length - 1)
    return before.long(), after.long(), (1 - (inside - before)) * is_near, (inside - before) * is_near


def bins_of(rois: Any, size: Sequence[int], scale: float, samples: int, aligned: bool) -> tuple[Any, ...]:
    """As RoIAlign cuts each RoI: its corners and extent, a bin's extent and samples. y comes first."""
    corners = rois[:, [2, 1, 4, 3]] * scale - 0.5 * aligned
    extents = corners[:, 2:] - corners[:, :2]
    extents = extents if aligned else extents.clamp(min=1)
    steps = extents / extents.new_tensor(size)
    counts = steps.ceil().clamp(min=0).long() if samples <= 0 else torch.full_like(steps, samples).long()
    return corners, extents, steps, counts


def _grids(rois: Any, size: Sequence[int], scale: float, samples: int, aligned: bool) -> Iterator[Any]:
    """For the RoIs with each count of samples: their rows, their (height, width), and the samples' y and x.

    The samples have the axes RoI, row of bins, column of bins, row in the bin and column in the bin.
    """
    corners, extents, steps, counts = bins_of(rois, size, scale, samples, aligned)
    for count in counts.unique(dim=0) if len(rois) else ():
        if count.all():
            rows = (counts == count).all(dim=1).nonzero()[:, 0]
            places = []
            for axis, number in enumerate(count.tolist()):
                start, step = corners[rows, axis, None, None], steps[rows, axis, None, None]
                bins, within = (torch.arange(n, device=rois.device) for n in (size[axis], number))
                places.append(start + bins[:, None] * step + (within + 0.5) * step / number)
            yield rows, extents[rows], places[0][:, :, None, :, None], places[1][:, None, :, None, :]


def _images(rois: Any) -> Any:
    return rois[:, 0].long().view(-1, 1, 1, 1, 1)


def deform_roi_pool(
    features: Any, rois: Any, offset: Any, size: Sequence[int], scale: float, samples: int, gamma: float
) -> Any:
    """RoIAlign whose bins are each moved by `offset`, which holds x and then y, or is empty."""
    height, width = features.shape[2:]
    pooled = features.new_zeros(len(rois), *size, features.shape[1])
    for rows, extents, y, x in _grids(rois, size, scale, samples, aligned=True):
        if offset.numel():
            shift = (gamma * extents.flip(1)[:, :, None, None] * offset[rows].view(-1, 2, *size))[
                ..., None, None
            ]
            y, x = y + shift[:, 1], x + shift[:, 0]
        down, across = neighbours(y, height), neighbours(x, width)
        weights = corner_weights(down, across)
        if y.requires_grad:
            # mmcv takes the slope for the offsets from where a sample was before it moved inside the map.
            sloped = corner_weights(
                *((*one[:2], one[1] - at, at - one[0]) for one, at in ((down, y), (across, x)))
            )
            weights = weights + (sloped - sloped.detach()) * weights.sum(dim=-1, keepdim=True)
        weights = weights / (y.shape[3] * x.shape[4])
        pooled[rows] = interpolate(features, _images(rois[rows]), down, across, weights)
    return pooled.permute(0, 3, 1, 2)


def roi_align_max(
    features: Any, rois: Any, size: Sequence[int], scale: float, samples: int, aligned: bool
) -> Any:
    """The greatest sample of each bin, its y and its x. A bin with no sample has the least float, and -1."""
    found = features.new_full((3, len(rois), *size, features.shape[1]), -1)
    found[0] = torch.finfo(torch.float32).min
    for rows, _, y, x in _grids(rois, size, scale, samples, aligned):
        y, x = (at.flatten(3) for at in torch.broadcast_tensors(y, x))
        down, across = (neighbours(at[..., None, None], n) for at, n in zip((y, x), features.shape[2:]))
        values, best = interpolate(features, _images(rois[rows])[..., None], down, across).max(dim=3)
        found[:, rows] = torch.stack([values, y.gather(3, best), x.gather(3, best)])
    return found.permute(0, 1, 4, 2, 3)


def values_at(features: Any, rois: Any, y: Any, x: Any) -> Any:
    """One sample for each bin of each channel, as `roi_align_max` chose them."""
    _, channels, height, width = features.shape
    maps = _images(rois)[..., 0] * channels + torch.arange(channels, device=y.device)[:, None, None]
    down, across = neighbours(y[..., None, None], height), neighbours(x[..., None, None], width)
    one_channel = features.reshape(-1, 1, height, width)
    return interpolate(one_channel, maps[..., None, None], down, across)[..., 0] * ((y != -1) & (x != -1))


def deform_psroi_pool(
    features: Any, rois: Any, offset: Any, size: int, scale: float, groups: int, samples: int, spread: float
) -> Any:
    """The deformable pooling of 0.6 to 2.2: RoIs are rounded, and a bin is the mean of its samples inside.

    With `groups`, each part of a RoI has channels of its own. `offset` has x and y by class, or is empty.
    """
    batch, channels, height, width = features.shape
    classes = offset.shape[1] // 2 if offset.numel() else 1
    bins, within = (torch.arange(n, device=rois.device) for n in (size, samples))
    # Each class and part becomes an image, with the channels that belong to it.
    maps = features.reshape(batch, classes, channels // classes // groups**2, groups**2, height, width)
    maps = maps.transpose(2, 3).flatten(0, 2)
    group = bins * groups // size
    image = _images(rois) * classes + torch.arange(classes, device=rois.device)[:, None, None, None]
    image = (image * groups**2 + (group[:, None] * groups + group)[..., None])[..., None]
    rounded = (rois[:, 1:].abs() + 0.5).floor() * rois[:, 1:].sign()
    axes = []
    for axis, length in ((1, height), (0, width)):
        start = rounded[:, axis, None, None, None] * scale - 0.5
        extent = ((rounded[:, axis + 2, None, None, None] + 1) * scale - 0.5 - start).clamp(min=0.1)
        at = (bins[:, None] if axis else bins) * (extent / size) + start
        if offset.numel():
            part = (bins / size * offset.shape[2]).long()
            at = at + offset[:, axis::2][:, :, part][:, :, :, part] * spread * extent
        at = (
            at[..., None, None]
            + (within[:, None] if axis else within) * (extent / size / samples)[..., None, None]
        )
        is_near, inside = (at >= -0.5) & (at <= length - 0.5), at.clamp(0, length - 1)
        before, after = inside.detach().floor(), inside.detach().ceil()
        is_near = is_near / is_near.sum(dim=(-2, -1), keepdim=True).clamp(min=1)
        axes.append(
            (before.long(), after.long(), (1 - (inside - before)) * is_near, (inside - before) * is_near)
        )
    return interpolate(maps, image, axes[0], axes[1]).permute(0, 1, 4, 2, 3).flatten(1, 2)
