"""Whether mmdet's `upgrade_model_version.py` may have converted an SSD checkpoint. It keeps keys and meta."""

from __future__ import annotations

import re
from typing import Any, Callable, Mapping, Sequence

from mmmigrate.weights.state import find_state, meta_of

_SCORES = re.compile(r"bbox_head\.cls_convs\.\d+\.bias$")
_CLEAR_SHARE = 0.9


def may_be_upgraded(
    checkpoint: Mapping[Any, Any], is_zip: bool, values: Callable[[Any], Sequence[float]]
) -> bool:
    """`values` reads a vector of the checkpoint."""
    state, names = find_state(checkpoint)[1], list(checkpoint)
    # The tool needs the config.
    if "config" not in meta_of(checkpoint) or not any("l2_norm" in key for key in state):
        return False
    anchors: list[Sequence[float]] = []
    for key in filter(_SCORES.search, state):
        boxes = getattr(state.get(key.replace(".cls_convs.", ".reg_convs.")), "shape", ())
        scores = values(state[key])
        if boxes and boxes[0] >= 4 and (size := len(scores) // (boxes[0] // 4)):
            anchors += [scores[start : start + size] for start in range(0, len(scores) - size + 1, size)]
    # Training gives the background, which most anchors are, the largest bias.
    first = sum(one[0] > max(one[1:], default=one[0]) for one in anchors)
    last = sum(one[-1] > max(one[:-1], default=one[-1]) for one in anchors)
    if "optimizer" in names and "state_dict" in names:  # The tool puts the weights last.
        return names.index("state_dict") > names.index("optimizer") and first <= _CLEAR_SHARE * len(anchors)
    # 1.x is older than the zip format, so something has saved such a file again.
    return first <= _CLEAR_SHARE * len(anchors) and (is_zip or last > _CLEAR_SHARE * len(anchors))
