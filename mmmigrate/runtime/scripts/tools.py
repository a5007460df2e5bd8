"""The installed mmdet's `tools/train.py` and `tools/test.py`, which here take the flags of 2.x too."""

from __future__ import annotations

import argparse
import importlib.util
import os
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Sequence

import mmdet
import mmengine
import torch
from mmdet.registry import HOOKS
from mmengine.hooks import Hook
from mmengine.runner import find_latest_checkpoint

from mmmigrate.inspect.own_types import is_carried
from mmmigrate.knowledge.settings import V2_ONLY_SETTINGS
from mmmigrate.runtime.carried.results import encoded
from mmmigrate.runtime.scripts.detections import old_result, unwrapped
from mmmigrate.runtime.subclassing import registered


class _Tool(argparse.ArgumentParser):
    def __init__(self, name: str, *options: str) -> None:
        ending = f"It also takes every flag of {_stock_path(name)}."
        super().__init__(epilog=ending, allow_abbrev=False)
        self._name = name
        self.add_argument("config")
        self.add_argument("--work-dir", "--work_dir")
        self.add_argument("--cfg-options", *options, nargs="+", action=mmengine.DictAction, default={})
        self.add_argument("--gpu-ids", "--gpu-id", nargs="+", type=int)
        self.add_argument("--gpus", type=int, default=1)

    def read(self, defaults: dict[str, Any]) -> tuple[Any, Any]:
        """The arguments, and the config with the options merged in."""
        self.set_defaults(**defaults)
        given, self._others = self.parse_known_args()
        for key in (key for key in given.cfg_options if key.partition(".")[0] in V2_ONLY_SETTINGS):
            self.error(f"3.x does not read `{key}`; `mmmigrate rules {key}` gives the new key")
        is_launched = "LOCAL_RANK" in os.environ or "SLURM_PROCID" in os.environ
        if not is_launched and max(given.gpus, len(given.gpu_ids or ())) > 1:
            self.error("for several GPUs, start it with torchrun and add --launcher pytorch")
        if not is_launched and given.gpu_ids and torch.cuda.is_available():
            torch.cuda.set_device(given.gpu_ids[0])
        sys.path.append(os.getcwd())  # For `custom_imports`.
        cfg = mmengine.Config.fromfile(given.config)
        cfg.merge_from_dict(given.cfg_options)
        cfg.work_dir = given.work_dir or cfg.get("work_dir") or f"./work_dirs/{Path(given.config).stem}"
        return given, cfg

    def run(self, cfg: Any, *words: str) -> None:
        spec: Any = importlib.util.spec_from_file_location(f"mmdet_{self._name}", _stock_path(self._name))
        tool: Any = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(tool)
        tool.Config = SimpleNamespace(fromfile=lambda _: cfg)
        sys.argv[1:] = [*words, *self._others]
        tool.main()


def _stock_path(name: str) -> Path:
    package = Path(mmdet.__file__).parent
    installed = package / ".mim" / "tools" / f"{name}.py"
    return installed if installed.is_file() else package.parent / "tools" / f"{name}.py"


def run_training(**defaults: Any) -> None:
    """For a copy of `tools/train.py`. The keywords are the defaults that it gave its flags."""
    tool = _Tool("train", "--options")
    tool.add_argument("--resume-from", "--resume_from")
    tool.add_argument("--seed", type=int)
    for flag in ("--auto-resume", "--no-validate", "--validate", "--deterministic", "--diff-seed"):
        tool.add_argument(flag, action="store_true")
    given, cfg = tool.read(defaults)
    if start := given.resume_from or (given.auto_resume and find_latest_checkpoint(cfg.work_dir)):
        cfg.load_from, cfg.resume = start, True
    if given.no_validate and not given.validate:
        cfg.val_cfg = cfg.val_dataloader = cfg.val_evaluator = None
    chance = {"seed": None, **(cfg.get("randomness") or {})}
    chance.update({} if given.seed is None else dict(seed=given.seed))
    flags = dict(deterministic=given.deterministic, diff_rank_seed=given.diff_seed)
    cfg.randomness = {**chance, **{name: True for name in flags if flags[name]}}
    tool.run(cfg, given.config)


def run_testing(**defaults: Any) -> None:
    """For a copy of `tools/test.py`. The keywords are the defaults that it gave its flags."""
    tool = _Tool("test")
    tool.add_argument("checkpoint")
    tool.add_argument("--out", help="a pickle with the detections in the form of 2.x")
    tool.add_argument("--eval", nargs="+")
    tool.add_argument("--eval-options", "--options", nargs="+", action=mmengine.DictAction, default={})
    tool.add_argument("--show-score-thr", type=float)
    tool.add_argument("--tmpdir", help="has no effect")
    tool.add_argument("--fuse-conv-bn", action="store_true", help="has no effect")
    for flag in ("--format-only", "--gpu-collect"):
        tool.add_argument(flag, action="store_true")
    given, cfg = tool.read(defaults)
    for metric in _metrics(cfg.test_evaluator):
        options = dict(given.eval_options, **({"format_only": True} if given.format_only else {}))
        if given.eval:
            options["metric"] = given.eval[0] if len(given.eval) == 1 else given.eval
        if "jsonfile_prefix" in options and not is_carried(metric):
            options["outfile_prefix"] = options.pop("jsonfile_prefix")
        metric.update(options, **({"collect_device": "gpu"} if given.gpu_collect else {}))
    if given.show_score_thr is not None and "visualization" in cfg.default_hooks:
        cfg.default_hooks.visualization.score_thr = given.show_score_thr
    if given.out:
        saving = dict(type="mmmigrate.SaveOldResults", file=given.out)
        cfg.custom_hooks = [*(cfg.get("custom_hooks") or ()), saving]
        names_metric = any(key.startswith("test_evaluator") for key in given.cfg_options)
        if not (given.eval or given.format_only or names_metric):
            cfg.test_evaluator = []  # The test set need not have annotations.
    tool.run(cfg, given.config, given.checkpoint)


def _metrics(evaluator: Any) -> list[Any]:
    if isinstance(evaluator, (list, tuple)):
        return [metric for one in evaluator for metric in _metrics(one)]
    return _metrics(evaluator["metrics"]) if "metrics" in evaluator else [evaluator]


@registered(HOOKS)
class SaveOldResults(Hook):
    def __init__(self, file: str) -> None:
        self._file = file
        self._results: list[Any] = []

    def after_test_iter(self, runner: Any, *_: Any, outputs: Sequence[Any] = (), **__: Any) -> None:
        self._results += (encoded(old_result(unwrapped(runner.model), one)) for one in outputs)

    def after_test(self, runner: Any) -> None:
        results = mmengine.dist.collect_results(self._results, len(runner.test_dataloader.dataset))
        if runner.rank == 0:
            mmengine.dump(results, self._file)
