"""The limits on evaluating a config, and the ways in which an evaluation stops short."""

from __future__ import annotations

from typing import Any

from mmmigrate.source.tree import Opaque

MAX_STEPS = 1_000_000
MAX_NESTING = 40
MAX_INTEGER_BITS = 4096
_CHARACTERS_PER_STEP = 16


class Unknown(Exception):
    """Only running the config would give this value."""


class CannotFollow(Exception):
    """Only running the config would tell what this whole statement does."""


class Exhausted(Exception):
    """A limit is passed. The argument says which."""


class Budget:
    """Counts operations and the items that they make or visit."""

    def __init__(self) -> None:
        self.left = MAX_STEPS

    def spend(self, effects: int) -> None:
        self.left -= max(effects, 0)
        if self.left < 0:
            raise Exhausted(f"evaluating it takes more than {MAX_STEPS:,} steps")

    def spend_on_text(self, characters: int) -> None:
        self.spend(characters // _CHARACTERS_PER_STEP)

    def visit(self, value: Any, known: bool = False, depth: int = 0) -> None:
        """Pay for walking `value` in full. A list that holds another twice is small only in memory."""
        if isinstance(value, (dict, list, tuple, set)):
            if depth >= MAX_NESTING:
                raise Exhausted(f"a value is nested more than {MAX_NESTING} levels deep")
            self.spend(len(value))
            for item in value.values() if isinstance(value, dict) else value:
                self.visit(item, known, depth + 1)
        elif isinstance(value, (str, bytes)):
            self.spend_on_text(len(value))
        elif known and isinstance(value, range):
            self.spend(len(value[: MAX_STEPS + 1]))
        elif known and isinstance(value, Opaque):
            raise Unknown


def check_integer_bits(bits: float) -> None:
    if bits > MAX_INTEGER_BITS:
        raise Exhausted(f"a number has more than {MAX_INTEGER_BITS} bits")
