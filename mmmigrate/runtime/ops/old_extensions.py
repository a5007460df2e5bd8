"""The extensions that mmdet compiled itself up to 2.2, Deformable DETR's, and apex.

Up to 1.2 their names end in `_cuda` or `_cpu`: a box includes its last pixel, and labels count from 1. From
2.0 they end in `_ext`. Where a CPU kernel differed, these follow the GPU's, which models ran on.
"""

from __future__ import annotations

from functools import partial
from typing import Any, Callable

import torch

from . import apex_amp, mmcv_ext
from .focal_loss import Focal
from .kernel import fill, gradients, kernel, precise
from .nms import nms, nms_match, soft_nms
from .roi_pooling import as_aligned, roi_align, roi_align_gradient
from .sampled_pooling import deform_psroi_pool

_DEFORMABLE = ("kW", "kH", "dW", "dH", "padW", "padH", "dilationW", "dilationH", "group", "deformable_group")
_MODULATED = (
    *("kernel_h", "kernel_w", "stride_h", "stride_w", "pad_h", "pad_w", "dilation_h", "dilation_w"),
    *("group", "deformable_group", "with_bias"),
)
_CARAFE = ("kernel_size", "group_size", "scale_factor")


def _as(function: Callable[..., Any], *names: str, order: tuple[int, ...] = ()) -> Callable[..., None]:
    """mmcv's function, for a caller that gives its numbers by position, and its tensors in this `order`."""

    def call(*args: Any) -> None:
        tensors = [arg for arg in args if torch.is_tensor(arg)]
        numbers = [arg for arg in args if not torch.is_tensor(arg)]
        function(*([tensors[i] for i in order] or tensors), **dict(zip(names, numbers)))

    return call


@kernel
def _nms_1x(dets: Any, threshold: float) -> Any:
    return nms(dets[:, :4], dets[:, 4], threshold, 1).sort().values


@kernel
def _nms_2x(dets: Any, threshold: float) -> Any:
    return nms(dets[:, :4], dets[:, 4], threshold, 0)


def _soft_nms(dets: Any, threshold: float, method: int, sigma: float, min_score: float, offset: int) -> Any:
    rows, kept = soft_nms(
        dets[:, :4], dets[:, 4], threshold, sigma, min_score, method, offset, at_threshold=False
    )
    return torch.cat([rows, kept[:, None]], dim=1).to(dets.dtype)


def _soft_nms_in_cython(
    dets: Any, iou_thr: float, method: int = 1, sigma: float = 0.5, min_score: float = 0.001
) -> tuple[Any, Any]:
    boxes, scores = torch.tensor(dets[:, :4]), torch.tensor(dets[:, 4])
    rows, kept = soft_nms(
        boxes, scores, iou_thr, sigma, min_score, method, 1, at_threshold=False, spare_lone=True
    )
    return rows.numpy(), kept.numpy()


@kernel
def _align_v1(
    features: Any, rois: Any, height: int, width: int, scale: float, samples: int, output: Any
) -> None:
    features, rois = precise(features, rois)
    output.copy_(roi_align(features, as_aligned(rois, scale), (height, width), scale, samples, True))


@kernel
def _align_v1_backward(
    upstream: Any, rois: Any, _h: int, _w: int, scale: float, samples: int, found: Any
) -> None:
    upstream, rois = precise(upstream, rois)
    found.copy_(roi_align_gradient(upstream, as_aligned(rois, scale), found.shape, scale, samples, True))


@kernel
def _align_v2(
    features: Any, rois: Any, scale: float, height: int, width: int, samples: int, aligned: bool
) -> Any:
    return roi_align(features, rois, (height, width), scale, samples, aligned).to(features.dtype)


@kernel
def _align_v2_backward(upstream: Any, rois: Any, scale: float, *numbers: Any) -> Any:
    _, _, *shape, samples, aligned = numbers
    return roi_align_gradient(upstream, rois, shape, scale, samples, aligned).to(upstream.dtype)


def _pool_deformably(features: Any, rois: Any, offset: Any, numbers: tuple[Any, ...]) -> Any:
    no_offset, scale, _, groups, size, _, samples, spread = numbers
    features, rois, offset = precise(features, rois, offset.new_empty(0) if no_offset else offset)
    return deform_psroi_pool(features, rois, offset, size, scale, groups, samples, spread)


@kernel
def _psroi(features: Any, rois: Any, offset: Any, output: Any, count: Any, *numbers: Any) -> None:
    if len(rois):
        output.copy_(_pool_deformably(features, rois, offset, numbers))


@kernel
def _psroi_backward(upstream: Any, features: Any, rois: Any, offset: Any, count: Any, *rest: Any) -> None:
    def pool(maps: Any, shift: Any = offset) -> Any:
        return _pool_deformably(maps, rois, shift, rest[2:])

    if len(rois):
        fill(rest[:2], gradients(pool, upstream, features, *[offset] * (not rest[2])))


def _focal_loss(first_label: int) -> dict[str, Any]:
    @kernel
    def forward(logits: Any, labels: Any, classes: int, gamma: float, alpha: float) -> Any:
        return Focal(gamma, alpha, first_label, is_in_mmdet=True).loss(logits, labels).to(logits.dtype)

    @kernel
    def backward(logits: Any, labels: Any, upstream: Any, classes: int, gamma: float, alpha: float) -> Any:
        slope = Focal(gamma, alpha, first_label, is_in_mmdet=True).slope(logits, labels)
        return (slope * upstream).to(logits.dtype)

    return {"forward": forward, "backward": backward}


