"""The wrapper that 2.x put around the model even for one device."""

from __future__ import annotations

from typing import Any

import torch

from .batches import DataContainer


def device_of(model: Any) -> Any:
    return next((tensor.device for tensor in model.parameters()), torch.device("cpu"))


def scatter(value: Any, model: Any) -> Any:
    """What a loader's containers hold, on the model's device."""
    if isinstance(value, DataContainer):
        return value.data[0] if value.cpu_only else scatter(value.data[0], model)
    if type(value) in (list, tuple):
        return type(value)(scatter(item, model) for item in value)
    if isinstance(value, dict):
        return {key: scatter(item, model) for key, item in value.items()}
    return value.to(device_of(model)) if isinstance(value, torch.Tensor) else value


class MMDataParallel(torch.nn.Module):
    def __init__(self, module: Any, device_ids: Any = None, output_device: Any = None, dim: int = 0) -> None:
        super().__init__()
        device = device_of(module)
        self.module, self.dim, self.training = module, dim, module.training
        self.device_ids = [device.index] if device.type == "cuda" else []
        if self.device_ids:
            self.output_device, self.src_device_obj = device.index, device

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.module(*scatter(args, self), **scatter(kwargs, self))

    def train_step(self, *args: Any, **kwargs: Any) -> Any:
        return self.module.train_step(*args, **kwargs)

    def val_step(self, *args: Any, **kwargs: Any) -> Any:
        return self.module.val_step(*args, **kwargs)
