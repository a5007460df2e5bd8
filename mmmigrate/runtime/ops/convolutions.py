"""Deformable and masked convolutions, and CARAFE."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
import torchvision  # noqa: F401  (it registers its operators)
from torch.nn import functional

from .kernel import precise
from .sampled_pooling import Axis, corner_weights, interpolate

_TORCHVISION = torch.ops.torchvision


class Deformable(NamedTuple):
    """The settings of a deformable convolution, in the order of torchvision's operator."""

    stride_h: int
    stride_w: int
    pad_h: int
    pad_w: int
    dilation_h: int
    dilation_w: int
    groups: int
    offset_groups: int

    def convolve(self, image: Any, weight: Any, offset: Any, mask: Any, bias: Any, output: Any) -> None:
        if not output.numel():
            return
        tensors = self._tensors(image, weight, offset, mask, bias, output)
        if image.device.type != "cpu":
            output.copy_(_TORCHVISION.deform_conv2d(*tensors, *self, mask is not None))
            return
        # torchvision's CPU kernel is slower than mmcv's. Both find each sample anew for every channel.
        image, weight, offset, shares, bias = tensors
        columns = self._sample(image, offset + self._places(weight, output), None if mask is None else shares)
        columns = columns.view(-1, weight.shape[2:].numel(), self.groups, weight.shape[1])
        kernels = weight.flatten(2).unflatten(0, (self.groups, -1))
        result = torch.einsum("nkgc,gock->ngo", columns, kernels).flatten(1) + bias
        output.copy_(result.view(len(output), *output.shape[2:], -1).permute(0, 3, 1, 2))

    def _sample(self, image: Any, places: Any, mask: Any) -> Any:
        """With the axes image, row, column, tap, group of offsets, and channel in that group."""
        batch, _, height, width = image.shape
        places = places.unflatten(1, (self.offset_groups, -1, 2)).permute(3, 0, 4, 5, 2, 1)[..., None, None]
        down, across = (_zero_outside(at, length) for at, length in zip(places, (height, width)))
        weights = corner_weights(down, across)
        if mask is not None:
            mask = mask.unflatten(1, (self.offset_groups, -1)).permute(0, 3, 4, 2, 1)
            weights = weights * mask[..., None, None, None]
        maps = torch.arange(batch * self.offset_groups, device=image.device).view(batch, 1, 1, 1, -1, 1, 1)
        return interpolate(image.reshape(maps.numel(), -1, height, width), maps, down, across, weights)

    def gradients(self, image: Any, weight: Any, offset: Any, mask: Any, upstream: Any) -> list[Any]:
        """Of the image, the weight, the offsets, the mask and the bias."""
        tensors = self._tensors(image, weight, offset, mask, None, upstream)
        upstream = upstream.to(tensors[0].dtype)
        found = list(_TORCHVISION._deform_conv2d_backward(upstream, *tensors, *self, mask is not None))
        # In mmcv a sample exactly one cell outside has no slope. With offsets of 0, the whole border is such.
        found[2] = found[2] * (tensors[2] + self._places(weight, upstream) > -1)
        found[2:4] = (
            _padded_like(offset, found[2]),
            found[3] if mask is None else _padded_like(mask, found[3]),
        )
        return found

    def _tensors(self, image: Any, weight: Any, offset: Any, mask: Any, bias: Any, output: Any) -> list[Any]:
        mask = image.new_zeros(len(image), 1) if mask is None else _read_for(output, mask)
        bias = weight.new_zeros(len(weight)) if bias is None else bias
        return precise(image, weight, _read_for(output, offset), mask, bias)

    def _places(self, weight: Any, output: Any) -> Any:
        """Where the samples are before any offset, with the channels and the size of the offsets."""
        taps_down, taps_across, rows, columns = (
            torch.arange(n, device=output.device) for n in (*weight.shape[2:], *output.shape[2:])
        )
        y = taps_down[:, None] * self.dilation_h + rows * self.stride_h - self.pad_h
        x = taps_across[:, None] * self.dilation_w + columns * self.stride_w - self.pad_w
        both = torch.stack(torch.broadcast_tensors(y[:, None, :, None], x[None, :, None, :]), dim=2)
        return both.flatten(0, 2).repeat(self.offset_groups, 1, 1)


def _zero_outside(at: Any, length: int) -> Axis:
    before = at.nan_to_num().floor()
    cells, weights = (before, before + 1), (1 - (at - before), at - before)
    inside = [cell.clamp(0, length - 1) for cell in cells]
    return (*(cell.long() for cell in inside), *(w * (a == b) for w, a, b in zip(weights, cells, inside)))


def _read_for(output: Any, maps: Any) -> Any:
    """The kernel ignores the size of offsets and masks, and DyHead gives it those of a larger level."""
    count = maps.shape[1] * output.shape[2] * output.shape[3]
    return maps.flatten(1)[:, :count].reshape(*maps.shape[:2], *output.shape[2:])


def _padded_like(maps: Any, gradient: Any) -> Any:
    missing = maps.shape[1:].numel() - gradient.shape[1:].numel()
    return functional.pad(gradient.flatten(1), (0, missing)).view(maps.shape) if missing else gradient


def patches_at(features: Any, rows: Any, columns: Any, size: tuple[int, int], pad: tuple[int, int]) -> Any:
    """One column for each of these cells, with all that a convolution reads for it."""
    padded = functional.pad(features[0], (pad[1], size[1], pad[0], size[0]))
    down, across = (torch.arange(n, device=rows.device)[:, None] for n in size)
    return padded[:, (down + rows)[:, None], across + columns].flatten(0, 2)


def carafe(features: Any, masks: Any, size: int, groups: int, scale: int) -> Any:
    """Upsampling in which each new cell has its own weights for the `size` by `size` old cells around it."""
    batch, channels, height, width = features.shape
    padded = functional.pad(features, [size // 2] * 4).unflatten(1, (groups, channels // groups))
    # With each place inside an old cell first, every product runs along whole rows.
    weights = masks.reshape(batch, groups, size * size, height, scale, width, scale).permute(
        2, 4, 6, 0, 1, 3, 5
    )
    total = None
    for tap, weight in enumerate(weights.contiguous()[:, :, :, :, :, None]):
        row, column = divmod(tap, size)
        window = padded[..., row : row + height, column : column + width]
        total = window * weight if total is None else torch.addcmul(total, window, weight)
    assert total is not None
    return total.permute(2, 3, 4, 5, 0, 6, 1).reshape(batch, channels, height * scale, width * scale)
