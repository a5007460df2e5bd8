"""Maps a calibration cache's tensor names onto a model's, with the matcher for checkpoints."""

from __future__ import annotations

import re
from collections import Counter
from typing import Collection

from mmmigrate.findings import Finding
from mmmigrate.knowledge.releases import V2
from mmmigrate.weights.match import match
from mmmigrate.weights.state import StateInfo

# A cache holds no rows to reorder, so neither side is of a release before they moved.


def match_names(
    names: Collection[str], wanted: Collection[str], path: str
) -> tuple[dict[str, str], list[Finding]]:
    """The model's name for each of `names` that has one."""
    ours, theirs = _as_keys(names), _as_keys(wanted)
    plan = match(
        StateInfo(dict.fromkeys(ours), path, release=V2), StateInfo(dict.fromkeys(theirs), release=V2)
    )
    # Under a prefix, a name that both sides have may be that of another tensor.
    found = {ours[move.source]: theirs[key] for key, move in plan.moves.items()}
    taken = set(found.values())
    found.update((name, name) for name in names if name in wanted and name not in found and name not in taken)
    return found, plan.findings


def _as_keys(names: Collection[str]) -> dict[str, str]:
    """Exporters part a name with slashes where a state dict has dots, and TensorFlow adds `:0`."""
    keys = {name: re.sub(r":0\Z", "", name).strip("/").replace("/", ".") for name in names}
    uses = Counter(keys.values())
    return {key if uses[key] == 1 else f"{name}/": name for name, key in keys.items()}
