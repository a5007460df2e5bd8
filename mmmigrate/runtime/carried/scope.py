"""Lets a config name a carried type as `carried.Name`, wherever 3.x builds one of its kind."""

from __future__ import annotations

from functools import partial
from typing import Any, Callable

import torchvision  # noqa: F401  # mmcv 1.x imported it, and so filled `torch.ops.torchvision`.
from mmengine import registry as roots

from . import data, detector, early, loop, optimizers, package, parallel, placement, registries


class _Scope(roots.Registry):
    def __init__(self, root: Any, find: Callable[[str], Any]) -> None:
        super().__init__(root.name, parent=root, scope=package.NAME)
        self._find = find

    def get(self, key: str) -> Any:
        scope, _, name = key.rpartition(".")
        return self._find(name) if scope in ("", package.NAME) else self.parent.get(key)


def _model(name: str) -> Any:
    if name == "TTAModel":
        return detector.TTAModel
    # While a carried detector is built, mmcv asks here for its layers.
    return registries.LAYERS.get(name) or detector.adapt_detector(
        package.carried("mmdet.models.builder").DETECTORS.require(name)
    )


def _hook(name: str) -> Any:
    # The runner's log lists hooks by the names of their classes.
    return partial(type(name, (loop.Hook,), {}), registries.HOOKS.require(name))


def _constructor(name: str) -> Any:
    found = early.OptimizerBuilder if package.is_early() else registries.OPTIMIZER_BUILDERS.get(name)
    if found is None:  # From 2.24 on, mmdet has a registry of its own for these.
        found = package.carried("mmdet.core.optimizers.builder").OPTIMIZER_BUILDERS.require(name)
    return partial(optimizers.Constructor, found)


def register() -> None:
    _Scope(roots.MODELS, _model)
    _Scope(roots.DATASETS, lambda name: partial(data.Dataset, name))
    _Scope(roots.TRANSFORMS, {"Pipeline": data.Pipeline, "ImageTransform": early.ImageTransform}.get)
    _Scope(roots.METRICS, {"Metric": data.Metric}.get)
    _Scope(roots.HOOKS, _hook)
    _Scope(roots.OPTIMIZERS, registries.OPTIMIZERS.require)
    _Scope(roots.OPTIM_WRAPPER_CONSTRUCTORS, _constructor)
    _Scope(roots.MODEL_WRAPPERS, lambda name: None).register_module(module=parallel.MMDataParallel)
    placement.initialise_before_training()
    if package.is_early():
        divide_whole_in = package.carried("adapters.ops.division").divide_whole_in
        carried, adapters = f"{package.NAME}.", f"{package.NAME}.adapters."
        divide_whole_in(lambda module, _: module.startswith(carried) and not module.startswith(adapters))
