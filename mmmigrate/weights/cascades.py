"""The background's box in a cascade that regresses a box for each class.

1.x refined a RoI with that box when the background scored highest. Stock 2.x and 3.x have no such
rows. With `--geometry exact`, each stage but the last has them, after those of the classes.
"""

from __future__ import annotations

import re
from typing import Any, Mapping

from mmmigrate.findings import Code, Finding
from mmmigrate.weights.releases import MARK, rows
from mmmigrate.weights.rows import Rows
from mmmigrate.weights.state import Shape, StateInfo

NO_BACKGROUND_BOX = Code("no-background-box", "An exact cascade needs rows that its checkpoint has lost.")

KEPT = "background_boxes"
"""In the mark: the four dropped rows as lists, by the key of their tensor."""

_STAGE = re.compile(r"bbox_head\.\d+\.fc_reg\.(?:weight|bias)$")


def fit_background_boxes(source: StateInfo, target: StateInfo, changes: dict[str, Rows]) -> list[Finding]:
    """Amend `changes` for the stages where only one of the two sides has that box."""
    wanted = {found[0]: _spare_rows(target, key) for key, found in _stages(target.shapes).items()}
    lost = []
    for key, found in _stages(source.shapes).items():
        has, wants = _spare_rows(source, key), wanted.get(found[0])
        if key in changes and wants == 4:
            changes[key] = Rows(rotate=4)
        elif key not in changes and (has, wants) == (4, 0):
            changes[key] = Rows(drop=-4)
        elif key not in changes and (has, wants) == (0, 4):
            kept = _kept(source, key)
            changes[key] = Rows(append=kept or (0.0,) * 4)
            lost += [] if kept else [key]
    if not lost:
        return []
    message = f"{lost[0]} has no box for the background, so RoIs that score as background stay where they are"
    return [NO_BACKGROUND_BOX.warning(message, source.name, "for 1.x's very detections, use the 1.x file")]


def dropped_boxes(moves: Mapping[str, Any], state: Mapping[str, Any]) -> dict[str, Any]:
    """What the mark keeps, so that one converted file serves every geometry."""
    kept = {}
    for key in _stages(moves):
        change, tensor = moves[key].change, state[moves[key].source]
        if isinstance(change, Rows) and change.drop:
            kept[key] = (tensor[:4] if change.drop > 0 else tensor[-4:]).tolist()
    return kept


def _stages(keys: Mapping[str, Any]) -> dict[str, re.Match[str]]:
    return {key: found for key in keys if ".fc_reg." in key for found in [_STAGE.search(key)] if found}


def _spare_rows(info: StateInfo, key: str) -> int | None:
    """How many rows a regressor has beyond four for each class."""
    boxes, scores = rows(info, key), rows(info, key.replace(".fc_reg.", ".fc_cls."))
    return boxes - 4 * (scores - 1) if boxes and scores and scores > 1 else None


def _kept(source: StateInfo, key: str) -> tuple[Any, ...]:
    found: Any = source.meta
    for name in (MARK, KEPT, key):
        found = found.get(name) if isinstance(found, Mapping) else None
    return tuple(found) if _has_shape(found, (4, *(source.shapes[key] or ())[1:])) else ()


def _has_shape(value: Any, shape: Shape) -> bool:
    if not shape:
        return isinstance(value, float)
    return isinstance(value, list) and len(value) == shape[0] and all(_has_shape(v, shape[1:]) for v in value)
