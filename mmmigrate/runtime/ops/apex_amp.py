"""NVIDIA's `apex.amp`, which needed a compiler and is gone from apex. The model trains in full precision."""

from __future__ import annotations

import contextlib
import sys
from typing import Any, ContextManager, Iterator


def initialize(models: Any, optimizers: Any = None, *args: Any, **kwargs: Any) -> Any:
    sys.stderr.write("mmmigrate: apex is not installed, so this trains in full precision\n")
    return models if optimizers is None else (models, optimizers)


def scale_loss(loss: Any, *args: Any, **kwargs: Any) -> ContextManager[Any]:
    return contextlib.nullcontext(loss)


def master_params(optimizer: Any) -> Iterator[Any]:
    return (weight for group in optimizer.param_groups for weight in group["params"])


def state_dict() -> dict[str, Any]:
    return {}


def load_state_dict(state: Any) -> None:
    """It holds only the scales of the loss, and the loss is not scaled."""
