"""Backbones that read their checkpoints themselves, and take only one layout of keys."""

from __future__ import annotations

import re
import sys
from dataclasses import replace
from typing import Any, NamedTuple

from mmmigrate.runtime.adapters import adapter
from mmmigrate.runtime.hook import loading
from mmmigrate.runtime.hook.reads import origin
from mmmigrate.weights.prefixes import unwrapped
from mmmigrate.weights.state import find_state
from mmmigrate.weights.tensors import carry_out


class OwnLoader(NamedTuple):
    module: str
    converter: str
    """mmdet's function for the keys of the backbone's authors."""
    authors_key: str
    """A key that only their checkpoints have."""
    prefix: str = ""
    """Set where the loader keeps only such keys, and then goes past the framework to torch."""
    resized: str = "(?!)"
    """Tensors that the loader brings to the model's shape."""


OWN_LOADERS = {
    "SwinTransformer": OwnLoader(
        "mmdet.models.backbones.swin",
        "swin_converter",
        "patch_embed.proj.weight",
        "backbone.",
        "relative_position_bias_table|absolute_pos_embed",
    ),
    "PyramidVisionTransformer": OwnLoader(
        "mmdet.models.backbones.pvt", "pvt_convert", "patch_embed1.proj.weight"
    ),
}


def prepared(loader: OwnLoader, backbone: Any) -> dict[str, Any]:
    """The backbone's checkpoint, as its loader takes it with `convert_weights=False`."""
    reader = adapter().checkpoints.CheckpointLoader
    checkpoint = reader.load_checkpoint(backbone.init_cfg["checkpoint"], map_location="cpu")
    state = find_state(checkpoint)[1]
    read = origin(state)
    state = _from_authors(loader, state)
    if not loader.prefix:
        return {"state_dict": state}
    target, _ = loading.describe(backbone)
    shapes = {key: None if re.search(loader.resized, key) else shape for key, shape in target.shapes.items()}
    plan = loading.make_plan(read, state, replace(target, shapes=shapes))
    loading.log(read, plan, None)
    return {"state_dict": {loader.prefix + key: value for key, value in carry_out(plan, state).items()}}


def _from_authors(loader: OwnLoader, state: dict[str, Any]) -> dict[str, Any]:
    """`state` with each backbone that is in its authors' layout converted, under the prefix that it had."""
    state = {name: state[key] for key, name in unwrapped(state).items()}
    stems = [key[: -len(loader.authors_key)] for key in state if key.endswith(loader.authors_key)]
    for stem in stems:
        part = {key[len(stem) :]: state.pop(key) for key in list(state) if key.startswith(stem)}
        converted = getattr(sys.modules[loader.module], loader.converter)(part)
        state.update((stem + key[len(loader.prefix) :], value) for key, value in converted.items())
    return state
