"""The sizes of a Caffe layer's output and of its blobs, as far as the prototxt shows them."""

from __future__ import annotations

import math
from typing import Any, Optional, Sequence, Tuple

Dims = Tuple[Optional[int], ...]
"""None is a size that is not known. An activation's dims leave out the batch."""

MAX_AXES = 32
"""Caffe's own limit."""
UNKNOWN: Dims = (None, None, None)
CONVOLUTIONS = ("Convolution", "ConvolutionDepthwise", "DepthwiseConvolution", "Deconvolution")
_KEEP_SHAPE = frozenset(
    """
    AbsVal BatchNorm Bias BNLL Clip Dropout ELU Eltwise Exp Log LRN MVN Normalize Power PReLU ReLU ReLU6 Scale
    ShuffleChannel Sigmoid Softmax Split Swish TanH Threshold
    """.split()  # noqa: SIM905
)
_KEEP_CHANNELS = frozenset({"Crop", "Interp", "Resize", "ROIAlign", "ROIPooling", "Upsample"})


def output_dims(layer: Any, inputs: Sequence[Dims]) -> Dims:
    first = inputs[0] if inputs else UNKNOWN
    if layer.type in CONVOLUTIONS:
        return (layer.convolution_param.num_output, *_convolved(layer, first))
    if layer.type == "Pooling":
        return (first[0], *_pooled(layer.pooling_param, first))
    if layer.type == "InnerProduct" and layer.inner_product_param.axis == 1:
        return (layer.inner_product_param.num_output,)
    if layer.type == "Flatten" and (layer.flatten_param.axis, layer.flatten_param.end_axis) == (1, -1):
        return (_product(first),)
    if layer.type == "Concat" and layer.concat_param.axis == layer.concat_param.concat_dim == 1:
        channels = [dims[0] for dims in inputs if dims[0] is not None]
        return (sum(channels) if inputs and len(channels) == len(inputs) else None, *first[1:])
    if layer.type in _KEEP_CHANNELS:
        return (first[0], None, None)
    return first if layer.type in _KEEP_SHAPE else UNKNOWN


def blob_dims(layer: Any, inputs: Sequence[Dims]) -> dict[str, Dims]:
    """The blobs that hold weights, in Caffe's order, under torch's name and with torch's shape for each."""
    first = inputs[0] if inputs else UNKNOWN
    if layer.type == "BatchNorm":
        return {"running_mean": first[:1], "running_var": first[:1]}
    if layer.type in ("PReLU", "Normalize"):
        return {"weight": (1,) if is_scalar(layer) else first[:1]}
    weight: Dims
    if layer.type in CONVOLUTIONS:
        settings = layer.convolution_param
        outputs, groups = settings.num_output, settings.group or 1
        kernel = _per_axis(settings, "kernel_size", 0, _axes(settings, first))
        if layer.type == "Deconvolution":
            weight = (first[0], outputs // groups, *kernel)
        elif layer.type == "Convolution":
            weight = (outputs, first[0] and first[0] // groups, *kernel)
        else:
            weight = (outputs, 1, *kernel)
    elif layer.type == "InnerProduct":
        settings = layer.inner_product_param
        outputs = settings.num_output
        weight = (outputs, _product(first) if settings.axis == 1 else None)
    elif layer.type == "Scale":
        settings = layer.scale_param
        outputs = 1 if is_scalar(layer) else first[0] if settings.axis == 1 else None
        weight = (outputs,)
    else:
        return {}
    # A Scale with two inputs takes its factor from the second.
    blobs = {} if layer.type == "Scale" and len(inputs) > 1 else {"weight": weight}
    return {**blobs, "bias": (outputs,)} if settings.bias_term else blobs


def is_scalar(layer: Any) -> bool:
    """Caffe gives these blobs no axis at all."""
    return bool(
        (layer.type == "PReLU" and layer.prelu_param.channel_shared)
        or (layer.type == "Normalize" and layer.norm_param.channel_shared)
        or (layer.type == "Scale" and layer.scale_param.num_axes == 0)
    )


def _product(dims: Dims) -> int | None:
    known = [size for size in dims if size is not None]
    return math.prod(known) if len(known) == len(dims) else None


def _axes(settings: Any, dims: Dims) -> int:
    if len(settings.kernel_size) > 1:
        return min(len(settings.kernel_size), MAX_AXES)
    return len(dims) - 1 if len(dims) > 1 else 2


def _per_axis(settings: Any, name: str, default: int, axes: int) -> list[int]:
    pair = [f"{name.partition('_')[0]}_{axis}" for axis in "hw"]
    if name != "dilation" and any(map(settings.HasField, pair)):
        return [getattr(settings, field) or default for field in pair]
    values = list(getattr(settings, name)) or [default]
    return values if len(values) == axes else values[:1] * axes


def _windows(settings: Any, dims: Dims) -> list[tuple[int | None, int, int, int]]:
    """The input's size, the kernel, the stride and the padding on each axis."""
    axes = _axes(settings, dims)
    sizes = dims[1:] if len(dims) == axes + 1 else (None,) * axes
    kernel, pad = (_per_axis(settings, name, 0, axes) for name in ("kernel_size", "pad"))
    return list(zip(sizes, kernel, (step or 1 for step in _per_axis(settings, "stride", 1, axes)), pad))


def _convolved(layer: Any, dims: Dims) -> list[int | None]:
    windows = _windows(layer.convolution_param, dims)
    dilations = _per_axis(layer.convolution_param, "dilation", 1, len(windows))
    sizes: list[int | None] = []
    for (size, kernel, stride, pad), dilation in zip(windows, dilations):
        reach = dilation * (kernel - 1) + 1
        if size is None or size > 2**31:
            sizes.append(None)
        elif layer.type == "Deconvolution":
            sizes.append(stride * (size - 1) + reach - 2 * pad)
        else:
            sizes.append((size + 2 * pad - reach) // stride + 1)
    return sizes


def _pooled(settings: Any, dims: Dims) -> list[int | None]:
    if settings.global_pooling:
        return [1] * (len(dims) - 1)
    sizes: list[int | None] = []
    for size, kernel, stride, pad in _windows(settings, dims):
        if size is None:
            sizes.append(None)
            continue
        rounds_up = settings.ceil_mode and not settings.round_mode
        steps = (size + 2 * pad - kernel + (stride - 1 if rounds_up else 0)) // stride
        # Caffe drops a last window that would lie in the padding alone.
        sizes.append(steps if pad and steps * stride >= size + pad else steps + 1)
    return sizes
