"""What makes a function of tensors behave like a compiled kernel."""

from __future__ import annotations

import contextlib
import functools
from typing import Any, Callable, Iterator, TypeVar, cast

import torch

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Autocast does not reach into a compiled kernel, and neither does the demand for determinism."""

    @functools.wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        with contextlib.ExitStack() as stack:
            if torch.is_autocast_enabled():
                stack.enter_context(torch.autocast("cuda", enabled=False))
            if args[0].device.type == "cpu":
                stack.enter_context(torch.autocast("cpu", enabled=False))
            if torch.are_deterministic_algorithms_enabled():
                stack.enter_context(_any_algorithm())
            return function(*args, **kwargs)

    return cast(Function, run)


@contextlib.contextmanager
def _any_algorithm() -> Iterator[None]:
    warn_only = torch.is_deterministic_algorithms_warn_only_enabled()
    torch.use_deterministic_algorithms(False)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(True, warn_only=warn_only)


def precise(*tensors: Any) -> list[Any]:
    """In the type of the first, and at least float32: torchvision lacks kernels for the shorter types."""
    dtype = torch.promote_types(tensors[0].dtype, torch.float32)
    return [tensor.to(dtype) for tensor in tensors]


def gradients(function: Callable[..., Any], upstream: Any, *inputs: Any) -> list[Any]:
    """The gradient of each input. The forward pass is repeated, since a kernel keeps no graph."""
    with torch.enable_grad():
        leaves = [tensor.detach().requires_grad_() for tensor in precise(*inputs)]
        output = function(*leaves)
        if not output.requires_grad or not output.numel():
            return [torch.zeros_like(leaf) for leaf in leaves]
        return list(torch.autograd.grad(output, leaves, upstream.to(output.dtype)))


def fill(buffers: tuple[Any, ...], values: Any) -> None:
    """Kernels write their results into tensors that the caller made."""
    for buffer, value in zip(buffers, values):
        buffer.copy_(value)
