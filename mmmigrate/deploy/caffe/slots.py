"""The places in a Caffe network that one torch module each has to fill."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

from mmmigrate.deploy.caffe.prototxt import BAD_PROTOTXT, Layer, read_prototxt
from mmmigrate.deploy.caffe.shapes import CONVOLUTIONS, MAX_AXES, UNKNOWN, Dims, blob_dims, output_dims
from mmmigrate.findings import PathLike

_UNSUPPORTED = frozenset({"Bias", "BN", "Embed", "LSTM", "Parameter", "RNN"})


class Blob(NamedTuple):
    layer: str
    number: int

    def __str__(self) -> str:
        return f"{self.layer}[{self.number}]"


@dataclass(eq=False)
class Slot:
    """A layer with weights, or a BatchNorm together with the Scale that follows it."""

    layers: list[Layer]
    needs: dict[str, tuple[Blob, Dims]]
    """By torch's name for the tensor."""
    after: Slot | None = None
    """The slot whose output this one reads, with no merging in between."""
    is_shortcut: bool = False
    """It branches off where another layer does, and goes straight into an Eltwise."""
    shares: Slot | None = None
    """An earlier slot with the same named `param`."""
    reads: int = -1
    """The number of the activation that it reads."""

    @property
    def name(self) -> str:
        return str(self.layers[0].message.name)

    @property
    def type(self) -> str:
        return str(self.layers[0].message.type)

    @property
    def title(self) -> str:
        return " + ".join(f"{layer.message.type} `{layer.message.name}`" for layer in self.layers)

    @property
    def is_main(self) -> bool:
        """It has a matrix or a kernel. The others have one value for each channel."""
        return self.type in CONVOLUTIONS or self.type == "InnerProduct"

    @property
    def has_filler(self) -> bool:
        """The prototxt itself gives it fixed weights, as for bilinear upsampling."""
        layer = self.layers[0].message
        return bool(
            layer.convolution_param.weight_filler.type == "bilinear" or layer.scale_param.HasField("filler")
        )


class _Top(NamedTuple):
    """An activation. Layers that work in place make a new one under the same name."""

    number: int = -1
    dims: Dims = UNKNOWN
    slot: Slot | None = None
    is_direct: bool = False
    """`slot` wrote it, with no other layer in between."""


def read_slots(path: PathLike) -> list[Slot]:
    net, layers = read_prototxt(path)
    tops = {name: _Top(-2 - n, dims) for n, (name, dims) in enumerate(zip(net.input, _input_dims(net)))}
    slots: list[Slot] = []
    readers: Counter[int] = Counter()
    summed, last = [], _Top()
    for number, layer in enumerate(layers):
        message = layer.message
        inputs = [tops.get(name, _Top()) for name in message.bottom]
        readers.update(top.number for top in inputs)
        source = inputs[0] if inputs else last
        dims = [top.dims for top in inputs]
        slot = _slot(layer, blob_dims(message, dims), source)
        if slot and slot is not source.slot:
            slots.append(slot)
        if message.type == "Eltwise":
            summed += [top.slot for top in inputs if top.slot and top.is_direct]
        made = output_dims(message, dims)
        last = _Top(number, made, slot or (source.slot if len(inputs) == 1 else None), slot is not None)
        shapes = [_without_batch(shape.dim) for shape in message.input_param.shape] or [made]
        for n, name in enumerate(message.top):
            tops[name] = last._replace(dims=shapes[min(n, len(shapes) - 1)])
    for slot in summed:
        main = slot if slot.is_main else slot.after
        if main and readers[main.reads] > 1:
            main.is_shortcut = True
    _check(slots, path)
    _link_shared(slots)
    return slots


def _slot(layer: Layer, blobs: dict[str, Dims], source: _Top) -> Slot | None:
    message = layer.message
    if not blobs:
        if (message.type in _UNSUPPORTED and len(message.bottom) < 2) or (
            message.param and message.type != "Scale"
        ):
            text = f"`{message.name}` is a {message.type} layer, whose weights cannot be exported"
            raise BAD_PROTOTXT.refusal(text, layer.at)
        return None
    if any(size == 0 for dims in blobs.values() for size in dims):
        text = f"`{message.name}` lacks its num_output or kernel size, or has more groups than channels"
        raise BAD_PROTOTXT.refusal(text, layer.at)
    needs = {name: (Blob(message.name, n), dims) for n, (name, dims) in enumerate(blobs.items())}
    norm = source.slot if source.is_direct else None
    if (
        message.type == "Scale"
        and "weight" in needs
        and norm
        and norm.type == "BatchNorm"
        and len(norm.layers) == 1
    ):
        norm.layers.append(layer)
        norm.needs.update(needs)
        return norm
    return Slot([layer], needs, source.slot, reads=source.number)


def _input_dims(net: Any) -> list[Dims]:
    if net.input_shape:
        return [_without_batch(shape.dim) for shape in net.input_shape]
    return [_without_batch(net.input_dim[n : n + 4]) for n in range(0, len(net.input_dim), 4)]


def _without_batch(sizes: Any) -> Dims:
    return tuple(size if size > 0 else None for size in sizes[1:MAX_AXES]) or UNKNOWN


def _check(slots: list[Slot], path: PathLike) -> None:
    if not slots:
        raise BAD_PROTOTXT.refusal("no layer of this network has weights", path)
    names = set()
    for layer in (layer for slot in slots for layer in slot.layers):
        name = layer.message.name
        if not name or name in names:
            what = f"two layers are named `{name}`" if name else "this layer has no name"
            raise BAD_PROTOTXT.refusal(f"{what}, and Caffe finds a layer's weights by its name", layer.at)
        names.add(name)


def _link_shared(slots: list[Slot]) -> None:
    owners: dict[str, Slot] = {}
    for slot in slots:
        params = slot.layers[0].message.param
        if params and params[0].name and owners.setdefault(params[0].name, slot) is not slot:
            slot.shares = owners[params[0].name]
