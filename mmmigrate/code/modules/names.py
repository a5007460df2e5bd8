"""What stands in 3.x for a name that a module imports from mmcv or another package."""

from __future__ import annotations

from typing import NamedTuple

from mmmigrate.knowledge.porting import (
    DROPPED_ALIASES,
    MMCV_ADAPTED,
    MMCV_GONE,
    MMCV_GONE_MODULES,
    MMCV_KEPT,
    MMCV_MOVED,
)


class Successor(NamedTuple):
    module: str
    """Empty for a built-in."""
    name: str

    @classmethod
    def at(cls, dotted: str) -> Successor:
        module, _, name = dotted.rpartition(".")
        return cls(module, name)


def in_mmcv(dotted: str) -> str | None:
    """The name as one of mmcv, if it is. `mmdet.ops` passed on those of `mmcv.ops`."""
    if dotted.startswith("mmdet.ops."):
        return f"mmcv.ops.{dotted.rpartition('.')[2]}"
    return dotted if dotted.startswith("mmcv.") and dotted not in MMCV_KEPT else None


def in_gone_module(dotted: str) -> bool:
    return any(f"{dotted}.".startswith(f"{module}.") for module in MMCV_GONE_MODULES)


def is_gone(dotted: str) -> bool:
    """Whether this is a class or function of mmcv 1.x that nothing stands in for."""
    full, name = in_mmcv(dotted), dotted.rpartition(".")[2]
    if full is None or full in MMCV_GONE_MODULES or name in MMCV_MOVED or name in MMCV_ADAPTED:
        return False
    return name in MMCV_GONE or in_gone_module(full)


def moved(dotted: str) -> Successor | None:
    """The new place of a name that means what it did."""
    full, name = in_mmcv(dotted), dotted.rpartition(".")[2]
    new = DROPPED_ALIASES.get(dotted)
    if full and not dotted.endswith(("mmcv.ops.deform_conv", "mmcv.ops.modulated_deform_conv")):
        new = MMCV_MOVED.get(name, full)
    is_same = new == dotted or (name == "build_plugin_layer" and dotted.startswith("mmcv.cnn."))
    return None if new is None or is_same else Successor.at(new)
