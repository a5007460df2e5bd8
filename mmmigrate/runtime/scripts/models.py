"""Building and training a model that the script itself holds."""

from __future__ import annotations

import contextlib
import copy
import os
from typing import Any, Mapping, Sequence

import torch
from mmdet.registry import MODELS
from mmengine.registry import init_default_scope
from mmengine.runner import Runner, find_latest_checkpoint


def build_model(cfg: Any, train_cfg: Any = None, test_cfg: Any = None) -> Any:
    """For `build_detector`."""
    init_default_scope("mmdet")
    given = dict(train_cfg=train_cfg, test_cfg=test_cfg)
    return MODELS.build({**copy.deepcopy(cfg), **{key: one for key, one in given.items() if one is not None}})


class OnDevice(torch.nn.Module):
    """For `MMDataParallel`. A model of 3.x moves each batch to its own device."""

    def __init__(self, module: Any, device_ids: Sequence[int] | None = None, **_: Any) -> None:
        super().__init__()
        self.module = (
            module.cuda(device_ids[0] if device_ids else None) if torch.cuda.is_available() else module
        )


def unwrapped(model: Any) -> Any:
    return getattr(model, "module", model)


def class_names(holder: Any) -> Any:
    """For `CLASSES` of a model, a dataset, a dataset's class or a checkpoint."""
    if isinstance(holder, Mapping):
        meta = holder["meta"]
        return meta["dataset_meta"]["classes"] if "dataset_meta" in meta else meta["CLASSES"]
    for one in (holder, unwrapped(holder)):
        for name in ("dataset_meta", "metainfo", "METAINFO"):
            if isinstance(meta := getattr(one, name, None), Mapping) and "classes" in meta:
                return meta["classes"]
    return holder.CLASSES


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
