"""A 2.x optimizer constructor, which makes the optimizer that 3.x then wraps."""

from __future__ import annotations

from typing import Any

from mmengine.optim import DefaultOptimWrapperConstructor
from mmengine.registry import OPTIM_WRAPPERS

from .registries import OPTIMIZERS


class DefaultOptimizerConstructor(DefaultOptimWrapperConstructor):
    def __init__(self, optimizer_cfg: Any, paramwise_cfg: Any = None) -> None:
        super().__init__(dict(optimizer=optimizer_cfg), paramwise_cfg)

    def __call__(self, model: Any) -> Any:
        model = getattr(model, "module", model)
        groups: list[Any] = []
        if self.paramwise_cfg:
            self.add_params(groups, model)
        return OPTIMIZERS.build(dict(self.optimizer_cfg, params=groups or model.parameters()))


class Constructor:
    def __init__(self, old: Any, /, optim_wrapper_cfg: Any, paramwise_cfg: Any = None) -> None:
        self._wrapper = dict(optim_wrapper_cfg)
        self._old = old(optimizer_cfg=self._wrapper.pop("optimizer"), paramwise_cfg=paramwise_cfg)

    def __call__(self, model: Any) -> Any:
        return OPTIM_WRAPPERS.build({"type": "OptimWrapper", **self._wrapper, "optimizer": self._old(model)})
