"""The line of a config that decides what was found to differ. Configs of 2.x and 3.x are both known."""

from __future__ import annotations

from typing import Any, Iterable

from mmmigrate.findings import Place
from mmmigrate.source.tree import ConfigDict, is_number, type_of, walk


def first_place(holders: Iterable[ConfigDict], *keys: str) -> Place | None:
    """Of the first of `keys` that one of the dicts has, else of the first dict."""
    dicts = list(holders)
    places = (cfg.place(key) for key in keys for cfg in dicts if key in cfg)
    return next(places, dicts[0].place() if dicts else None)


def _under(tree: ConfigDict, *paths: str) -> list[ConfigDict]:
    return walk([tree.find(path) for path in paths])


def _dataset(tree: ConfigDict, split: str) -> list[ConfigDict]:
    return _under(tree, f"{split}_dataloader.dataset", f"data.{split}")


def of_dataset(tree: ConfigDict, split: str, is_about_classes: bool) -> Place | None:
    keys = ("classes",) if is_about_classes else ("times", "oversample_thr", "filter_empty_gt", "ann_file")
    return first_place(_dataset(tree, split), *keys, "type")


def of_transform(tree: ConfigDict, name: str | None, is_about_colours: bool) -> Place | None:
    """Of the train pipeline's transform with this name. With none, of what runs after the pipeline."""
    dicts = _dataset(tree, "train")
    named = [cfg for cfg in dicts if name and name in (type_of(cfg), cfg.get("of"))]
    preprocessor = _under(tree, "model.data_preprocessor") if is_about_colours else []
    return first_place(named, "type") or first_place(preprocessor, "mean") or first_place(dicts, "pipeline")


def of_setting(tree: ConfigDict, name: str) -> Place | None:
    paths = ("optim_wrapper", "optimizer_config", "train_cfg", "runner", "train_dataloader", "data")
    older = {"batch_size": "samples_per_gpu", "accumulative_counts": "cumulative_iters"}
    return first_place(_under(tree, *paths), name, older.get(name, name))


def of_parameter(tree: ConfigDict, parameter: str, value: str, is_everywhere: bool) -> Place | None:
    """Of what gives a parameter its `lr`, `weight_decay` or `momentum`."""
    dicts = _under(tree, "optim_wrapper", "optimizer")
    keys = [key for cfg in dicts for key in cfg.dict_at("custom_keys") or () if str(key) in parameter]
    chosen = () if is_everywhere else (*sorted(keys, key=len, reverse=True), "paramwise_cfg")
    return first_place(dicts, *chosen, value)


def of_schedule(tree: ConfigDict, is_momentum: bool, iteration: int, epoch_length: int) -> Place | None:
    """Of the scheduler with the shortest span among those that are at work in this iteration."""

    def span(scheduler: ConfigDict) -> tuple[Any, Any]:
        unit = epoch_length if scheduler.get("by_epoch", True) else 1
        begin, end = scheduler.get("begin", 0), scheduler.get("end", float("inf"))
        return (begin * unit, end * unit) if is_number(begin) and is_number(end) else (0, float("inf"))

    every = [one for one in tree.dicts_at("param_scheduler") if ("Momentum" in str(one.type)) == is_momentum]
    at_work = [one for one in every if span(one)[0] <= iteration < span(one)[1]]
    at_work.sort(key=lambda one: span(one)[1] - span(one)[0])
    if iteration and iteration % epoch_length == 0:  # Those that count epochs have just taken a step.
        at_work.sort(key=lambda one: not one.get("by_epoch", True))
    older = _under(tree, "momentum_config" if is_momentum else "lr_config", "optim_wrapper", "optimizer")
    return first_place((at_work or every or older)[:1], "type", "policy")


def of_loss(tree: ConfigDict, name: str) -> Place | None:
    model = tree.dict_at("model") or ConfigDict()
    key = name.rpartition(".")[2].replace("_rpn", "")
    heads = walk(model.get("rpn_head" if "_rpn" in name else "roi_head") or model)
    return next((head.place(key) for head in heads if key in head), model.place())


def of_module(tree: ConfigDict, parameter: str) -> Place | None:
    return first_place(_under(tree, f"model.{parameter.partition('.')[0]}", "model")[:1], "type")


def of_metric(tree: ConfigDict) -> Place | None:
    return first_place(_under(tree, "val_evaluator", "evaluation"), "iou_thrs", "eval_mode", "type", "metric")


def of_hook(tree: ConfigDict, name: str) -> Place | None:
    hooks = tree.dicts_at("custom_hooks")
    named = [hook for hook in hooks if str(hook.get("of") or hook.type).rpartition(".")[2] == name]
    return first_place(named, "type") or (tree.place("custom_hooks") if "custom_hooks" in tree else None)
