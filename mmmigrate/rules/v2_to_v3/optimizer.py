"""From `optimizer`, `optimizer_config` and `fp16` to `optim_wrapper`."""

from __future__ import annotations

from mmmigrate.rules.rule import NO_EQUIVALENT, Migration, rule
from mmmigrate.rules.v2_to_v3.reports import PARTIAL_CONFIG, drop_setting
from mmmigrate.source.tree import ConfigDict, replacing

_HOOKS = (
    "OptimizerHook",
    "GradientCumulativeOptimizerHook",
    "Fp16OptimizerHook",
    "GradientCumulativeFp16OptimizerHook",
)


@rule("optim-wrapper", since="3.0")
def make_optim_wrapper(config: ConfigDict, migration: Migration) -> None:
    """One wrapper holds the optimizer, per-parameter settings, clipping, accumulation and mixed precision.

    Mixed precision is now for training only.
    """
    known = migration.is_static(config, "optimizer", "optimizer_config", "fp16")
    if not known or not config.keys() & {"optimizer", "optimizer_config", "fp16"}:
        return
    hook, fp16 = config.dict_at("optimizer_config") or ConfigDict(), config.dict_at("fp16")
    optimizer = config.dict_at("optimizer")
    if optimizer is None:
        if fp16 is not None or any(value is not None for value in hook.values()):
            message = "`optimizer_config` and `fp16` are dropped: there is no optimizer to wrap"
            at = config.place("optimizer_config" if fp16 is None else "fp16")
            migration.report(PARTIAL_CONFIG.error(message, at))
        config.discard("optimizer", "optimizer_config", "fp16")
        return

    wrapper = ConfigDict(type="OptimWrapper")
    config.put("optim_wrapper", wrapper, at="optimizer")
    config.move("optimizer", wrapper)
    if optimizer.get("constructor") == "DefaultOptimizerConstructor":
        del optimizer["constructor"]
    for key in ("constructor", "paramwise_cfg"):
        if optimizer.get(key) is not None:
            optimizer.move(key, wrapper)
        optimizer.discard(key)
    if fp16 is not None or "Fp16" in (hook.type or ""):
        hook.update(fp16 or ())
        _use_mixed_precision(wrapper, hook)
    _take_hook(config, wrapper, hook, migration)
    config.discard("optimizer_config", "fp16")


def _use_mixed_precision(wrapper: ConfigDict, hook: ConfigDict) -> None:
    wrapper.update(type="AmpOptimWrapper", loss_scale=512.0)
    hook.move("loss_scale", wrapper)
    if isinstance(wrapper["loss_scale"], int):
        wrapper["loss_scale"] = replacing(wrapper["loss_scale"], float(wrapper["loss_scale"]))


def _take_hook(config: ConfigDict, wrapper: ConfigDict, hook: ConfigDict, migration: Migration) -> None:
    if hook.get("grad_clip") is not None:
        hook.move("grad_clip", wrapper, "clip_grad")
    hook.move("cumulative_iters", wrapper, "accumulative_counts")
    if hook.pop("detect_anomalous_params", False):
        config["model_wrapper_cfg"] = dict(
            type="MMDistributedDataParallel",
            detect_anomalous_params=True,
            broadcast_buffers=False,
            find_unused_parameters=config.get("find_unused_parameters", False),
        )
    if hook.type is not None and hook.type not in _HOOKS:
        message = f"3.x has no optimizer hooks, so {hook.type} is dropped; only its `grad_clip` is kept"
        fix = (
            "set `accumulative_counts` or type='AmpOptimWrapper' in `optim_wrapper`, or subclass OptimWrapper"
        )
        migration.report(NO_EQUIVALENT.error(message, hook.place("type"), fix))
        return
    # These tuned an all-reduce that DistributedDataParallel now does.
    hook.discard("type", "grad_clip", "coalesce", "bucket_size_mb", "distributed")
    for key in list(hook):
        drop_setting(migration, hook, key, "`optim_wrapper` has no such setting")
