"""Old checkpoints, and old names of pretrained weights."""

from __future__ import annotations

import functools
import os
import pickle
import re
import sys
from typing import Any

# These turn `weights_only` off by themselves, for a download or when torch has refused a file.
_NEVER_FREELY = ("torch.hub", "mmengine.runner.checkpoint")


def load_restricted(torch: Any) -> None:
    """`torch.load` now refuses the training state in checkpoints. Our reader takes it, and runs no code."""
    stock = torch.load

    @functools.wraps(stock)
    def load(f: Any, map_location: Any = None, pickle_module: Any = None, **options: Any) -> Any:
        from mmmigrate.runtime.safe_load import safe_load

        has_chosen = pickle_module or options.get("weights_only") is not None
        if os.environ.get("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD") or (
            has_chosen and sys._getframe(1).f_globals.get("__name__") not in _NEVER_FREELY
        ):
            return stock(f, map_location, pickle_module, **options)
        start = f.tell() if hasattr(f, "tell") else None
        try:
            return stock(f, map_location, **{**options, "weights_only": True})
        except (pickle.UnpicklingError, RuntimeError):  # The second is for torch's first format.
            if start is not None:
                f.seek(start)
        return safe_load(f, map_location)

    torch.load = load


def name_torchvision_models(checkpoint: Any) -> None:
    """`torchvision://resnet50` means the first weights, from a table that torchvision has dropped."""
    stock = checkpoint.get_torchvision_models

    def get_torchvision_models() -> dict[str, str]:
        from torchvision import models

        weights = {name: models.get_model_weights(name) for name in models.list_models(models)}
        first = {
            name: one.IMAGENET1K_V1.url for name, one in weights.items() if hasattr(one, "IMAGENET1K_V1")
        }
        return {**first, **stock()}

    checkpoint.get_torchvision_models = get_torchvision_models


def resume_without_running(package: Any) -> None:
    """A runner that resumes runs the config in the checkpoint, only to learn the number of GPUs."""
    if not hasattr(getattr(package, "Config", None), "fromstring"):
        return
    stock = package.Config.fromstring

    def fromstring(cfg_str: str, file_format: str) -> Any:
        if sys._getframe(1).f_code.co_name != "resume":
            return stock(cfg_str, file_format)
        found = re.search(r"^gpu_ids = (range)?[(\[]([\d,\s]*)", cfg_str, re.MULTILINE)
        numbers = [int(one) for one in re.findall(r"\d+", found[2])] if found else []
        return package.Config(dict(gpu_ids=list(range(*numbers)) if found and found[1] else numbers or None))

    package.Config.fromstring = staticmethod(fromstring)
