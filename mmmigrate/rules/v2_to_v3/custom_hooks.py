"""Hooks in `custom_hooks` that 3.x changed."""

from __future__ import annotations

from mmmigrate.inspect.datasets import datasets
from mmmigrate.inspect.parts import is_iteration_based
from mmmigrate.rules.rule import BEHAVIOUR_DIFFERS, NO_EQUIVALENT, Migration, rule
from mmmigrate.rules.v2_to_v3.reports import HAD_NO_EFFECT
from mmmigrate.rules.v2_to_v3.resize import RESIZES
from mmmigrate.source.tree import ConfigDict, as_list, is_number, replacing

_EMA_HOOKS = ("EMAHook", "ExpMomentumEMAHook", "LinearMomentumEMAHook")
_SUCCESSORS = {"AutoAugment": ("RandomChoice",), "Resize": RESIZES}
_BEFORE_SAVING = ("HIGHEST", "VERY_HIGH", "HIGH", "ABOVE_NORMAL")
_PRIORITY_OF_SAVING = 50
_TO_AVERAGE = "to validate and save the average, add dict(type='EMAHook') to `custom_hooks`"


@rule("idle-hooks", since="3.0")
def remove_idle_hooks(config: ConfigDict, migration: Migration) -> None:
    """Hooks that waited for an epoch which never came would act in 3.x."""
    epochs = config.find("runner.max_epochs")
    for hook in config.dicts_at("custom_hooks"):
        last = hook.get("num_last_epochs", 15)
        if hook.type in _EMA_HOOKS and is_iteration_based(config) and not hook.get("resume_from"):
            why, fix = "never used the average: it validated and saved the trained weights", _TO_AVERAGE
        elif hook.type != "YOLOXModeSwitchHook":
            continue
        elif is_iteration_based(config) or (is_number(epochs) and is_number(last) and epochs <= last):
            why, fix = "never reached the epoch of the switch, and 3.x would switch at once", None
        else:
            continue
        message = f"{hook.type} is dropped: in 2.x this run {why}"
        migration.report(HAD_NO_EFFECT.warning(message, hook.place("type"), fix))
        _remove(config, hook)


@rule("ema-hook", since="3.0")
def adapt_ema_hooks(config: ConfigDict, migration: Migration) -> None:
    """One `EMAHook` takes the kind of average as an argument, and averages buffers only when told to."""
    for hook in config.dicts_at("custom_hooks"):
        kind = hook.type
        if kind not in _EMA_HOOKS or "ema_type" in hook:
            continue
        migration.is_static(hook, "skip_buffers")
        _report_saved_average(config, hook, migration)
        hook["type"] = replacing(hook["type"], "EMAHook")
        average = "ExpMomentumEMA" if kind == "ExpMomentumEMAHook" else "ExponentialMovingAverage"
        hook.put("ema_type", average, at=next((key for key in hook if key != "type"), None))
        # mmcv's own hook never averaged buffers.
        hook.put("update_buffers", kind != "EMAHook" and not hook.pop("skip_buffers", False), at="priority")
        if hook.get("resume_from") is not None:
            hook.move("resume_from", config)
        hook.discard("resume_from")
        if kind != "EMAHook" and hook.get("interval", 1) != 1:
            message = "3.x averages in the first step of each `interval`, where 2.x did in the last"
            migration.report(BEHAVIOUR_DIFFERS.note(message, hook.place("interval")))
        if kind == "ExpMomentumEMAHook":
            hook.rename("total_iter", "gamma")
        elif migration.is_static(hook, "momentum", "interval", "warm_up"):
            _fix_momentum(hook, migration)


def _report_saved_average(config: ConfigDict, hook: ConfigDict, migration: Migration) -> None:
    """2.x swapped the average in after each epoch, at the hook's turn."""
    priority = hook.get("priority", _PRIORITY_OF_SAVING)
    is_early = (
        priority < _PRIORITY_OF_SAVING if is_number(priority) else str(priority).upper() in _BEFORE_SAVING
    )
    if not is_early and config.get("checkpoint_config") is not None:
        message = (
            "3.x saves the averaged weights as `state_dict`; at this priority 2.x saved the trained ones\n"
            "After a short run the average is still close to the first weights. "
            "The trained ones are in `ema_state_dict`."
        )
        migration.report(BEHAVIOUR_DIFFERS.warning(message, hook.place("type")))


