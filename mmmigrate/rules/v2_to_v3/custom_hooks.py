"""Hooks in `custom_hooks` that 3.x changed."""

from __future__ import annotations

from typing import Any

from mmmigrate.inspect.datasets import datasets
from mmmigrate.inspect.parts import is_iteration_based
from mmmigrate.rules.rule import NO_EQUIVALENT, Migration, rule
from mmmigrate.rules.v2_to_v3.reports import HAD_NO_EFFECT
from mmmigrate.rules.v2_to_v3.resize import RESIZES
from mmmigrate.source.tree import ConfigDict, as_list, explained, is_number, offset, replacing

_EMA_HOOKS = ("EMAHook", "ExpMomentumEMAHook", "LinearMomentumEMAHook")
_SUCCESSORS = {"AutoAugment": ("RandomChoice",), "Resize": RESIZES, "Pad": ("Pad", "KeyMapper")}
# 2.x saved checkpoints before the custom hooks of NORMAL priority, and validated after those of LOW.
_PRIORITIES = dict(
    HIGHEST=0,
    VERY_HIGH=10,
    HIGH=30,
    ABOVE_NORMAL=40,
    NORMAL=50,
    BELOW_NORMAL=60,
    LOW=70,
    VERY_LOW=90,
    LOWEST=100,
)
# From this `total_iter` on, the first step replaces 99.9% of the average. Stock 3.x replaces all of it.
_FORGETS_START = 1000
_NEVER = 10_000
_TO_AVERAGE = "to validate and save the average, add dict(type='EMAHook') to `custom_hooks`"


@rule("idle-hooks", since="3.0")
def remove_idle_hooks(config: ConfigDict, migration: Migration) -> None:
    """Hooks that waited for an epoch which never came would act in 3.x."""
    epochs = config.find("runner.max_epochs")
    for hook in config.dicts_at("custom_hooks"):
        last = hook.get("num_last_epochs", 15)
        is_late = is_iteration_based(config) or _priority(hook) > _PRIORITIES["LOW"]
        if hook.type in _EMA_HOOKS and is_late and "ema_type" not in hook and not hook.get("resume_from"):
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
        migration.is_static(hook, "skip_buffers", "priority", "interval")
        is_exponential, is_mmcvs = kind == "ExpMomentumEMAHook", kind == "EMAHook"
        hook["type"] = replacing(hook["type"], "EMAHook")
        average = "ExpMomentumEMA" if is_exponential else "ExponentialMovingAverage"
        hook.put("ema_type", average, at=next((key for key in hook if key != "type"), None))
        # mmcv's own hook never averaged buffers.
        hook.put("update_buffers", not is_mmcvs and not hook.pop("skip_buffers", False), at="priority")
        if hook.get("resume_from") is not None:
            hook.move("resume_from", config)
        hook.discard("resume_from")
        hook.rename("total_iter", "gamma")
        momentum, interval = hook.get("momentum", 0.0002), hook.get("interval", 1)
        is_raised = not is_exponential and interval != 1 and migration.is_static(hook, "momentum")
        if is_raised and is_number(momentum) and is_number(interval) and 0 < momentum < 1 <= interval:
            hook["momentum"] = replacing(momentum, momentum**interval)
        old = ConfigDict() if is_exponential else ConfigDict(warm_up=100)
        hook.move("warm_up", old)
        if not is_mmcvs and is_number(interval) and interval != 1:
            old["first_step"] = offset(interval, -1)
        gamma = hook.get("gamma", _FORGETS_START)
        if is_exponential and not (is_number(gamma) and gamma >= _FORGETS_START):
            old.setdefault("first_step", 0)
        _average_as_before(config, hook, old, migration)


def _priority(hook: ConfigDict) -> Any:
    priority = hook.get("priority", "NORMAL")
    return priority if is_number(priority) else _PRIORITIES.get(str(priority).upper(), 50)


def _average_as_before(config: ConfigDict, hook: ConfigDict, old: ConfigDict, migration: Migration) -> None:
    """2.x swapped the average in after each epoch, at the hook's turn. `old` has what stock 3.x lacks."""
    difference = "3.x starts the average after the first step, and updates it in other steps than 2.x"
    if _priority(hook) >= _PRIORITIES["NORMAL"] and config.get("checkpoint_config") is not None:
        old["save_average"] = False
        difference = (
            "3.x saves the averaged weights as `state_dict`; at this priority 2.x saved the trained ones"
        )
    if old and migration.mend(hook, difference):
        for key in list(old):
            hook.put(key, old[key], at="priority")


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
            "`initial_epoch` is now past the run: with no SetEpochInfoHook, 2.x never left `initial_assigner`"
        )
        fix = "set it back to train TOOD as its authors meant"
        migration.report(HAD_NO_EFFECT.warning(message, settings.place("initial_epoch"), fix))
        settings["initial_epoch"] = explained(
            replacing(settings["initial_epoch"], _NEVER), "Never, as in 2.x."
        )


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
