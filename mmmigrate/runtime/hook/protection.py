"""Reads the files that `weights_only=True` refuses, without turning that protection off."""

from __future__ import annotations

import os
import pickle
from typing import Any

import torch

from mmmigrate.findings import MigrateError
from mmmigrate.runtime.adapters import adapter
from mmmigrate.runtime.hook.loading import CheckpointError
from mmmigrate.weights import tensors
from mmmigrate.weights.plain import plain_checkpoint


def load_protected(stock: Any, file: Any, map_location: Any = None, weights_only: bool | None = None) -> Any:
    """Stands in for the fork's loader, which unpickles a file freely as soon as torch has refused it."""
    if weights_only is not None or not tensors.loads_weights_only():
        return stock(file, map_location, weights_only)
    try:
        with torch.serialization.safe_globals(adapter().checkpoints.get_torch_safe_globals()):
            return stock(file, map_location, weights_only=True)
    except pickle.UnpicklingError:
        if not isinstance(file, (str, os.PathLike)):
            raise
        return load_plain(os.fspath(file))


def load_plain(path: str) -> Any:
    try:
        return plain_checkpoint(tensors.load(path), path)[0]
    except MigrateError as error:
        raise CheckpointError(error.finding) from None
