"""The names of mmcv 1.x that neither mmcv 2 nor mmengine has with the same meaning."""

from __future__ import annotations

import logging
from typing import Any, Callable

import mmengine
from mmengine import MMLogger

from .base_module import BaseModule, ModuleDict, ModuleList, Sequential
from .batches import DataContainer
from .hooks import OldHook as Hook
from .hooks import Parallel as MMDataParallel
from .hooks import is_module_wrapper
from .optimizers import DefaultOptimizerConstructor
from .precision import auto_fp16, cast_tensor_type, force_fp32
from .registries import (
    HOOKS,
    LAYERS,
    MODELS,
    OPTIMIZER_BUILDERS,
    OPTIMIZERS,
    UNUSED,
    Registry,
    build_from_cfg,
    build_model_from_cfg,
)

__all__ = [
    "HOOKS",
    "LAYERS",
    "MODELS",
    "OPTIMIZERS",
    "OPTIMIZER_BUILDERS",
    "UNUSED",
    "BaseModule",
    "DataContainer",
    "DefaultOptimizerConstructor",
    "Hook",
    "MMDataParallel",
    "ModuleDict",
    "ModuleList",
    "Registry",
    "Sequential",
    "auto_fp16",
    "build_from_cfg",
    "build_model_from_cfg",
    "cast_tensor_type",
    "force_fp32",
    "get_logger",
    "is_module_wrapper",
    "jit",
    "print_log",
]


def get_logger(*args: Any, **kwargs: Any) -> Any:
    """The runner's logger, whichever is asked for, so that all messages reach its file."""
    return MMLogger.get_current_instance()


def print_log(msg: Any, logger: Any = None, level: int = logging.INFO) -> None:
    is_named = isinstance(logger, str) and logger != "silent"
    mmengine.print_log(msg, "current" if is_named else logger, level)


def jit(func: Callable[..., Any] | None = None, **options: Any) -> Any:
    """It did something only on Parrots."""
    return func or (lambda function: function)


def __getattr__(name: str) -> Any:
    """What is gone can still be imported and subclassed, since most files never use it. Calling it fails."""
    if name.startswith("__"):
        raise AttributeError(name)

    def refuse(*args: Any, **kwargs: Any) -> None:
        raise NotImplementedError(f"mmcv 1.x's {name} has no counterpart in MMDetection 3.x")

    return globals().setdefault(name, type(name, (), {"__init__": refuse}))
