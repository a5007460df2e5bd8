"""mmdet 3.x, on mmengine."""

from __future__ import annotations

import copy
import logging
from typing import Any, Callable, Sequence

import torch
from mmdet.registry import DATASETS, MODELS
from mmengine import Config as Config
from mmengine.dataset import Compose, pseudo_collate
from mmengine.dist import get_dist_info as get_dist_info
from mmengine.hooks import EMAHook
from mmengine.logging import MessageHub, MMLogger
from mmengine.model import BaseTTAModel, PretrainedInit, is_model_wrapper, revert_sync_batchnorm
from mmengine.optim import build_optim_wrapper
from mmengine.registry import init_default_scope
from mmengine.runner import Runner
from mmengine.runner import checkpoint as checkpoints
from mmengine.utils import import_modules_from_strings

RUNNERS = (Runner,)
EMA_HOOK = EMAHook
DATASET_KEY = "{}_dataloader.dataset"
OPTIMIZER_KEY = "optim_wrapper"


def build_model(cfg: Any) -> Any:
    import_modules_from_strings(**cfg.get("custom_imports", {"imports": None}))
    init_default_scope(cfg.get("default_scope", "mmdet"))
    return MODELS.build(cfg.model)


def load_checkpoint(model: Any, name: str) -> None:
    checkpoints.load_checkpoint(model, name, map_location="cpu", logger="current")


def first_weights_initialiser() -> Any:
    return PretrainedInit


def is_wrapper(module: Any) -> bool:
    return is_model_wrapper(module) or isinstance(module, BaseTTAModel)


def logger(given: Any) -> Any:
    return given if isinstance(given, logging.Logger) else MMLogger.get_current_instance()


def batch_size(cfg: Any) -> int:
    return int(cfg.train_dataloader.get("batch_size", 1))


def for_one_process(model: Any) -> Any:

    return revert_sync_batchnorm(model)


def pipeline(steps: Any) -> Any:

    return Compose(copy.deepcopy(steps))


def dataset(settings: Any, split: str) -> Any:

    return DATASETS.build(copy.deepcopy(settings))


def predict(model: Any, pipeline: Any, image: str) -> Any:

    with torch.no_grad():
        return model.test_step(pseudo_collate([pipeline(dict(img_path=image, img_id=0))]))[0]


def without_amp(wrapper: Any) -> dict[str, Any]:
    """A copy of `optim_wrapper` that needs no GPU."""
    skipped = ("type", "loss_scale", "dtype") if wrapper.get("type") == "AmpOptimWrapper" else ()
    return {key: copy.deepcopy(value) for key, value in wrapper.items() if key not in skipped}


def trainer(model: Any, cfg: Any) -> Callable[[Sequence[Any]], dict[str, float]]:
    wrapper = build_optim_wrapper(model, without_amp(cfg.optim_wrapper))
    schedulers = cfg.get("param_scheduler") or [{}]
    first = schedulers[0] if isinstance(schedulers, (list, tuple)) else schedulers
    for group in wrapper.optimizer.param_groups:
        group["lr"] *= first.get("start_factor", first.get("factor", 1))
    for count in ("iter", "epoch"):  # YOLOX's preprocessor and TOOD's head ask the runner for these.
        MessageHub.get_current_instance().update_info(count, 0)

    def step(samples: Sequence[Any]) -> dict[str, float]:
        losses = model.train_step(pseudo_collate(samples), wrapper)
        return {name: value.item() for name, value in losses.items()}

    return step
