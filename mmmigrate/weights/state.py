"""A checkpoint or a model as the matcher sees it: names, shapes, and what is known of its origin."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Mapping, Optional, Tuple

from mmmigrate.knowledge.releases import Release
from mmmigrate.weights.unpickle import as_dict

Shape = Optional[Tuple[int, ...]]
"""None where only the name is known. That agrees with every shape."""

CONTAINERS = ("state_dict", "model", "model_state_dict", "model_state", "net", "module")
PACKED = "._packed_params._packed_params"
"""Under this name a quantized linear layer keeps the pair of its weight and bias."""


@dataclass(frozen=True)
class StateInfo:
    shapes: Mapping[str, Shape]
    name: str | None = None
    """The file that findings point at."""
    meta: Mapping[str, Any] = field(default_factory=dict)
    release: Release | None = None
    """Set when there is no need to infer it: the user named it, or this is a built model."""
    softmax: bool | None = None
    """Whether a model's dense head scores with a softmax, which shapes do not show."""
    legacy_anchors: bool = False
    """The model places its anchors as 1.x did."""
    may_be_upgraded: bool = False
    """An SSD checkpoint whose classes mmdet's own converter may have moved already."""


def agree(one: Shape, other: Shape) -> bool:
    # torch before 0.4 had no scalars, and its loader still takes one element for one.
    return one is None or other is None or one == other or (one, other) == ((1,), ())


def shapes_of(state: Mapping[str, Any]) -> dict[str, Shape]:
    """The shapes of a state dict. A packed pair has the shape of its weight."""
    shapes: dict[str, Shape] = {}
    for key, value in state.items():
        tensor = value[0] if type(value) is tuple and value else value
        shapes[key] = tuple(tensor.shape) if is_tensor(tensor) else None
    return shapes


def meta_of(checkpoint: Mapping[Any, Any]) -> dict[str, Any]:
    return as_dict(checkpoint.get("meta")) or {}


def find_state(checkpoint: Mapping[Any, Any]) -> tuple[str | None, dict[str, Any]]:
    """The entry of a checkpoint that holds the model, and its tensors by name.

    With no entry of a known name, each dict of tensors counts, under its own name as a prefix.
    """
    for name in CONTAINERS:
        inner = checkpoint.get(name)
        if isinstance(inner, dict):
            deeper = inner.get("state_dict")
            state = _entries(deeper if isinstance(deeper, dict) else inner)
            if state:
                return name, state
    state = _entries(checkpoint)
    seen = set()  # A pickle can repeat a large dict or a long name at almost no cost.
    for name, inner in checkpoint.items():
        if isinstance(name, str) and len(name) < 100 and isinstance(inner, dict) and id(inner) not in seen:
            seen.add(id(inner))
            state.update((f"{name}.{key}", value) for key, value in _entries(inner).items())
    return None, state


def _entries(table: Mapping[Any, Any]) -> dict[str, Any]:
    return {
        key: value
        for key, value in table.items()
        if isinstance(key, str) and (is_tensor(value) or "_packed_params" in key or "_extra_state" in key)
    }


def is_tensor(value: Any) -> bool:
    return isinstance(getattr(value, "shape", None), tuple)
