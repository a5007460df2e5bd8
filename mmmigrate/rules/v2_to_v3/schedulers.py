"""From `lr_config` and `momentum_config` to `param_scheduler`."""

from __future__ import annotations

from typing import Any

from mmmigrate.inspect.parts import is_iteration_based
from mmmigrate.knowledge.schedules import policy_name
from mmmigrate.rules.rule import NO_EQUIVALENT, Migration, rule
from mmmigrate.rules.v2_to_v3.policies import POLICIES
from mmmigrate.rules.v2_to_v3.reports import HAD_NO_EFFECT, PARTIAL_CONFIG, drop_setting, quote
from mmmigrate.rules.v2_to_v3.schedule import Schedule, Unknown, one_more
from mmmigrate.source.tree import ConfigDict, clone, is_number

_WARMUP_KEYS = ("warmup", "warmup_iters", "warmup_ratio", "warmup_by_epoch")


@rule("param-scheduler", since="3.0")
def make_param_scheduler(config: ConfigDict, migration: Migration) -> None:
    """A policy and its warm-up become a list of schedulers, which apply one after another.

    They count `end - begin - 1` steps, so a warm-up of 500 iterations has `end=501`.
    """
    for key, parameter in (("lr_config", "LR"), ("momentum_config", "Momentum")):
        if not migration.is_static(config, key):
            continue
        old = config.dict_at(key)
        if old is not None:
            schedulers = _translate(Schedule.of(config, old, parameter, migration), key)
            config.put("param_scheduler", [*config.get("param_scheduler", ()), *schedulers], at=key)
        config.discard(key)


def _translate(schedule: Schedule, key: str) -> list[ConfigDict]:
    old, migration = schedule.old, schedule.migration
    if not migration.is_static(old, "policy", "by_epoch", "warmup", "warmup_by_epoch"):
        return []
    policy, written, at = policy_name(old.get("policy")), clone(old), old.place("policy")
    was = f"It was {quote(ConfigDict({key: old}), key)}."
    if schedule.by_epoch and is_iteration_based(migration.config):
        message = f"`{key}` is dropped: it counts epochs, and in a run of iterations 2.x never applied it"
        migration.report(HAD_NO_EFFECT.warning(message, old.place("by_epoch"), "set by_epoch=False in it"))
        return []
    schedulers: list[ConfigDict] = []
    try:
        schedulers = [] if policy == "YOLOX" else _warmup(schedule)
        if policy not in POLICIES:
            message = f"3.x has no policy {str(old.get('policy'))!r}, so only the warm-up is kept\n{was}"
            migration.report(NO_EQUIVALENT.error(message, at, "add a scheduler to `param_scheduler`"))
            return schedulers
        schedulers = _with_stock_schedulers(schedule, policy, schedulers)
    except Unknown as unknown:
        message = f"the schedule needs {unknown}, which the config does not give as a number\n{was}"
        migration.report(PARTIAL_CONFIG.error(message, at, "write `param_scheduler` by hand"))
        return []
    for extra in list(old):
        drop_setting(migration, old, extra, f"the {policy} policy has no such setting")
        written.discard(extra)
    return _as_written(schedule, written) or schedulers


def _with_stock_schedulers(schedule: Schedule, policy: str, warmup: list[ConfigDict]) -> list[ConfigDict]:
    schedule.warms_up = bool(warmup)
    main = POLICIES[policy](schedule)
    if warmup and policy in ("Cyclic", "OneCycle"):
        schedule.differs(f"3.x cannot warm up the {policy} policy", "warmup")
        warmup = []
    config = schedule.migration.config
    saving = config.dict_at("checkpoint_config") or config.dict_at("default_hooks.checkpoint") or ConfigDict()
    if (warmup or main) and saving.get("save_optimizer", True) is not True:
        # Each builds on the optimizer's last value, which is then the first one again.
        message = "the schedulers of 3.x give other values after resuming from a file without the optimizer"
        schedule.differences.append((message, saving.place("save_optimizer")))
    schedule.old.discard("policy", "by_epoch", *_WARMUP_KEYS)
    # A restart sets the rate afresh, so it must come before the warm-up scales it.
    return main + warmup if any("Restart" in one["type"] for one in main) else warmup + main


def _as_written(schedule: Schedule, written: ConfigDict) -> list[ConfigDict]:
    """Our scheduler, which takes the old settings, if the stock ones would give other values."""
    if not schedule.differences:
        return []
    migration, ours = schedule.migration, ConfigDict(type=f"Policy{schedule.parameter}", schedule=written)
    if not is_iteration_based(migration.config):
        ours["convert_to_iter_based"] = True
    elif written.get("num_last_epochs") or written.get("warmup_by_epoch"):
        message = "this schedule counts in epochs, whose length a run of iterations does not know in 3.x"
        migration.report(NO_EQUIVALENT.error(message, written.place("policy"), "count in iterations"))
        return []
    else:
        ours["by_epoch"] = False
    return [ours] if migration.mend(ours, *schedule.differences[0]) else []


def _warmup(schedule: Schedule) -> list[ConfigDict]:
    old = schedule.old
    kind, ratio, length = old.get("warmup"), old.get("warmup_ratio", 0.1), old.get("warmup_iters", 0)
    if kind is None or ratio == 1 or length == 0:
        return []
    if schedule.parameter == "Momentum":
        schedule.differs("3.x cannot warm up the momentum", "warmup")
        return []
    span: dict[str, Any]
    if old.get("warmup_by_epoch"):
        span = dict(by_epoch=True, begin=0, end=length, convert_to_iter_based=True)
        schedule.differs(
            "3.x ends a warm-up that is counted in epochs one iteration earlier", "warmup_by_epoch"
        )
    elif isinstance(length, (str, list, tuple, dict, type(None))):
        raise Unknown("`warmup_iters`")
    else:
        span = dict(by_epoch=False, begin=0, end=one_more(length))
    if kind == "linear":
        return [ConfigDict(type="LinearLR", start_factor=ratio, **span)]
    if kind == "constant":
        return [ConfigDict(type="ConstantLR", factor=ratio, **span)]
    if not (is_number(ratio) and is_number(length) and ratio > 0):
        raise Unknown("`warmup_ratio` and `warmup_iters`")
    if old.get("warmup_by_epoch"):
        return [ConfigDict(type="LinearLR", start_factor=ratio, **span)]
    # With `end=1`, ConstantLR applies its factor and never takes it back.
    start = ConfigDict(type="ConstantLR", factor=ratio, by_epoch=False, begin=0, end=1)
    return [start, ConfigDict(type="ExponentialLR", gamma=ratio ** (-1 / length), **span)]