def _corner_pool(axis: int, is_from_end: bool) -> dict[str, Any]:
    def forward(features: Any) -> Any:
        flipped = [axis] * is_from_end
        return features.flip(flipped).cummax(axis).values.flip(flipped)

    return {"forward": forward, "backward": lambda features, up: gradients(forward, up, features)[0]}


def _attention_backward(
    value: Any, shapes: Any, starts: Any, locations: Any, weights: Any, *rest: Any
) -> Any:
    found = [torch.empty_like(tensor) for tensor in (value, locations, weights)]
    mmcv_ext.ms_deform_attn_backward(value, shapes, starts, locations, weights, rest[0], *found)
    return found


def _named(template: str, functions: dict[str, Any]) -> dict[str, Any]:
    return {template.format(name): function for name, function in functions.items()}


_DEFORM_CONV = {
    "forward": _as(mmcv_ext.deform_conv_forward, *_DEFORMABLE),
    "backward_input": _as(mmcv_ext.deform_conv_backward_input, *_DEFORMABLE),
    "backward_parameters": _as(mmcv_ext.deform_conv_backward_parameters, *_DEFORMABLE, "scale"),
}
_MODULATED_CONV = {
    "forward": _as(mmcv_ext.modulated_deform_conv_forward, *_MODULATED),
    "backward": _as(mmcv_ext.modulated_deform_conv_backward, *_MODULATED),
}
_PSROI = {"forward": _psroi, "backward": _psroi_backward}
_ALIGN_V1 = {"forward": _align_v1, "backward": _align_v1_backward}
_UNCHANGED_IN_2X: dict[str, dict[str, Any]] = {
    "roi_align": {
        **_ALIGN_V1,
        **_named("{}_v1", _ALIGN_V1),
        "forward_v2": _align_v2,
        "backward_v2": _align_v2_backward,
    },
    "roi_pool": {
        "forward": _as(mmcv_ext.roi_pool_forward, "height", "width", "spatial_scale"),
        "backward": _as(mmcv_ext.roi_pool_backward),
    },
    "masked_conv2d": {
        "masked_im2col_forward": _as(
            mmcv_ext.masked_im2col_forward, "kernel_h", "kernel_w", "pad_h", "pad_w"
        ),
        "masked_col2im_forward": _as(mmcv_ext.masked_col2im_forward),
    },
    "carafe": {
        "forward": _as(mmcv_ext.carafe_forward, *_CARAFE, order=(0, 2, 1, 5)),
        "backward": _as(mmcv_ext.carafe_backward, *_CARAFE),
    },
    "carafe_naive": {
        "forward": _as(mmcv_ext.carafe_naive_forward, *_CARAFE),
        "backward": _as(mmcv_ext.carafe_naive_backward, *_CARAFE),
    },
}
EXTENSIONS: dict[str, dict[str, Any]] = {
    **_named("{}_cuda", _UNCHANGED_IN_2X),
    **_named("{}_ext", _UNCHANGED_IN_2X),
    "nms_cuda": {"nms": _nms_1x},
    "nms_cpu": {"nms": _nms_1x, "soft_nms": partial(_soft_nms, offset=1)},
    "soft_nms_cpu": {"soft_nms_cpu": _soft_nms_in_cython},
    "nms_ext": {"nms": _nms_2x, "soft_nms": partial(_soft_nms, offset=0), "nms_match": nms_match},
    "deform_conv_cuda": {
        **_named("deform_conv_{}_cuda", _DEFORM_CONV),
        **_named("modulated_deform_conv_cuda_{}", _MODULATED_CONV),
    },
    "deform_conv_ext": {
        **_named("deform_conv_{}", _DEFORM_CONV),
        **_named("modulated_deform_conv_{}", _MODULATED_CONV),
    },
    "deform_pool_cuda": _named("deform_psroi_pooling_cuda_{}", _PSROI),
    "deform_pool_ext": _named("deform_psroi_pooling_{}", _PSROI),
    "sigmoid_focal_loss_cuda": _focal_loss(first_label=1),
    "sigmoid_focal_loss_ext": _focal_loss(first_label=0),
    "corner_pool_ext": {
        name: function
        for side, how in dict(top=(2, True), bottom=(2, False), left=(3, True), right=(3, False)).items()
        for name, function in _named(f"{side}_pool_{{}}", _corner_pool(*how)).items()
    },
    # The Python around these calls torch's own from torch 1.3 on.
    **{name: {} for name in ("affine_grid_cuda", "grid_sampler_cuda")},
    "apex": {"amp": apex_amp},
    "compiling_info": {
        "get_compiler_version": mmcv_ext.get_compiler_version,
        "get_compiling_cuda_version": mmcv_ext.get_compiling_cuda_version,
    },
    "MultiScaleDeformableAttention": {
        "ms_deform_attn_forward": mmcv_ext.ms_deform_attn_forward,
        "ms_deform_attn_backward": _attention_backward,
    },
}
"""The functions of each extension, by the last part of its name."""
