"""The functions of `mmcv._ext`, with the names of its arguments, in mmcv 1.0 to 2.3."""

from __future__ import annotations

from typing import Any

from . import nms as suppression
from .attention import deformable_attention
from .convolutions import Deformable, carafe, patches_at
from .focal_loss import Focal
from .kernel import fill, gradients, kernel, precise
from .roi_pooling import roi_align, roi_align_gradient, roi_pool, roi_pool_gradient
from .sampled_pooling import deform_roi_pool, roi_align_max, values_at

_MAX = 0


def get_compiler_version() -> str:
    return "none: the operators are mmmigrate's"


def get_compiling_cuda_version() -> str:
    return "not available"


@kernel
def nms(boxes: Any, scores: Any, iou_threshold: float, offset: int) -> Any:
    return suppression.nms(boxes, scores, iou_threshold, offset)


def softnms(
    boxes: Any,
    scores: Any,
    dets: Any,
    iou_threshold: float,
    sigma: float,
    min_score: float,
    method: int,
    offset: int,
) -> Any:
    rows, kept = suppression.soft_nms(boxes, scores, iou_threshold, sigma, min_score, method, offset)
    dets[: len(kept)] = rows
    return kept


def nms_match(dets: Any, iou_threshold: float) -> list[list[int]]:
    return suppression.nms_match(dets, iou_threshold)


@kernel
def roi_align_forward(
    input: Any, rois: Any, output: Any, argmax_y: Any, argmax_x: Any, **settings: Any
) -> None:
    how = output.shape[2:], settings["spatial_scale"], settings["sampling_ratio"], settings["aligned"]
    if settings["pool_mode"] == _MAX:
        input, rois = precise(input, rois)
        fill((output, argmax_y, argmax_x), roi_align_max(input, rois, *how))
    else:
        output.set_(roi_align(input, rois, *how).to(output.dtype))


@kernel
def roi_align_backward(
    upstream: Any, rois: Any, argmax_y: Any, argmax_x: Any, grad_input: Any, **settings: Any
) -> None:
    if settings["pool_mode"] != _MAX:
        how = settings["spatial_scale"], settings["sampling_ratio"], settings["aligned"]
        # A copy of the whole map would cost as much as the kernel.
        grad_input.set_(roi_align_gradient(upstream, rois, grad_input.shape, *how).to(grad_input.dtype))
    elif len(rois):
        y, x = precise(argmax_y, argmax_x)
        fill((grad_input,), gradients(lambda maps: values_at(maps, rois, y, x), upstream, grad_input))


@kernel
def roi_pool_forward(
    input: Any, rois: Any, output: Any, argmax: Any, *, spatial_scale: float, **_: int
) -> None:
    fill((output, argmax), roi_pool(input, rois, output.shape[2:], spatial_scale))


@kernel
def roi_pool_backward(upstream: Any, rois: Any, argmax: Any, grad_input: Any, **_: float) -> None:
    grad_input.copy_(roi_pool_gradient(upstream, rois, argmax, grad_input.shape))


def _pool_deformably(input: Any, rois: Any, offset: Any, settings: dict[str, Any]) -> Any:
    size = settings["pooled_height"], settings["pooled_width"]
    how = size, settings["spatial_scale"], settings["sampling_ratio"], settings["gamma"]
    input, rois, offset = precise(input, rois, offset)
    return deform_roi_pool(input, rois, offset, *how)


@kernel
def deform_roi_pool_forward(input: Any, rois: Any, offset: Any, output: Any, **settings: Any) -> None:
    output.copy_(_pool_deformably(input, rois, offset, settings))


@kernel
def deform_roi_pool_backward(
    upstream: Any, input: Any, rois: Any, offset: Any, grad_input: Any, grad_offset: Any, **settings: Any
) -> None:
    def pool(maps: Any, shift: Any = offset) -> Any:
        return _pool_deformably(maps, rois, shift, settings)

    fill((grad_input, grad_offset), gradients(pool, upstream, input, *[offset] * bool(offset.numel())))


def _deformable(settings: dict[str, int]) -> Deformable:
    names = ("dH", "dW", "padH", "padW", "dilationH", "dilationW", "group", "deformable_group")
    return Deformable(*(settings[name] for name in names))


@kernel
def deform_conv_forward(input: Any, weight: Any, offset: Any, output: Any, *_: Any, **settings: int) -> None:
    if offset.shape[2:] != output.shape[2:]:
        raise RuntimeError(f"invalid spatial size of offset: {offset.shape} for the output {output.shape}")
    _deformable(settings).convolve(input, weight, offset, None, None, output)


