"""What each module of a model returns, by which the first to differ is found."""

from __future__ import annotations

import contextlib
import functools
from typing import Any, Callable, Iterator

import torch

_MOST_CALLS = 8


def _tensors(value: Any) -> list[Any]:
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in _tensors(item)]
    return [value] if torch.is_tensor(value) and value.is_floating_point() else []


@contextlib.contextmanager
def traced(model: Any) -> Iterator[dict[str, list[list[float]]]]:
    """For each module, in the order in which they finish: the size and the L1 norm of each call's output."""
    calls: dict[str, list[list[float]]] = {}

    def note(name: str, module: Any, inputs: Any, output: Any) -> None:
        tensors = _tensors(output)
        if tensors and len(calls.setdefault(name, [])) < _MOST_CALLS:
            norm = sum(tensor.detach().abs().sum().item() for tensor in tensors)
            calls[name].append([sum(tensor.numel() for tensor in tensors), norm])

    named = [(name, module) for name, module in model.named_modules() if name]
    handles = [module.register_forward_hook(functools.partial(note, name)) for name, module in named]
    try:
        yield calls
    finally:
        for handle in handles:
            handle.remove()


@contextlib.contextmanager
def at_the_backbone(model: Any, see: Callable[[Any], None]) -> Iterator[None]:
    """`see` gets each batch of images on its way in, and may change it."""

    def look(module: Any, inputs: Any) -> None:
        if inputs and torch.is_tensor(inputs[0]):
            see(inputs[0])

    handle = getattr(model, "backbone", torch.nn.Module()).register_forward_pre_hook(look)
    try:
        yield
    finally:
        handle.remove()
