"""From `runner` and `workflow` to loops."""

from __future__ import annotations

from mmmigrate.inspect.datasets import is_wrapper
from mmmigrate.inspect.parts import is_iteration_based
from mmmigrate.rules.rule import NO_EQUIVALENT, Migration, rule
from mmmigrate.rules.v2_to_v3.reports import PARTIAL_CONFIG, drop_setting, quote
from mmmigrate.source.tree import ConfigDict, as_list, explained, is_number, is_pair, offset, replacing

_LATER = "One more, because 3.x would change the interval one step early."
_NO_LOSS = "3.x computes metrics on the validation set, but no loss"
_TRAINING = ("train_dataloader", "train_cfg", "optim_wrapper")


@rule("loops", since="3.0")
def make_loops(config: ConfigDict, migration: Migration) -> None:
    """`train_cfg`, `val_cfg` and `test_cfg` now name loops. The training loop also says when to validate."""
    evaluation = config.dict_at("evaluation") or ConfigDict()
    if migration.is_static(config, "runner") and (config.dict_at("runner") or "total_epochs" in config):
        loop = _train_loop(config, migration)
        _take_intervals(config, evaluation, loop, migration)
        _check_vacant(config, "train_cfg", migration)
        config.put("train_cfg", loop, at="runner" if "runner" in config else "total_epochs")
        config.discard("runner", "total_epochs")
    elif evaluation.get("interval", 1) != 1 or evaluation.keys() & {"start", "dynamic_intervals"}:
        message = "when to evaluate is now a setting of the training loop, and there is no runner here"
        migration.report(PARTIAL_CONFIG.error(message, config.place("evaluation")))
    config.discard("evaluation")

    for split in ("val", "test"):
        loop = ConfigDict(type=f"{split.title()}Loop")
        if f"{split}_evaluator" in config and config.find(f"{split}_cfg.type") != loop.type:
            _check_vacant(config, f"{split}_cfg", migration)
            config[f"{split}_cfg"] = loop

    if _has_val_phase(config):
        drop_setting(migration, config, "workflow", _NO_LOSS, fix="remove its `val` phase")
    config.discard("workflow")
    scaling = config.dict_at("auto_scale_lr")
    if scaling and scaling.get("enable") and scaling.get("base_batch_size") is None:
        # 2.x did nothing then, and 3.x stops.
        scaling["enable"] = False
    _check_complete(config, migration)


def _has_val_phase(config: ConfigDict) -> bool:
    return any(as_list(stage)[:1] != ["train"] for stage in as_list(config.get("workflow")))


@rule("validation-loss", since="3.0")
def keep_validation_loss(config: ConfigDict, migration: Migration) -> None:
    """3.x has no `workflow`. A hook logs the losses that its `val` phase gave."""
    stages, validated = as_list(config.get("workflow")), config.dict_at("data.val")
    is_usual = [as_list(stage)[:1] for stage in stages] == [["train"], ["val"]] and len(stages[0]) == 2
    if not is_usual or validated is None or is_wrapper(validated) or is_iteration_based(config):
        return
    hook = ConfigDict(type="ValLossHook", interval=stages[0][1])
    if migration.is_static(config, "custom_hooks"):
        if migration.mend(hook, _NO_LOSS, config.place("workflow")):
            config["custom_hooks"] = [*as_list(config.get("custom_hooks")), hook]
        del config["workflow"]


def _check_complete(config: ConfigDict, migration: Migration) -> None:
    missing = [key for key in _TRAINING if key not in config]
    if 0 < len(missing) < len(_TRAINING) and "model" in config and "test_dataloader" in config:
        present = [key for key in (*_TRAINING, "param_scheduler") if key in config]
        message = f"a Runner refuses this config, even to test: it has `{present[0]}` but no `{missing[0]}`"
        fix = f"complete the training settings, or set {' and '.join(f'`{key}`' for key in present)} to None"
        migration.report(PARTIAL_CONFIG.error(message, config.place(present[0]), fix))


def _check_vacant(config: ConfigDict, key: str, migration: Migration) -> None:
    consequence = "in 3.x this name is for a loop"
    fix = f"move it into `model.{key}`"
    if config.get(key) is not None:
        drop_setting(migration, config, key, consequence, fix=fix)


def _train_loop(config: ConfigDict, migration: Migration) -> ConfigDict:
    runner = config.dict_at("runner") or ConfigDict()
    endless = is_iteration_based(config)
    loop = ConfigDict(type="IterBasedTrainLoop" if endless else "EpochBasedTrainLoop")
    if not endless:
        config.move("total_epochs", loop, "max_epochs")
    runner.move("max_iters" if endless else "max_epochs", loop)
    if runner.type not in (None, "EpochBasedRunner", "IterBasedRunner"):
        message = f"3.x has one Runner, so {runner.type} becomes a plain {loop.type}"
        fix = "port what it added to a loop or a hook; for mixed precision use AmpOptimWrapper"
        migration.report(NO_EQUIVALENT.error(message, runner.place("type"), fix))
    for key in [key for key in runner if key != "type"]:
        drop_setting(migration, runner, key, f"{loop.type} has no such setting")
    return loop


def _take_intervals(
    config: ConfigDict, evaluation: ConfigDict, loop: ConfigDict, migration: Migration
) -> None:
    loop["val_interval"] = 1
    evaluation.move("interval", loop, "val_interval")
    if difference := _other_validations(config, evaluation, loop):
        migration.mend(
            loop,
            difference,
            evaluation.place("start") if "start" in evaluation else config.place("evaluation"),
        )
    changes = evaluation.get("dynamic_intervals")
    if isinstance(changes, list) and all(map(is_pair, changes)):
        # 3.x looks up the interval after it has counted the epoch or iteration, and 2.x did so before.
        changes[:] = [
            replacing(change, (explained(offset(change[0], 1), _LATER), change[1])) for change in changes
        ]
    for old, new in (("start", "val_begin"), ("dynamic_intervals", "dynamic_intervals")):
        if evaluation.get(old) is not None:
            evaluation.move(old, loop, new)


def _other_validations(config: ConfigDict, evaluation: ConfigDict, loop: ConfigDict) -> str | None:
    """How a stock loop would leave out a validation, or choose another checkpoint as the best."""
    start, interval = evaluation.get("start"), loop["val_interval"]
    last = as_list(as_list(evaluation.get("dynamic_intervals"))[-1:])
    intervals = [interval, *(change[1] for change in last if is_pair(change))]
    if start == 0 and interval == 1:
        return "3.x does not validate before it trains, as 2.x did with `start=0`"
    if is_number(start) and any(is_number(one) and one and start % one for one in intervals):
        return (
            f"3.x validates at multiples of the interval, where 2.x counted from {quote(evaluation, 'start')}"
        )
    length = loop.get("max_epochs", loop.get("max_iters"))
    ends_on_interval = (
        is_number(length) and is_number(intervals[-1]) and intervals[-1] and length % intervals[-1] == 0
    )
    if config.find("default_hooks.checkpoint.save_best") and intervals[-1] != 1 and not ends_on_interval:
        return "3.x also validates at the end of the run, and may take those weights for the best"
    return None
