"""The changes that let a config run in minutes, offline and on a CPU. Both sides get the same ones."""

from __future__ import annotations

import os
import sys
from typing import Any, Iterator

from mmmigrate.verify.side.job import Job

WHOLE_ITERATIONS = 12
"""A run that counts iterations is left as it is up to this length."""
SIZE_KEYS = ("img_scale", "scale", "scales")

_SERVICES = ("Wandb", "Tensorboard", "Mlflow", "Pavi", "Neptune", "Dvclive", "ClearML", "Segmind")
_EMA_HOOKS = ("EMAHook", "ExpMomentumEMAHook", "LinearMomentumEMAHook")
_WRITERS = ("val_evaluator", "default_hooks", "evaluation", "checkpoint_config")


def dicts_in(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for item in value if isinstance(value, (list, tuple)) else ():
        yield from dicts_in(item)


def type_name(settings: Any) -> str:
    return str(settings.get("of") or settings.get("type")).rpartition(".")[2]


def is_resize(settings: Any) -> bool:
    is_early_dataset = "img_scale" in settings and "img_norm_cfg" in settings
    return "Resize" in type_name(settings) or type_name(settings) == "MultiScaleFlipAug" or is_early_dataset


def is_v3(cfg: Any) -> bool:
    return "mmengine" in type(cfg).__module__


def data_of(cfg: Any, *splits: str) -> list[Any]:
    if is_v3(cfg):
        return [(cfg.get(f"{split}_dataloader") or {}).get("dataset") for split in splits]
    return [(cfg.get("data") or {}).get(split) for split in splits]


def take_offline(cfg: Any, empty: str | None) -> list[str]:
    """Returns the names of the first weights that are not at hand.

    They are left out, or replaced by the checkpoint `empty`.
    """
    absent = []

    def is_absent(name: Any) -> bool:
        is_gone = isinstance(name, str) and not os.path.isfile(os.path.expanduser(name))
        absent.extend([name] * is_gone)
        return is_gone

    for part in dicts_in(cfg.get("model")):
        for key in ("pretrained", "teacher_ckpt"):
            if is_absent(part.get(key)):
                part[key] = empty
        lacking = [one for one in dicts_in(part.get("init_cfg")) if is_absent(one.get("checkpoint"))]
        for one in lacking:
            one["checkpoint"] = empty
        if lacking and not empty:
            part["init_cfg"] = None
        if part.get("type") in ("SyncBN", "MMSyncBN"):
            part["type"] = "BN"
    first = cfg.get("resume_from") or cfg.get("load_from")
    cfg["load_from"] = None if is_absent(first) else first
    cfg["resume" if is_v3(cfg) else "resume_from"] = False if is_v3(cfg) else None
    return sorted(set(absent))


def describe_run(cfg: Any) -> dict[str, Any]:
    """The settings that the shortened run may not follow."""
    if is_v3(cfg):
        loop, saving = cfg.train_cfg, (cfg.get("default_hooks") or {}).get("checkpoint", dict(interval=1))
        validating = loop.get("val_interval", 1) if cfg.get("val_dataloader") else None
        is_shuffled = (cfg.train_dataloader.get("sampler") or {}).get("shuffle", True)
        is_mixed = "Amp" in str(cfg.optim_wrapper.get("type"))
    else:
        loop, saving = cfg.get("runner") or dict(max_epochs=cfg.total_epochs), cfg.get("checkpoint_config")
        validating = (cfg.get("evaluation") or {}).get("interval", 1) if data_of(cfg, "val")[0] else None
        is_shuffled = (cfg.data.get("train_dataloader") or {}).get("shuffle", True)
        hook = cfg.get("optimizer_config") or {}
        is_mixed = (
            cfg.get("fp16") is not None or "Fp16" in str(hook.get("type")) or bool(hook.get("use_fp16"))
        )
    return dict(
        max_epochs=loop.get("max_epochs"),
        max_iters=loop.get("max_iters"),
        saving=saving and saving.get("interval", -1),
        validating=validating,
        is_mixed=is_mixed,
        is_shuffled=is_shuffled,
    )


def shrink(cfg: Any, factor: float) -> None:
    def smaller(size: Any) -> Any:
        if isinstance(size, (list, tuple)):
            return type(size)(map(smaller, size))
        return max(round(size * factor), 1) if isinstance(size, int) else size

    for step in dicts_in(data_of(cfg, "train", "val", "test")):
        for key in SIZE_KEYS:
            if key in step and is_resize(step):
                step[key] = smaller(step[key])
    # A second stage costs the same for each region, however small the image is.
    for part in dicts_in([cfg.get("model"), cfg.get("train_cfg")]):
        for sampler in (one["sampler"] for one in dicts_in(part.get("rcnn")) if one.get("sampler")):
            sampler.update({key: smaller(sampler[key]) for key in sampler.keys() & {"num"}})


def shorten(cfg: Any, job: Job, plan: dict[str, Any], resume: str | None) -> None:
    from mmmigrate.verify.recorder.mmdet3 import writing_into  # It imports torch.

    cfg["work_dir"] = os.path.join(job.scratch, "work")
    shrink(cfg, plan.get("shrink", job.shrink))
    for key in _WRITERS:
        if cfg.get(key):
            cfg[key] = writing_into(job.scratch, cfg[key])
    for hook in cfg.get("custom_hooks") or ():
        # The averaging hooks of 2.x resume by themselves, and only if they are told to.
        if "resume_from" in hook or (not is_v3(cfg) and hook["type"] in _EMA_HOOKS):
            hook["resume_from"] = resume
    (_shorten_v3 if is_v3(cfg) else _shorten_v2)(cfg, plan, resume)


def _shorten_v2(cfg: Any, plan: dict[str, Any], resume: str | None) -> None:
    cfg["resume_from"] = resume
    # A fork may choose its hooks by this setting, and with our mends it has no other effect on a CPU.
    if not (
        "mmmigrate_env" in sys.modules and hasattr(sys.modules.get("mmcv.runner.fp16_utils"), "autocast")
    ):
        cfg["fp16"] = None
    hook = cfg.get("optimizer_config") or {}
    if "Fp16OptimizerHook" in str(hook.get("type")):
        hook["type"] = hook["type"].replace("Fp16", "")
        for key in ("loss_scale", "distributed"):
            hook.pop(key, None)
    if hook.get("use_fp16"):
        hook["use_fp16"] = False
    if cfg.get("log_config"):
        hooks = cfg.log_config["hooks"]
        hooks[:] = [one for one in hooks if not any(name in one["type"] for name in _SERVICES)]
    if plan["saving"]:
        cfg["checkpoint_config"] = dict(cfg.get("checkpoint_config") or {}, interval=plan["saving"])
    if plan["validating"]:
        cfg["evaluation"] = dict(cfg.get("evaluation") or {}, interval=plan["validating"])


def _shorten_v3(cfg: Any, plan: dict[str, Any], resume: str | None) -> None:
    cfg.update(launcher="none", randomness=dict(seed=0))
    if not plan["can_validate"]:
        cfg.update(val_dataloader=None, val_evaluator=None, val_cfg=None)
    if resume:
        cfg.update(resume=True, load_from=resume)
    if "Amp" in str(cfg.optim_wrapper.get("type")):
        cfg.optim_wrapper["type"] = cfg.optim_wrapper["type"].replace("Amp", "")
        for key in ("loss_scale", "dtype"):
            cfg.optim_wrapper.pop(key, None)
    (cfg.get("val_cfg") or {}).pop("fp16", None)
    if cfg.get("visualizer"):
        cfg.visualizer["vis_backends"] = [dict(type="LocalVisBackend")]
    if plan["saving"]:
        stock = dict(type="CheckpointHook", by_epoch=bool(plan["epochs"]))
        hooks = cfg.get("default_hooks") or {}
        cfg["default_hooks"] = dict(
            hooks, checkpoint=dict(hooks.get("checkpoint") or stock, interval=plan["saving"])
        )
    if plan["validating"]:
        cfg.train_cfg["val_interval"] = plan["validating"]


def plan_run(run: dict[str, Any], job: Job) -> dict[str, Any]:
    """How many batches each epoch gets, and any intervals that replace the config's.

    Every epoch is entered, so that hooks act where they would, but most get no batch.
    """
    length, saving = run["max_epochs"] or run["max_iters"], run["saving"] or 0
    is_saved_early = 0 < saving < length
    if run["max_epochs"]:
        epochs = {
            str(epoch): 1 for epoch in (1, 1 if job.is_large else length // 2, length - 1) if epoch < length
        }
        epochs["0"] = job.first_steps or 2
        return dict(epochs=epochs, steps=None, saving=None if is_saved_early else 1, validating=None)
    steps = max(job.first_steps, WHOLE_ITERATIONS)
    if length <= steps:
        return dict(epochs=None, steps=length, saving=None if is_saved_early else 1, validating=None)
    steps = max(job.first_steps, 6)
    return dict(epochs=None, steps=steps, saving=steps // 2, validating=run["validating"] and steps // 2)
