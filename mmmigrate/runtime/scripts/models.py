"""Building and training a model that the script itself holds."""

from __future__ import annotations

import contextlib
import copy
import logging
import os
from functools import partial
from typing import Any, Sequence

import torch
from mmdet.apis import init_detector
from mmdet.registry import MODELS
from mmengine.logging import MMLogger
from mmengine.registry import init_default_scope
from mmengine.runner import Runner, find_latest_checkpoint

from mmmigrate.runtime.scripts.detections import draw_detections


def build_model(cfg: Any, train_cfg: Any = None, test_cfg: Any = None) -> Any:
    """For `build_detector`."""
    init_default_scope("mmdet")
    given = dict(train_cfg=train_cfg, test_cfg=test_cfg)
    model = MODELS.build(
        {**copy.deepcopy(cfg), **{key: one for key, one in given.items() if one is not None}}
    )
    model.show_result = partial(draw_detections, model)
    return model


def load_model(config: Any, checkpoint: Any = None, device: Any = "cuda:0", cfg_options: Any = None) -> Any:
    """For `init_detector`. The model has `CLASSES` and `show_result`, wherever the script takes it."""
    model = init_detector(config, checkpoint, device=device, cfg_options=cfg_options)
    model.show_result = partial(draw_detections, model)
    if checkpoint is not None:
        model.CLASSES = model.dataset_meta["classes"]
    return model


def root_logger(log_file: str | None = None, log_level: int | str = logging.INFO) -> Any:
    """For `get_root_logger`. As there, only the first call can give it a file."""
    if MMLogger.check_instance_created("mmdet"):
        return MMLogger.get_instance("mmdet")
    return MMLogger.get_instance("mmdet", log_file=log_file, log_level=log_level)


class OnDevice(torch.nn.Module):
    """For `MMDataParallel`. A model of 3.x moves each batch to its own device."""

    def __init__(self, module: Any, device_ids: Sequence[int] | None = None, **_: Any) -> None:
        super().__init__()
        self.module = (
            module.cuda(device_ids[0] if device_ids else None) if torch.cuda.is_available() else module
        )


def train_model(
    model: Any,
    dataset: Any,
    cfg: Any,
    distributed: bool = False,
    validate: bool = False,
    timestamp: str | None = None,
    meta: Any = None,
) -> None:
    """For `train_detector`: trains this very model, from the weights that it has, on the first dataset."""

    class WithGivenModel(Runner):
        def build_model(self, _: Any) -> Any:
            return model

        def _init_model_weights(self) -> None:
            """That is for the script to do, and it may have loaded a checkpoint since."""

    cfg = copy.deepcopy(cfg)
    if not validate:
        cfg.val_cfg = cfg.val_dataloader = cfg.val_evaluator = None
    if distributed:
        cfg.setdefault("launcher", "pytorch")
    runner = WithGivenModel.from_cfg(cfg)
    first = dataset[0] if isinstance(dataset, (list, tuple)) else dataset
    runner._train_dataloader = dict(cfg.train_dataloader, dataset=first)
    runner.train()
    if runner.rank == 0 and (latest := find_latest_checkpoint(runner.work_dir)):
        _link_as_latest(latest, os.path.join(runner.work_dir, "latest.pth"))


def _link_as_latest(checkpoint: str, link: str) -> None:
    """Scripts go on to load `latest.pth`, which 2.x kept. A file of that name is never replaced."""
    with contextlib.suppress(OSError):
        if os.path.islink(link):
            os.unlink(link)
        os.symlink(os.path.relpath(checkpoint, os.path.dirname(link)), link)
