"""Follows a checkpoint's keys through the names that later releases gave them."""

from __future__ import annotations

import re
from typing import Collection, NamedTuple

from mmmigrate.knowledge.tensors import NOT_V1_TWO_STAGE, ROI_CLASSIFIER, Rename

START = r"(?<![^.])"
"""Matches at the start of a key or of one of its parts, so that a pattern holds under any prefix."""


class Name(NamedTuple):
    """A name that a key could go by, and the steps that lead to it."""

    text: str
    steps: tuple[str, ...] = ()


def has_key(pattern: str, keys: Collection[str]) -> bool:
    return re.search(f"(?m)(?:^|\\.)(?:{pattern})", "\n".join(keys)) is not None


def is_v1_two_stage(keys: Collection[str]) -> bool:
    return has_key(ROI_CLASSIFIER, keys) and not has_key(NOT_V1_TWO_STAGE, keys)


def applies(rename: Rename, keys: Collection[str]) -> bool:
    return has_key(rename.needs, keys) and not (rename.unless and has_key(rename.unless, keys))


def later_names(names: dict[str, list[Name]], renames: Collection[Rename]) -> None:
    """Extend each key's list of names with those that it had in later releases, oldest first."""
    for rename in renames:
        newest = [chain[-1].text for chain in names.values()]
        if not applies(rename, newest):
            continue
        edits = [(re.compile(START + pattern), new) for pattern, new in rename.edits.items()]
        for chain in names.values():
            text, steps = chain[-1]
            for pattern, new in edits:
                text = pattern.sub(new, text, count=1)
            if text != chain[-1].text:
                chain.append(Name(text, (*steps, rename.reason)))