def _fix_momentum(hook: ConfigDict, migration: Migration) -> None:
    """2.x used min(momentum ** interval, (1 + step) / (warm_up + step))."""
    momentum, interval, warm_up = (
        hook.get("momentum", 0.0002),
        hook.get("interval", 1),
        hook.get("warm_up", 100),
    )
    if all(map(is_number, (momentum, interval, warm_up))) and 0 < momentum < 1 and interval >= 1:
        if interval != 1:
            hook["momentum"] = replacing(momentum, momentum**interval)
        if momentum**interval * warm_up > 1:
            message = "3.x averages with the full momentum from the first step: it has no such warm-up"
            migration.report(BEHAVIOUR_DIFFERS.note(message, hook.place("warm_up")))
    hook.discard("warm_up")


@rule("custom-hooks", since="3.0")
def adapt_custom_hooks(config: ConfigDict, migration: Migration) -> None:
    """`SyncNormHook` runs before each validation, and `NumClassCheckHook` knows an RPN only by its name."""
    migration.is_static(config, "custom_hooks")
    for holder in datasets(config) + config.dicts_at("custom_hooks"):
        names = holder.get("skip_type_keys")
        if (
            "data" in config
            and isinstance(names, (list, tuple))
            and any(name in _SUCCESSORS for name in map(str, names))
        ):
            holder["skip_type_keys"] = replacing(
                names, [new for old in names for new in _SUCCESSORS.get(str(old), (old,))]
            )
    _adapt_epoch_hook(config, migration)
    for hook in config.dicts_at("custom_hooks"):
        if hook.type == "SyncNormHook":
            hook.discard("num_last_epochs", "interval")
        elif hook.type == "SyncBuffersHook":
            hook.discard("distributed")
        elif hook.type == "ProfilerHook":
            _adapt_profiler(hook)
        elif hook.type == "NumClassCheckHook" and _hides_rpn(config):
            message = "NumClassCheckHook is dropped: in 3.x it would reject this RPN for having one class"
            migration.report(NO_EQUIVALENT.note(message, hook.place("type")))
            _remove(config, hook)


def _adapt_epoch_hook(config: ConfigDict, migration: Migration) -> None:
    """TOOD's head now asks the runner for the epoch, and the hook calls a method that is gone."""
    if config.find("model.type") != "TOOD":
        return
    hooks = [hook for hook in config.dicts_at("custom_hooks") if hook.type == "SetEpochInfoHook"]
    for hook in hooks:
        _remove(config, hook)
    settings = config.dict_at("model.train_cfg") or ConfigDict()
    if not hooks and "data" in config and settings.get("initial_epoch"):
        message = (
            "3.x leaves `initial_assigner` after `initial_epoch`; 2.x never did, for lack of SetEpochInfoHook"
        )
        fix = "to train as before, set `initial_epoch` to the number of epochs"
        migration.report(BEHAVIOUR_DIFFERS.warning(message, settings.place("initial_epoch"), fix))


def _hides_rpn(config: ConfigDict) -> bool:
    return bool(config.find("model.type") == "RPN" or config.find("model.rpn_head.type") == "CascadeRPNHead")


def _remove(config: ConfigDict, hook: ConfigDict) -> None:
    hooks = config["custom_hooks"]
    config["custom_hooks"] = replacing(hooks, [other for other in as_list(hooks) if other is not hook])


def _adapt_profiler(hook: ConfigDict) -> None:
    hook.rename("profile_iters", "profile_times")
    if "activity_with_cuda" not in hook:
        activities = as_list(hook.pop("activities", ["cpu", "cuda"]))
        hook.update(activity_with_cpu="cpu" in activities, activity_with_cuda="cuda" in activities)
