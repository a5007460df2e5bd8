"""The hook or the line of own code behind a difference in a run."""

from __future__ import annotations

import math
import os
import re
from typing import Any, NamedTuple, Sequence

_CHANGES = {
    "weights": "the weights",
    "gradients": "the gradients",
    "modes": "which modules are in training mode",
    "trainable": "which parameters are trained",
    "settings": "settings of the model",
    "rates": "the optimizer's settings",
    "pipeline": "the pipeline",
    "loss": "the loss",
}
# What a hook can have changed, if a part differs.
_CAUSES = {
    "batches": ("pipeline",),
    "modes": ("modes", "trainable"),
    "losses": ("weights", "modes", "settings"),
    "gradients": ("loss", "gradients", "trainable"),
    "rates": ("rates", "trainable"),
    "weights": ("weights", "gradients", "rates"),
    "validation": ("weights", "settings"),
    "checkpoints": ("weights",),
}
_NUMBER = re.compile(r"(-?\d+\.\d*(?:e[-+]?\d+)?)")


class Suspect(NamedTuple):
    hook: str
    words: str


def suspect_hook(
    part: str, old: dict[str, Any], effects: Sequence[Any], hooks: Sequence[str]
) -> Suspect | None:
    """The hook that last changed what decides this part. One that does so on one side only comes first."""
    was, now = (
        [tuple(one) for one in side if one[3] in _CAUSES.get(part, ())] for side in (old["effects"], effects)
    )
    for effect in reversed([one for one in was if one not in now]):
        _, hook, stage, what, _ = effect
        is_alike = any(one[:4] == effect[:4] for one in now)
        there = "changes them otherwise" if is_alike else "does not do so"
        there = there if hook in hooks else "is not among the hooks"
        return Suspect(hook, f"In the old project, {hook}.{stage} changes {_CHANGES[what]}. It {there} here.")
    for _, hook, stage, what, _ in reversed([one for one in now if one not in was]):
        return Suspect(hook, f"{hook}.{stage} changes {_CHANGES[what]}, which it did not in the old project.")
    for _, hook, stage, what, _ in reversed(now):
        # An equal change to the weights shows only if it comes on the other side of saving or validating.
        if what != "weights" or (part in ("checkpoints", "validation") and stage.startswith("after")):
            words = f"{hook}.{stage} changes {_CHANGES[what]} on both sides, but may act at another moment."
            return Suspect(hook, words)
    return None


def comparable_lines(printed: Sequence[Any], shared_files: set[str]) -> list[Any]:
    """A file of mmdet counts only if both sides have it among their own: 3.x words its messages otherwise."""
    return [
        line
        for line in printed
        if "mmdet" not in line[0].split(os.sep) or os.path.basename(line[0]) in shared_files
    ]


def says_the_same(old: str, new: str) -> bool:
    was, now = _NUMBER.split(old), _NUMBER.split(new)

    def is_near(one: str, other: str) -> bool:
        last_digit = (
            0 if "e" in one + other else 10.0 ** -max(len(text.partition(".")[2]) for text in (one, other))
        )
        # The last digit may be rounded the other way, unless it is nearly all that there is.
        margin = min(1.01 * last_digit, 0.011 * abs(float(one)))
        return math.isclose(float(one), float(other), rel_tol=1e-3, abs_tol=margin)

    return was[::2] == now[::2] and all(map(is_near, was[1::2], now[1::2]))
