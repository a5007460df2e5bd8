"""When so little of a module has loaded that the hook stops."""

from __future__ import annotations

import re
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


def _part(key: str) -> str:
    found = _PART.match(key)
    return found[0] if found else ""


def _parts(keys: Iterable[str]) -> set[str]:
    return {_part(key[len("module.") :] if key.startswith("module.") else key) for key in keys}
