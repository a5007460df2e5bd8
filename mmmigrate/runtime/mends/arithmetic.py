"""What torch computes otherwise than every release that 0.6 and 1.x could run on."""

from __future__ import annotations

from typing import Any

from mmmigrate.runtime.mends.imports import is_old_code
from mmmigrate.runtime.ops.division import divide_whole_in


def divide_integers_whole(_: Any) -> None:
    """Before torch 1.5, `/` on integer tensors dropped the remainder."""
    divide_whole_in(is_old_code)
