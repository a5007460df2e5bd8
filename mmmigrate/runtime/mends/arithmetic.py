"""What torch computes otherwise than every release that 0.6 and 1.x could run on."""

from __future__ import annotations

import sys
from typing import Any

from mmmigrate.runtime.mends.imports import is_old_code


def divide_integers_whole(torch: Any) -> None:
    """Before torch 1.5, `/` on integer tensors dropped the remainder. Today's libraries must not see that."""
    stock = torch.Tensor.__truediv__

    def is_whole(value: Any) -> bool:
        if torch.is_tensor(value):
            return not (value.is_floating_point() or value.is_complex())
        return isinstance(value, int)

    def divide(tensor: Any, other: Any) -> Any:
        if is_whole(tensor) and is_whole(other):
            caller = sys._getframe(1)
            if is_old_code(caller.f_globals.get("__name__", ""), caller.f_code.co_filename):
                return torch.div(tensor, other, rounding_mode="trunc")
        return stock(tensor, other)

    torch.Tensor.__truediv__ = divide
