"""Every argument that a user can set on 2.28, read from the installed source: {owner: [argument, ...]}."""

import inspect
import re
from pathlib import Path

# mmdet's tools pass these themselves.
_NOT_FOR_USERS = {"self", "results", "logger", "dataloader", "optimizer_cfg"}
_SET_BY_TOOLS = {"dataset", "num_gpus", "dist", "seed", "runner_type"}
_HEAD_SETTING = re.compile(r"(?<![\w])(?:\w*(?:train|test)_cfg|cfg)(?:\.get\(\s*'|\['|\.)(\w+)")
_DICT_METHODS = {"get", "copy", "pop", "update", "keys", "items", "setdefault"}


def _arguments(function):
    parameters = inspect.signature(function).parameters.values()
    named = (one.name for one in parameters if one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL))
    return [name for name in named if name not in _NOT_FOR_USERS]


def _by_defining_class(classes, method, suffix=""):
    """A subclass that only inherits an argument shares its verdict."""
    bases = {base for kind in classes for base in kind.__mro__ if base.__module__.startswith("mm")}
    return {base.__name__ + suffix: _arguments(vars(base)[method]) for base in bases if method in vars(base)}


def list_arguments():
    import mmdet.models
    from mmcv.runner import HOOKS, DefaultOptimizerConstructor
    from mmdet.core import EvalHook, LearningRateDecayOptimizerConstructor, MaxIoUAssigner, RandomSampler
    from mmdet.datasets import DATASETS, PIPELINES, build_dataloader

    datasets = list(DATASETS.module_dict.values())
    others = [*PIPELINES.module_dict.values(), *HOOKS.module_dict.values(), MaxIoUAssigner, RandomSampler]
    found = _by_defining_class([*datasets, *others], "__init__")
    found.update(_by_defining_class(datasets, "evaluate", ".evaluate"))
    found["EvalHook"] = [*_arguments(EvalHook.__init__), *_arguments(EvalHook.__base__.__init__)]
    found["dataloader"] = [name for name in _arguments(build_dataloader) if name not in _SET_BY_TOOLS]
    found["dataloader"] += ["drop_last", "pin_memory"]
    for constructor in (DefaultOptimizerConstructor, LearningRateDecayOptimizerConstructor):
        source = inspect.getsource(constructor.add_params)
        found[constructor.__name__] = re.findall(r"paramwise_cfg\.get\(\s*'(\w+)'", source)
    folders = ("dense_heads", "roi_heads", "seg_heads", "detectors")
    files = [file for name in folders for file in Path(mmdet.models.__file__).with_name(name).rglob("*.py")]
    found["heads"] = {
        key for file in files for key in _HEAD_SETTING.findall(file.read_text())
    } - _DICT_METHODS
    return {owner: sorted(set(names)) for owner, names in sorted(found.items()) if names}
