"""mmdet 2.x, on mmcv 1.x. What its first releases lack is imported where it is used."""

from __future__ import annotations

import copy
import logging
from typing import Any, Callable, Sequence

import torch
from mmcv import Config as Config
from mmcv.parallel import DataContainer, collate, is_module_wrapper
from mmcv.runner import BaseRunner, IterBasedRunner, build_optimizer
from mmcv.runner import checkpoint as checkpoints
from mmcv.runner import get_dist_info as get_dist_info
from mmcv.utils import import_modules_from_strings

RUNNERS = (BaseRunner, IterBasedRunner)
"""The classes that define `resume`."""
EMA_HOOK = None
DATASET_KEY = "data.{}"
OPTIMIZER_KEY = "optimizer"


def build_model(cfg: Any) -> Any:
    from mmdet.models import build_detector

    import_modules_from_strings(**cfg.get("custom_imports", {"imports": None}))
    return build_detector(cfg.model, train_cfg=cfg.get("train_cfg"), test_cfg=cfg.get("test_cfg"))


def load_checkpoint(model: Any, name: str) -> None:
    from mmdet.utils import get_root_logger

    checkpoints.load_checkpoint(model, name, map_location="cpu", logger=get_root_logger())


def first_weights_initialiser() -> Any:
    from mmcv.cnn import PretrainedInit

    return PretrainedInit


def is_wrapper(module: Any) -> bool:
    return bool(is_module_wrapper(module))


def logger(given: Any) -> Any:
    """Where to log, given the `logger` argument of a loader."""
    from mmcv.utils.logging import get_logger, logger_initialized

    # mmcv's own logger writes to no file, and making mmdet's here would deny it one.
    if isinstance(given, logging.Logger) and given.name != "mmcv":
        return given
    return get_logger("mmdet" if "mmdet" in logger_initialized else "mmcv")


def batch_size(cfg: Any) -> int:
    return int(cfg.data.get("imgs_per_gpu") or cfg.data.get("samples_per_gpu", 2))


def for_one_process(model: Any) -> Any:
    from mmcv.cnn.utils import revert_sync_batchnorm

    return revert_sync_batchnorm(model)


def pipeline(steps: Any) -> Any:
    from mmdet.datasets.pipelines import Compose

    return Compose(copy.deepcopy(steps))


def dataset(settings: Any, split: str) -> Any:
    from mmdet.datasets import build_dataset

    settings = copy.deepcopy(settings)
    for one in settings if isinstance(settings, list) else [settings]:
        one.pop("samples_per_gpu", None)  # mmdet's tools take it out for the loader.
    return build_dataset(settings, None if split == "train" else dict(test_mode=True))


def predict(model: Any, pipeline: Any, image: str) -> Any:

    batch = _batch(model, [pipeline(dict(img_info=dict(filename=image), img_prefix=None))])
    with torch.no_grad():
        return model(return_loss=False, rescale=True, **batch)[0], batch["img_metas"][0][0]


def trainer(model: Any, cfg: Any) -> Callable[[Sequence[Any]], dict[str, float]]:

    optimizer = build_optimizer(model, cfg.optimizer)
    schedule, clip = cfg.get("lr_config") or {}, (cfg.get("optimizer_config") or {}).get("grad_clip")
    for group in optimizer.param_groups if schedule.get("warmup") else ():
        group["lr"] *= schedule.get("warmup_ratio", 0.1)

    def step(samples: Sequence[Any]) -> dict[str, float]:
        outcome = model.train_step(_batch(model, samples), optimizer)
        optimizer.zero_grad()
        outcome["loss"].backward()
        if clip:
            torch.nn.utils.clip_grad_norm_(model.parameters(), **clip)
        optimizer.step()
        return dict(outcome["log_vars"])

    return step


def _batch(model: Any, samples: Sequence[Any]) -> Any:

    device = next(model.parameters()).device

    # mmcv's scatter does this too, but fails with torch 2.1 and later.
    def unpack(value: Any) -> Any:
        if isinstance(value, DataContainer):
            return value.data[0] if value.cpu_only else unpack(value.data[0])
        if isinstance(value, list):
            return [unpack(item) for item in value]
        return value.to(device) if isinstance(value, torch.Tensor) else value

    return {key: unpack(value) for key, value in collate(samples, len(samples)).items()}
