"""What tools/train.py of 2.x does besides its training steps, cut short."""

from __future__ import annotations

import logging
import os
from typing import Any

from mmcv.runner import build_runner
from mmdet.core import EvalHook, build_optimizer, encode_mask_results
from mmdet.datasets import build_dataloader
from mmdet.utils import compat_cfg

from mmmigrate.runtime.adapters import v2


def evaluate_and_save(model: Any, cfg: Any, datasets: dict[str, Any], folder: str) -> tuple[bool, str | None]:
    """Starts the hooks, saves a checkpoint and evaluates one image. Returns if it could, and the file."""
    cfg.data.setdefault("test", {})
    cfg = compat_cfg(cfg)
    one_process = dict(workers_per_gpu=0, persistent_workers=False, dist=False)
    options = {"samples_per_gpu": 2, **cfg.data.train_dataloader, **one_process}
    options.pop("prefetch_factor", None)
    next(iter(build_dataloader(datasets["train"], runner_type=cfg.runner.type, **options)))

    optimizer, logger = build_optimizer(model, cfg.optimizer), logging.Logger("quiet", logging.ERROR)
    runner = build_runner(
        cfg.runner, dict(model=model, optimizer=optimizer, work_dir=folder, logger=logger, meta={})
    )
    hook = EvalHook(
        build_dataloader(datasets["val"], 1, shuffle=False, **one_process), **cfg.get("evaluation", {})
    )
    results = _first_image_only(v2.predict(model, lambda _: datasets["val"][0], "")[0], len(datasets["val"]))
    runner.register_checkpoint_hook(cfg.get("checkpoint_config"))
    runner.register_custom_hooks(cfg.get("custom_hooks"))
    runner.call_hook("before_run")
    if results:
        hook.evaluate(runner, results)
    runner.save_checkpoint(folder, "saved.pth", create_symlink=False)
    return bool(results), os.path.join(folder, "saved.pth")


def _first_image_only(result: Any, count: int) -> list[Any]:
    """A dataset evaluates only all its images at once, so the others get no detections."""
    if isinstance(result, dict):  # A panoptic result has no empty form.
        return []
    if isinstance(result, tuple):
        boxes, masks = result
        return [(boxes, encode_mask_results(masks))] + [([one[:0] for one in boxes], [[]] * len(boxes))] * (
            count - 1
        )
    return [result] + [[one[:0] for one in result] if isinstance(result, list) else result[:0]] * (count - 1)
