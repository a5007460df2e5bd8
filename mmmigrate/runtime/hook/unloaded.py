"""When so little of a module has loaded that the hook stops."""

from __future__ import annotations

import re
import traceback
from collections import Counter
from typing import Iterable

from mmmigrate.findings import Code, Finding
from mmmigrate.weights.match import COUNTER, LoadPlan
from mmmigrate.weights.report import is_class_head, modules

MOSTLY_UNLOADED = Code(
    "mostly-unloaded", "A checkpoint leaves most of a model, or of one of its parts, at random."
)

_PART = re.compile(r"(?:.*?\.)??(?:backbone|neck|encoder|decoder|transformer|(?!roi_)\w+_head)(?=\.)")
GO_ON = "set mmmigrate_hook = dict(allow_unfit=True)"
_FIX = (
    "use the config that it was trained with, or map the keys with rename=; "
    f"to train the rest from a random start, {GO_ON}"
)


def mostly_unloaded(plan: LoadPlan) -> Finding | None:
    """Layers for other classes do not count, nor does a part that is new, or that the user has dropped."""
    loaded = [key for key in plan.moves if not key.endswith(COUNTER)]
    misfits = [key for key in plan.misfits if not is_class_head(plan, key)]
    fitting = Counter(map(_part, [*loaded, *(plan.misfits.keys() - set(misfits))]))
    lacking: dict[str, list[str]] = {}
    for key in (key for key in (*plan.missing, *misfits) if not key.endswith(COUNTER)):
        lacking.setdefault(_part(key), []).append(key)
    unused = [key for key in plan.unexpected if key not in plan.dropped]
    offered = set(map(_part, [*unused, *misfits]))
    spare = Counter(plan.source.shapes[key] for key in unused)
    is_little = sum(map(len, lacking.values())) > sum(fitting.values()) and not plan.dropped
    is_little &= not any(part.endswith("backbone") and part not in lacking for part in fitting)
    for part, keys in lacking.items():
        is_renamed = len(keys) > 2 and not Counter(plan.target.shapes[key] for key in keys) - spare
        is_expected = (
            (part and (fitting[part] or part in offered))
            or is_renamed
            or is_little
            or part.endswith("backbone")
        )
        is_dropped = not fitting[part] and part in _parts(plan.dropped)
        if len(keys) > fitting[part] and is_expected and not is_dropped:
            name = f"`{part}`" if part else "the module"
            message = f"only {fitting[part]} of the {fitting[part] + len(keys)} tensors of {name} load\n"
            message += f"These would keep their random start: {modules(keys)}."
            message += f"\nThe checkpoint has no place for {modules(unused)}." if unused else ""
            return MOSTLY_UNLOADED.error(message, plan.source.name, _FIX)
    return None


def untrained_part(plan: LoadPlan) -> Finding | None:
    """A part that the checkpoint does not have is new to a training, and gives noise to anything else."""
    present = set(map(_part, [*plan.moves, *plan.misfits]))
    absent = [key for key in plan.missing if _part(key) not in present and _part(key)]
    if not absent or _is_for_training():
        return None
    message = (
        f"the checkpoint has nothing for {modules(absent)}, so the model would detect with random weights"
    )
    fix = (
        f"use the config that it was trained with; to train the new parts, give it as `load_from`, or {GO_ON}"
    )
    return MOSTLY_UNLOADED.error(message, plan.source.name, fix)


def _is_for_training() -> bool:
    """Only the callers tell. They are already running when a config imports the hook."""
    frames = [frame for frame, _ in traceback.walk_stack(None)]
    names = {frame.f_code.co_name for frame in frames}
    if names & {"init_detector", "_load_weights_to_model"}:
        return False
    is_in_script = any("train_detector" in frame.f_globals for frame in frames)
    return is_in_script or bool(names & {"train", "train_detector", "init_weights"})


def _part(key: str) -> str:
    found = _PART.match(key)
    return found[0] if found else ""


def _parts(keys: Iterable[str]) -> set[str]:
    return {_part(key[len("module.") :] if key.startswith("module.") else key) for key in keys}
