"""What tools/train.py of 3.x does besides its training steps, cut short."""

from __future__ import annotations

import inspect
import itertools
import os
from typing import Any, Iterator

import torch
from mmengine.runner import Runner, find_latest_checkpoint

from mmmigrate.inspect.datasets import leaves
from mmmigrate.inspect.own_types import is_carried
from mmmigrate.runtime.adapters import v3

# With these, a Runner would load weights, start other processes or build what is not used.
_LEFT_OUT = (
    "model",
    "work_dir",
    "cfg",
    "load_from",
    "resume",
    "launcher",
    "env_cfg",
    "experiment_name",
    "log_level",
)
_LARGEST_BATCH, _MOST_IMAGES = 2, 32


class _FirstBatch:
    """A dataloader that ends early."""

    def __init__(self, loader: Any) -> None:
        self.loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def __len__(self) -> int:
        return len(self.loader)

    def __iter__(self) -> Iterator[Any]:
        return itertools.islice(self.loader, 1)


def evaluate_and_save(model: Any, cfg: Any, datasets: dict[str, Any], folder: str) -> tuple[bool, str | None]:
    """Runs the loop and its hooks for one batch. Returns if it evaluated, and the file."""
    _shorten(cfg, folder)
    runner = _runner(model, cfg, datasets, folder)

    def last_step(batch: Any, optim_wrapper: Any) -> Any:
        runner.train_loop.stop_training = True
        if optim_wrapper is not runner.optim_wrapper:  # Carried hooks are given the loss and its gradients.
            return type(model).train_step(model, batch, optim_wrapper)
        with torch.no_grad():
            return model.parse_losses(model(**model.data_preprocessor(batch, True), mode="loss"))[1]

    model.train_step, model.init_weights = last_step, lambda: None
    try:
        runner.train()
    finally:
        del model.train_step, model.init_weights
    return runner.val_loop is not None, find_latest_checkpoint(folder)


def _runner(model: Any, cfg: Any, datasets: dict[str, Any], folder: str) -> Any:
    # A carried dataset evaluates only all its images at once.
    is_whole = is_carried(cfg.val_dataloader.dataset)
    unused = ("test_", "val_") if is_whole and len(datasets["val"]) > _MOST_IMAGES else ("test_",)
    is_several = isinstance(cfg.val_evaluator, dict) and "dataset_prefixes" in cfg.val_evaluator
    for leaf in leaves(cfg.val_dataloader.dataset) if is_several else ():
        leaf["indices"] = 1  # Each metric needs a result.
    names = [name for name in inspect.signature(Runner).parameters if name not in _LEFT_OUT]
    settings = {name: cfg[name] for name in names if name in cfg and not name.startswith(unused)}
    settings["train_dataloader"] = dict(cfg.train_dataloader, dataset=datasets["train"])
    runner = Runner(
        model, folder, cfg=cfg, log_level="ERROR", experiment_name=os.path.basename(folder), **settings
    )
    runner.train_loop.dataloader = _FirstBatch(runner.train_dataloader)
    if not (is_whole or is_several):
        runner.val_loop.dataloader = _FirstBatch(runner.val_dataloader)
    return runner


def _shorten(cfg: Any, folder: str) -> None:
    cfg.optim_wrapper = v3.without_amp(cfg.optim_wrapper)
    cfg.train_cfg.update(val_begin=1, val_interval=1, dynamic_intervals=None)
    cfg.train_dataloader.batch_size = min(v3.batch_size(cfg), _LARGEST_BATCH)
    for loader in (cfg.train_dataloader, cfg.val_dataloader):
        loader.update(num_workers=0, persistent_workers=False)
        for key in ("prefetch_factor", "timeout", "multiprocessing_context"):
            loader.pop(key, None)
    saving = (cfg.get("default_hooks") or {}).get("checkpoint")
    if saving:
        saving.update(interval=1, save_begin=0)
    if cfg.get("visualizer"):
        # The other back ends would open a run on their servers.
        cfg.visualizer.update(name=os.path.basename(folder), vis_backends=[dict(type="LocalVisBackend")])
