"""Before torch 1.5, `/` on integer tensors dropped the remainder."""

from __future__ import annotations

import sys
from typing import Any, Callable

import torch


def divide_whole_in(is_old: Callable[[str, str], bool]) -> None:
    """`is_old` is given the caller's module and its file. Today's libraries must not see the change."""
    stock = torch.Tensor.__truediv__

    def is_whole(value: Any) -> bool:
        if torch.is_tensor(value):
            return not (value.is_floating_point() or value.is_complex())
        return isinstance(value, int)

    def divide(tensor: Any, other: Any) -> Any:
        if is_whole(tensor) and is_whole(other):
            caller = sys._getframe(1)
            if is_old(caller.f_globals.get("__name__", ""), caller.f_code.co_filename):
                return torch.div(tensor, other, rounding_mode="trunc")
        return stock(tensor, other)

    torch.Tensor.__truediv__ = divide
