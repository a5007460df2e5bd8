"""The top-level settings of a run."""

from __future__ import annotations

from mmmigrate.rules.edits import merge, supersede
from mmmigrate.rules.rule import BEHAVIOUR_DIFFERS, Migration, rule
from mmmigrate.source.tree import ConfigDict, replacing

_OLD_COSINE_NAMES = ("cosine", "Cosine", "CosineAnealing")


@rule("cosine-policy", since="2.3")
def rename_cosine_policy(config: ConfigDict, migration: Migration) -> None:
    """The cosine schedule is called CosineAnnealing, and has to be told where it ends."""
    for key, end in (("lr_config", "min_lr"), ("momentum_config", "min_momentum")):
        schedule = config.dict_at(key)
        if schedule and schedule.get("policy") in _OLD_COSINE_NAMES:
            schedule["policy"] = replacing(schedule["policy"], "CosineAnnealing")
            supersede(migration, schedule, "target_lr", end)
            if f"{end}_ratio" not in schedule:
                schedule.setdefault(end, 0)


@rule("train-test-cfg", since="2.9")
def move_train_and_test_cfg(config: ConfigDict, migration: Migration) -> None:
    """`train_cfg` and `test_cfg` are arguments of the model."""
    keys = [key for key in ("train_cfg", "test_cfg") if key in config]
    if keys and migration.is_static(config, "model") and config.dict_at("model") is not None:
        model = config["model"]
        for key in keys:
            if config[key] is None and key in model:
                del config[key]
            elif model.get(key) is None:
                config.move(key, model)
            else:
                merge(migration, config, model, key)


@rule("runner", since="2.10")
def make_runner(config: ConfigDict, migration: Migration) -> None:
    """`total_epochs` is the `max_epochs` of a `runner`."""
    if "total_epochs" in config and migration.is_static(config, "runner"):
        config.put("runner", config.dict_at("runner") or dict(type="EpochBasedRunner"), at="total_epochs")
        if config["runner"].get("max_iters") is None:
            supersede(migration, config, "total_epochs", "max_epochs", config["runner"])
        config.discard("total_epochs")


@rule("yolox-random-size", since="2.19")
def move_random_size_into_yolox(config: ConfigDict, migration: Migration) -> None:
    """YOLOX resizes each batch itself, in place of SyncRandomSizeHook."""
    hooks = [hook for hook in config.dicts_at("custom_hooks") if hook.type == "SyncRandomSizeHook"]
    if not hooks or config.find("model.type") != "YOLOX" or not isinstance(config["custom_hooks"], list):
        return
    hook, model = hooks[0], config["model"]
    config["custom_hooks"].remove(hook)
    hook.setdefault("ratio_range", (14, 26))
    hook.move("img_scale", model, "input_size")
    hook.move("ratio_range", model, "random_size_range")
    message = "YOLOX draws a new input size every 10 iterations, whatever SyncRandomSizeHook's interval was"
    migration.report(BEHAVIOUR_DIFFERS.error(message, hook.place(), "set the model's `random_size_interval`"))


@rule("val-workflow", since="2.26", until="3.0")
def wrap_dataset_for_val_workflow(config: ConfigDict, migration: Migration) -> None:
    """With a `val` phase in `workflow`, tools/train.py fails unless the training set is in a wrapper."""
    workflow, train = config.get("workflow"), config.dict_at("data.train")
    has_val_phase = isinstance(workflow, (list, tuple)) and len(workflow) == 2
    if has_val_phase and train and "pipeline" in train and "dataset" not in train:
        wrapper = ConfigDict(type="RepeatDataset", times=1, dataset=train)
        config["data"]["train"] = wrapper
        message = (
            "the training set is now `data.train.dataset`, inside a RepeatDataset that changes nothing\n"
            "With a `val` phase in `workflow`, tools/train.py fails on a training set without a wrapper."
        )
        migration.report(BEHAVIOUR_DIFFERS.note(message, config.place("workflow")))
