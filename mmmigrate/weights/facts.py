"""What the rules need to know of a checkpoint that a config names."""

from __future__ import annotations

import os
import re

from mmmigrate.findings import MigrateError
from mmmigrate.inspect.checkpoints import CheckpointFacts
from mmmigrate.knowledge.releases import Target


def checkpoint_facts(name: str, target: Target) -> CheckpointFacts | None:
    """None if the file is not at hand. mmdet looks for it from the working directory."""
    path = name if "\0" in name else os.path.expanduser(name)
    if not os.path.isfile(path):
        return None
    # Most configs name no local file, and need not pay for these imports.
    from mmmigrate.weights.match import match, upgraded
    from mmmigrate.weights.read import read_state_info

    try:
        info = read_state_info(path)
    except MigrateError:
        return None
    return CheckpointFacts(
        is_detector=any(re.search(r"(^|\.)backbone\.", key) for key in info.shapes),
        has_epoch="epoch" in info.meta,
        is_from_1x=str(info.meta.get("mmdet_version")).startswith(("0.", "1.")),
        needs_mapping=bool(match(info, upgraded(info, target)).mapped),
    )