@kernel
def deform_conv_backward_input(
    input: Any,
    offset: Any,
    upstream: Any,
    grad_input: Any,
    grad_offset: Any,
    weight: Any,
    columns: Any,
    **settings: int,
) -> None:
    found = _deformable(settings).gradients(input, weight, offset, None, upstream)
    fill((grad_input, grad_offset), (found[0], found[2]))
    # torchvision gives every gradient at once. The next call asks for this one, with the same buffer.
    columns.grad_weight = found[1]


@kernel
def deform_conv_backward_parameters(
    input: Any, offset: Any, upstream: Any, grad_weight: Any, columns: Any, ones: Any, **settings: int
) -> None:
    found = vars(columns).pop("grad_weight", None)
    if found is None:
        found = _deformable(settings).gradients(input, grad_weight, offset, None, upstream)[1]
    grad_weight.add_(found * settings["scale"])


def _modulated(settings: dict[str, int]) -> Deformable:
    names = (*Deformable._fields[:6], "group", "deformable_group")
    return Deformable(*(settings[name] for name in names))


@kernel
def modulated_deform_conv_forward(*tensors: Any, **settings: int) -> None:
    input, weight, bias, _, offset, mask, output, _ = tensors
    _modulated(settings).convolve(
        input, weight, offset, mask, bias if settings["with_bias"] else None, output
    )


@kernel
def modulated_deform_conv_backward(*tensors: Any, **settings: int) -> None:
    input, weight, _, _, offset, mask, _, grad_input, grad_weight, grad_bias, grad_offset, grad_mask = (
        tensors[:-1]
    )
    wanted = (grad_input, grad_weight, grad_offset, grad_mask, *[grad_bias] * settings["with_bias"])
    fill(wanted, _modulated(settings).gradients(input, weight, offset, mask, tensors[-1]))


def _weighted(values: Any, target: Any, weight: Any) -> Any:
    return values * weight[target][:, None] if weight.numel() else values


@kernel
def sigmoid_focal_loss_forward(
    input: Any, target: Any, weight: Any, output: Any, gamma: float, alpha: float
) -> None:
    output.copy_(_weighted(Focal(gamma, alpha).loss(input, target), target, weight))


@kernel
def sigmoid_focal_loss_backward(
    input: Any, target: Any, weight: Any, grad_input: Any, gamma: float, alpha: float
) -> None:
    grad_input.copy_(_weighted(Focal(gamma, alpha).slope(input, target), target, weight))


@kernel
def carafe_naive_forward(
    features: Any, masks: Any, output: Any, kernel_size: int, group_size: int, scale_factor: int
) -> None:
    features, masks = precise(features, masks)
    output.copy_(carafe(features, masks, kernel_size, group_size, scale_factor))


@kernel
def carafe_naive_backward(
    upstream: Any,
    features: Any,
    masks: Any,
    grad_input: Any,
    grad_masks: Any,
    kernel_size: int,
    group_size: int,
    scale_factor: int,
) -> None:
    def upsample(maps: Any, weights: Any) -> Any:
        return carafe(maps, weights, kernel_size, group_size, scale_factor)

    fill((grad_input, grad_masks), gradients(upsample, upstream, features, masks))


def carafe_forward(features: Any, masks: Any, rfeatures: Any, *buffers: Any, **settings: int) -> None:
    rfeatures.copy_(features)  # The backward pass is given only this copy.
    carafe_naive_forward(features, masks, buffers[-1], **settings)


def carafe_backward(upstream: Any, rfeatures: Any, masks: Any, *buffers: Any, **settings: int) -> None:
    carafe_naive_backward(upstream, rfeatures, masks, *buffers[-2:], **settings)


def masked_im2col_forward(
    features: Any, rows: Any, columns: Any, patches: Any, kernel_h: int, kernel_w: int, pad_h: int, pad_w: int
) -> None:
    patches.copy_(patches_at(features, rows, columns, (kernel_h, kernel_w), (pad_h, pad_w)))


def masked_col2im_forward(values: Any, rows: Any, columns: Any, output: Any, **_: int) -> None:
    output[0][:, rows, columns] = values.to(output.dtype)


@kernel
def ms_deform_attn_forward(
    value: Any, shapes: Any, starts: Any, locations: Any, weights: Any, im2col_step: int
) -> Any:
    maps, locations, weights = precise(value, locations, weights)
    return deformable_attention(maps, shapes, starts, locations, weights).to(value.dtype)


@kernel
def ms_deform_attn_backward(
    value: Any, shapes: Any, starts: Any, locations: Any, weights: Any, upstream: Any, *found: Any, **_: int
) -> None:
    def attend(maps: Any, points: Any, shares: Any) -> Any:
        return deformable_attention(maps, shapes, starts, points, shares)

    fill(found, gradients(attend, upstream, value, locations, weights))
