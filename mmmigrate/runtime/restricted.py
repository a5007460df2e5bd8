"""Has mmdet read its checkpoints with `safe_load`, from whatever source, and names what is wrong with one."""

from __future__ import annotations

import contextlib
import os
import threading
from typing import Any, Iterator

from mmmigrate.findings import MigrateError
from mmmigrate.weights import tensors
from mmmigrate.weights.formats import IF_TRUSTED, UNSAFE, is_safetensors, open_archive

_lock = threading.RLock()


class CheckpointError(MigrateError, RuntimeError):
    """A RuntimeError too, since that is what mmdet's own loaders raise."""


@contextlib.contextmanager
def restricted_loading() -> Iterator[None]:
    """Every loader of mmcv, mmengine and torch.hub ends in `torch.load`, so that is what is replaced."""
    torch = tensors.import_torch()
    with _lock:
        stock, torch.load = torch.load, _load
        try:
            yield
        finally:
            torch.load = stock


def _load(f: Any, map_location: Any = None, *_: Any, **__: Any) -> Any:
    from mmmigrate.runtime.safe_load import UnsafeCheckpoint, safe_load  # It imports torch.

    path = os.fspath(f) if isinstance(f, (str, os.PathLike)) and os.path.isfile(f) else None
    try:
        return tensors.load(path) if path and is_safetensors(path) else safe_load(f, map_location)
    except UnsafeCheckpoint as error:
        raise CheckpointError(UNSAFE.error(str(error), path, IF_TRUSTED)) from None
    except Exception:
        try:
            with open_archive(path) if path else contextlib.nullcontext():
                pass
        except MigrateError as error:
            raise CheckpointError(error.finding) from None
        raise
