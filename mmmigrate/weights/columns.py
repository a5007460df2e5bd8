"""Changes along a tensor's last axis, where a layer's inputs have another order or number."""

from __future__ import annotations

import enum
from typing import Any

from mmmigrate.knowledge.tensors import DINO, DINO_POSITIONS, LIKE_DINO, SWIN_MERGING, SWIN_OF_ITS_AUTHORS
from mmmigrate.weights.renames import applies, has_key
from mmmigrate.weights.state import Shape, StateInfo


class Columns(enum.Enum):
    PATCHES = "the inputs of patch merging reordered"
    FREQUENCIES = "spread over the frequencies of the fork's DINO"

    @property
    def reason(self) -> str:
        return self.value

    def shape(self, shape: Shape) -> Shape:
        return (*shape[:-1], 2 * shape[-1]) if shape and self is Columns.FREQUENCIES else shape

    def apply(self, tensor: Any) -> Any:
        """A new tensor, changed so."""
        rest = tensor.shape[:-1]
        if self is Columns.PATCHES:
            # From (column, row, channel) of the patch to (channel, row, column).
            return tensor.reshape(*rest, 2, 2, -1).transpose(-3, -1).reshape(tensor.shape)
        # Every second frequency of the fork is one of the old. Each has a sine and a cosine.
        pairs = tensor.reshape(*rest, -1, 2)
        wider = pairs.new_zeros(*pairs.shape[:-1], 4)
        wider[..., :2] = pairs
        return wider.reshape(*rest, -1)


def column_changes(source: StateInfo, target: StateInfo) -> dict[str, Columns]:
    """The change that each tensor of `source` needs for `target`."""
    changes = {}
    if applies(SWIN_OF_ITS_AUTHORS, source.shapes) and _has_stock_swin(target):
        for key in filter(SWIN_MERGING.search, source.shapes):
            shape = source.shapes[key]
            if shape is None or (shape and shape[-1] and shape[-1] % 4 == 0):
                changes[key] = Columns.PATCHES
    for key in filter(DINO_POSITIONS.search, source.shapes):
        if _needs_more_frequencies(source, key, target):
            changes[key] = Columns.FREQUENCIES
    return changes


def _has_stock_swin(info: StateInfo) -> bool:
    return has_key(r"stages\.\d+\.blocks\.\d+\.attn\.w_msa\.", info.shapes)


def _needs_more_frequencies(source: StateInfo, key: str, target: StateInfo) -> bool:
    has = source.shapes[key]
    if not has or not has[0] or has[1:] != (2 * has[0],):
        return False
    wants = next((shape for name, shape in target.shapes.items() if DINO_POSITIONS.search(name)), None)
    if wants:
        return wants == Columns.FREQUENCIES.shape(has)
    is_dino = has_key(DINO, source.shapes) and not has_key(LIKE_DINO, source.shapes)
    return is_dino and target.release is not None and target.release.is_fork
