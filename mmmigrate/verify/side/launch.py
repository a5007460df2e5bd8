"""Starts a training as its user would, and hands the runner over once its weights are loaded."""

from __future__ import annotations

import inspect
import os
import re
import runpy
import sys
from typing import Any, Callable, NamedTuple

import torch

from mmmigrate.verify.recorder.chance import seed_all
from mmmigrate.verify.recorder.mmdet2 import Mmdet2
from mmmigrate.verify.recorder.training import installed_mmdet
from mmmigrate.verify.side.job import Job
from mmmigrate.verify.side.settings import type_name
from mmmigrate.verify.side.weights import nothing


class Stop(BaseException):
    """Ends a training. Own code that catches every `Exception` lets it pass."""


class Started(NamedTuple):
    runner: Any
    model: Any
    optimizer: Any
    loader: Any
    hooks: list[Any]
    """The custom ones. A carried one is the project's own object."""
    load: Callable[[str], None]
    """Loads a checkpoint as `load_from` does."""


def launch(job: Job, adjust: Callable[[Any], None], start: Callable[[Started], None]) -> None:
    """`adjust` edits the config as soon as it is read."""
    seed_all(0)
    (_launch_v2 if issubclass(installed_mmdet(), Mmdet2) else _launch_v3)(job, adjust, start)


def fetch_nothing() -> None:
    """For the addresses that code names by itself, or that a teacher's config does."""
    module = sys.modules.get("mmcv.runner.checkpoint") or sys.modules["mmengine.runner.checkpoint"]
    schemes = [
        "http://",
        "https://",
        "torchvision://",
        "open-mmlab://",
        "openmmlab://",
        "modelzoo://",
        "mmcls://",
    ]

    if hasattr(module, "CheckpointLoader"):
        module.CheckpointLoader.register_scheme(schemes, nothing, force=True)
    else:
        vars(module).update(load_url_dist=nothing)


def can_validate() -> bool:
    """Up to 1.1, mmdet validated only in a run of several processes."""
    alone = getattr(sys.modules.get("mmdet.apis.train"), "_non_dist_train", None)
    return alone is None or "EvalHook" in alone.__code__.co_names


def _custom(hooks: Any, cfg: Any) -> list[Any]:
    names = {type_name(one) for one in cfg.get("custom_hooks") or () if isinstance(one, dict)}
    inner = [vars(hook).get("carried", hook) for hook in hooks]
    return [hook for hook in inner if type(hook).__name__ in names]


def _launch_v3(job: Job, adjust: Callable[[Any], None], start: Callable[[Started], None]) -> None:
    from mmdet.registry import RUNNERS
    from mmengine.runner import Runner

    cfg = installed_mmdet().read_config(job.config)
    adjust(cfg)
    runner = RUNNERS.build(cfg) if "runner_type" in cfg else Runner.from_cfg(cfg)
    load_or_resume = runner.load_or_resume

    def load_and_start() -> None:
        load_or_resume()
        runner.load_or_resume = load_or_resume
        model, optimizer = getattr(runner.model, "module", runner.model), runner.optim_wrapper.optimizer
        hooks = _custom(runner.hooks, cfg)
        start(Started(runner, model, optimizer, runner.train_dataloader, hooks, runner.load_checkpoint))

    runner.load_or_resume = load_and_start
    runner.train()


def _launch_v2(job: Job, adjust: Callable[[Any], None], start: Callable[[Started], None]) -> None:
    import mmcv
    import mmcv.runner

    configs: list[Any] = []
    loaders: list[Any] = []
    base = getattr(mmcv.runner, "BaseRunner", None) or mmcv.runner.Runner
    read, call_hook = mmcv.Config.fromfile, base.call_hook
    make_loader = torch.utils.data.DataLoader.__init__

    def read_and_adjust(path: Any, *arguments: Any, **options: Any) -> Any:
        cfg = read(path, *arguments, **options)
        if os.path.abspath(path) == os.path.abspath(job.config):
            if cfg.get("custom_imports"):  # Early releases leave that to the script.
                mmcv.utils.import_modules_from_strings(**cfg.custom_imports)
            cfg = Mmdet2.with_references_resolved(cfg)
            adjust(cfg)
            configs.append(cfg)
        return cfg

    def note_loader(loader: Any, *arguments: Any, **options: Any) -> None:
        make_loader(loader, *arguments, **options)
        loaders.append(loader)

    def start_first(runner: Any, stage: str) -> None:
        if stage == "before_run":
            model, hooks = getattr(runner.model, "module", runner.model), _custom(runner.hooks, configs[0])
            start(Started(runner, model, runner.optimizer, loaders[0], hooks, runner.load_checkpoint))
        call_hook(runner, stage)

    mmcv.Config.fromfile, base.call_hook = staticmethod(read_and_adjust), start_first
    torch.utils.data.DataLoader.__init__ = note_loader
    try:
        _run_script(job.script, job.config) if job.script else _train_as_stock(job.config)
    finally:
        mmcv.Config.fromfile, base.call_hook = staticmethod(read), call_hook


def _run_script(script: str, config: str) -> None:
    import mmdet.apis

    # The script would draw a seed of its own.
    for module in (mmdet.apis, sys.modules.get("mmdet.apis.train")):
        if hasattr(module, "init_random_seed"):
            module.init_random_seed = lambda seed=None, *_, **__: seed or 0  # type: ignore[union-attr]
    with open(script, "rb") as file:
        flags = re.findall(rb"""['"]--(validate|config)['"]""", file.read())
    sys.argv = [script, *["--config"] * (b"config" in flags), config]
    sys.argv += ["--validate"] * (b"validate" in flags and can_validate())
    sys.path.insert(0, os.path.dirname(script))
    runpy.run_path(script, run_name="__main__")


def _train_as_stock(config: str) -> None:
    """The steps of tools/train.py."""
    import mmcv
    import mmdet.datasets
    from mmdet.apis import train_detector
    from mmdet.models import build_detector

    cfg = mmcv.Config.fromfile(config)
    cfg.update(gpu_ids=[0], gpus=1, device="cpu", seed=0, auto_resume=False)
    for key, value in dict(log_level="INFO", workflow=[("train", 1)]).items():
        cfg[key] = cfg.get(key, value)
    os.makedirs(cfg.work_dir, exist_ok=True)
    model = build_detector(cfg.model, train_cfg=cfg.get("train_cfg"), test_cfg=cfg.get("test_cfg"))
    if hasattr(model, "init_cfg"):  # Up to 2.11 the constructor does it.
        model.init_weights()
    build_dataset = getattr(mmdet.datasets, "build_dataset", None) or mmdet.datasets.get_dataset
    datasets = [build_dataset(cfg.data.train)]
    if len(cfg.workflow) == 2:
        datasets.append(build_dataset(dict(cfg.data.val, pipeline=cfg.data.train.pipeline)))
    model.CLASSES = datasets[0].CLASSES
    if cfg.get("checkpoint_config") is not None:
        cfg.checkpoint_config["meta"] = dict(mmdet_version=mmdet.__version__, CLASSES=model.CLASSES)
    meta = dict(seed=0, exp_name=os.path.basename(config))
    options = dict(validate=bool(cfg.data.get("val")) and can_validate(), timestamp="proof", meta=meta)
    taken = {key: one for key, one in options.items() if key in inspect.signature(train_detector).parameters}
    train_detector(model, datasets if len(datasets) > 1 else datasets[0], cfg, **taken)
