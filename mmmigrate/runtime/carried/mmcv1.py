"""The names of mmcv 1.x that neither mmcv 2 nor mmengine has with the same meaning."""

from __future__ import annotations

import logging
import time
from typing import Any, Callable

import mmengine
from mmengine import MMLogger
from mmengine.model import is_model_wrapper as is_module_wrapper
from mmengine.runner import checkpoint as checkpoints

from .base_module import BaseModule, ModuleDict, ModuleList, Sequential
from .batches import DataContainer
from .hooks import OldHook as Hook
from .logs import LogBuffer
from .optimizers import DefaultOptimizerConstructor
from .parallel import MMDataParallel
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
    "LogBuffer",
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
    "obj_from_dict",
    "print_log",
    "save_checkpoint",
]


def get_logger(*args: Any, **kwargs: Any) -> Any:
    """The runner's logger, whichever is asked for, so that all messages reach its file."""
    return MMLogger.get_current_instance()


def print_log(msg: Any, logger: Any = None, level: int = logging.INFO) -> None:
    is_named = isinstance(logger, str) and logger != "silent"
    mmengine.print_log(msg, "current" if is_named else logger, level)


def save_checkpoint(model: Any, filename: str, optimizer: Any = None, meta: Any = None) -> None:
    model = model.module if is_module_wrapper(model) else model
    classes = getattr(model, "CLASSES", None)
    meta = {**(meta or {}), "time": time.asctime(), **({} if classes is None else dict(CLASSES=classes))}
    checkpoint = dict(meta=meta, state_dict=checkpoints.weights_to_cpu(model.state_dict()))
    if optimizer is not None:
        checkpoint["optimizer"] = optimizer.state_dict()
    checkpoints.save_checkpoint(checkpoint, filename)


def obj_from_dict(info: Any, parent: Any, default_args: Any = None) -> Any:
    """Builds the class that `parent` has under the name of the `type`."""
    arguments = {**(default_args or {}), **info}
    kind = arguments.pop("type")
    return (getattr(parent, kind) if isinstance(kind, str) else kind)(**arguments)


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
