"""`auto_fp16` and `force_fp32`, driven by the autocast that 3.x's AmpOptimWrapper turns on."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Callable, Collection, Mapping

import torch

_device, _half = "cuda", torch.float16


def follow_autocast(model: Any, device: str) -> None:
    """Switch the model's decorated methods on inside autocast, and off outside it."""
    global _device, _half
    # What a product gives is the one test that reads the same in every release of torch.
    probe = torch.ones(1, 1, device=device)
    dtype = (probe @ probe).dtype
    is_on = dtype != probe.dtype
    if is_on:
        _device, _half = device, dtype
    if is_on != model.__dict__.get("_is_mixed", False):
        model._is_mixed = is_on
        for module in model.modules():
            if hasattr(module, "fp16_enabled"):
                module.fp16_enabled = is_on


def cast_tensor_type(inputs: Any, src_type: Any, dst_type: Any) -> Any:
    if isinstance(inputs, torch.Tensor):
        return inputs.to(dst_type) if inputs.dtype == src_type else inputs
    if isinstance(inputs, Mapping):
        kind: Any = type(inputs)
        return kind({key: cast_tensor_type(item, src_type, dst_type) for key, item in inputs.items()})
    if type(inputs) in (list, tuple):
        return type(inputs)(cast_tensor_type(item, src_type, dst_type) for item in inputs)
    return inputs


def _in_precision(is_half: bool, names: Collection[str] | None, casts_back: bool) -> Callable[..., Any]:
    def decorate(method: Callable[..., Any]) -> Callable[..., Any]:
        positional = inspect.getfullargspec(method).args
        chosen = positional if names is None else names

        @functools.wraps(method)
        def run(*args: Any, **kwargs: Any) -> Any:
            if not getattr(args[0], "fp16_enabled", False):
                return method(*args, **kwargs)
            old, new = (torch.float32, _half) if is_half else (_half, torch.float32)

            def cast(name: str, value: Any) -> Any:
                return cast_tensor_type(value, old, new) if name in chosen else value

            args = (*map(cast, positional, args), *args[len(positional) :])
            with torch.autocast(_device, dtype=_half, enabled=is_half):
                result = method(*args, **{name: cast(name, value) for name, value in kwargs.items()})
            return cast_tensor_type(result, new, old) if casts_back else result

        return run

    return decorate


def auto_fp16(apply_to: Collection[str] | None = None, out_fp32: bool = False, **_: Any) -> Any:
    return _in_precision(True, apply_to, out_fp32)


def force_fp32(apply_to: Collection[str] | None = None, out_fp16: bool = False) -> Any:
    return _in_precision(False, apply_to, out_fp16)
