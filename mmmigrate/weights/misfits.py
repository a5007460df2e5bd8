"""What a head's shapes say of the settings that it was trained with."""

from __future__ import annotations

import re
from typing import NamedTuple

from mmmigrate.weights.match import LoadPlan
from mmmigrate.weights.state import Shape

# Each layer of boxes, and the layer of scores beside it.
_SCORES_OF = {"fc_reg": "fc_cls", "rpn_reg": "rpn_cls", "retina_reg": "retina_cls"}
_BOX_LAYER = re.compile(rf"(.*\.|)({'|'.join(_SCORES_OF)})\.weight")


class Setting(NamedTuple):
    """A setting other than the number of classes, which explains some tensors of another shape."""

    keys: list[str]
    cause: str
    fix: str


def shapes(plan: LoadPlan, key: str) -> tuple[Shape, Shape]:
    """The checkpoint's, after its conversion, and the model's."""
    move = plan.misfits[key]
    shape = plan.source.shapes[move.source]
    return move.change.shape(shape) if move.change else shape, plan.target.shapes[key]


def other_settings(plan: LoadPlan) -> list[Setting]:
    """One for each cause, however many stages share it."""
    found: dict[tuple[str, str], list[str]] = {}
    for layer in filter(None, map(_BOX_LAYER.fullmatch, plan.misfits)):
        if setting := _setting(plan, layer[1], layer[2]):
            found.setdefault((setting.cause, setting.fix), []).extend(setting.keys)
    return [Setting(keys, cause, fix) for (cause, fix), keys in found.items()]


def trained_classes(plan: LoadPlan) -> int | None:
    """The checkpoint's `num_classes`, where a head shows it."""
    for key in plan.misfits:
        head, _, layer = key.rpartition(".")[0].rpartition(".")
        rows = _rows(plan, key)
        if rows and layer == "fc_cls" and head.startswith("roi_head."):
            return rows[0] - 1
        if rows and layer == "conv_logits":
            return rows[0]
    return None


def _rows(plan: LoadPlan, key: str) -> tuple[int, int] | None:
    """The outputs on each side, if nothing else differs."""
    has, wants = shapes(plan, key) if key in plan.misfits else (None, None)
    return (has[0], wants[0]) if has and wants and has[0] and wants[0] and has[1:] == wants[1:] else None


def _setting(plan: LoadPlan, head: str, layer: str) -> Setting | None:
    boxes, scores = f"{head}{layer}.", f"{head}{_SCORES_OF[layer]}."
    rows, score_rows = _rows(plan, boxes + "weight"), _rows(plan, scores + "weight")
    if rows is None:
        return None
    has, wants = rows
    keys = [key for key in plan.misfits if key.startswith(boxes)]
    scores_fit = scores + "weight" in plan.moves
    if layer == "fc_reg":
        # With one class, a box for each class is one box too.
        is_one_class = score_rows is not None and score_rows[rows.index(min(rows))] == 2
        if min(rows) == 4 and max(rows) % 4 == 0 and (scores_fit or score_rows) and not is_one_class:
            cause = "one box for all classes" if has == 4 else "a box for each class"
            return Setting(keys, cause, f"set reg_class_agnostic={has == 4} in the box head")
    elif score_rows and all(box % 4 == 0 and score % (box // 4) == 0 for box, score in zip(rows, score_rows)):
        if has * score_rows[1] == wants * score_rows[0]:
            keys += [key for key in plan.misfits if key.startswith(scores)]
        fix = "give `anchor_generator` the scales and ratios that it was trained with"
        return Setting(keys, f"{has // 4} anchors at each place, where the model has {wants // 4}", fix)
    if scores_fit:
        cause = "another number of values for each box, as rotated boxes have"
        return Setting(keys, cause, "use the head and `bbox_coder` that it was trained with")
    return None
