"""A checkpoint's tensors grouped by module, and whether a module fits a slot."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from mmmigrate.deploy.caffe.shapes import Dims
from mmmigrate.deploy.caffe.slots import Slot
from mmmigrate.findings import BAD_OPTION
from mmmigrate.weights.state import StateInfo

_TENSORS = ("weight", "bias", "running_mean", "running_var")


@dataclass(eq=False)
class Module:
    name: str
    position: int = 0
    tensors: dict[str, tuple[int, ...]] = field(default_factory=dict)

    @property
    def is_main(self) -> bool:
        return len(self.tensors.get("weight", ())) > 1

    def key(self, tensor: str) -> str:
        return f"{self.name}.{tensor}" if self.name else tensor


def modules_of(info: StateInfo) -> list[Module]:
    """In the order in which the model defined them, as far as the file keeps that."""
    modules: dict[str, Module] = {}
    for key, shape in info.shapes.items():
        name, _, tensor = key.rpartition(".")
        if tensor in _TENSORS:
            if shape is None:
                fix = 'name the checkpoint itself, or write {"conv.weight": [64, 3, 7, 7], ...}'
                raise BAD_OPTION.refusal(f"pairing needs shapes, and {key} has none", info.name, fix)
            modules.setdefault(name, Module(name)).tensors[tensor] = shape
    ordered = list(modules.values())
    if has_lost_order(info):
        ordered.sort(key=lambda module: re.sub(r"\d+", lambda number: number[0].zfill(9), module.name))
    for position, module in enumerate(ordered):
        module.position = position
    return ordered


def has_lost_order(info: StateInfo) -> bool:
    """safetensors sorts the keys, which puts a bias before its weight. torch never does."""
    seen = set()
    for key in info.shapes:
        if key.endswith("weight") and key[: -len("weight")] + "bias" in seen:
            return True
        seen.add(key)
    return False


def agrees(shape: tuple[int, ...], dims: Dims, loosely: bool = False) -> bool:
    """`loosely`, a linear layer and a 1x1 convolution stand for each other."""
    if loosely and {len(shape), len(dims)} == {2, 4}:
        shape, dims = (*shape, 1, 1)[:4], (*dims, 1, 1)[:4]
    return len(shape) == len(dims) and all(wanted in (None, size) for size, wanted in zip(shape, dims))


def fits(module: Module, slot: Slot, loosely: bool = False) -> bool:
    return module.tensors.keys() == slot.needs.keys() and all(
        agrees(module.tensors[tensor], dims, loosely) for tensor, (_, dims) in slot.needs.items()
    )


def written(dims: Dims) -> str:
    return "x".join("?" if size is None else str(size) for size in dims) or "a scalar"
