"""From `checkpoint_config` and `log_config` to default hooks and the visualizer."""

from __future__ import annotations

from mmmigrate.inspect.parts import is_iteration_based
from mmmigrate.rules.edits import is_off
from mmmigrate.rules.rule import BEHAVIOUR_DIFFERS, NO_EQUIVALENT, Migration, rule
from mmmigrate.rules.v2_to_v3.reports import drop_setting
from mmmigrate.source.tree import ConfigDict, as_list, clone, is_number, replacing

# Each logger's back end, and the arguments that it still takes.
_BACKENDS = {
    "TensorboardLoggerHook": ("TensorboardVisBackend", ("save_dir",)),
    "WandbLoggerHook": ("WandbVisBackend", ("init_kwargs", "commit", "define_metric_cfg")),
    "MMDetWandbHook": ("WandbVisBackend", ("init_kwargs", "commit", "define_metric_cfg")),
    "MlflowLoggerHook": ("MLflowVisBackend", ("exp_name", "tags", "params")),
    "NeptuneLoggerHook": ("NeptuneVisBackend", ("init_kwargs",)),
    "ClearMLLoggerHook": ("ClearMLVisBackend", ("init_kwargs",)),
    "DvcliveLoggerHook": ("DVCLiveVisBackend", ()),
}
_TEXT_ARGUMENTS = ("interval", "ignore_last", "interval_exp_name", "out_dir", "out_suffix", "keep_local")


@rule("default-hooks", since="3.0")
def make_default_hooks(config: ConfigDict, migration: Migration) -> None:
    """Checkpoints and logging are default hooks, and loggers are back ends of the visualizer.

    The checkpoint hook also keeps the best checkpoint.
    """
    migration.is_static(config, "checkpoint_config", "log_config")
    is_whole = "model" in config and "data" in migration.original
    if "default_hooks" in config or not (is_whole or config.keys() & {"checkpoint_config", "log_config"}):
        return
    by_epoch = not is_iteration_based(config)
    log = config.dict_at("log_config") or ConfigDict()
    logger = ConfigDict(type="LoggerHook", interval=50)
    log.move("interval", logger)
    backends = _backends(log, logger, migration)
    if not by_epoch:
        logger["log_metric_by_epoch"] = False
    hooks = dict(
        timer=dict(type="IterTimerHook"),
        logger=logger,
        param_scheduler=dict(type="ParamSchedulerHook"),
        checkpoint=_checkpoint_hook(config, by_epoch, migration),
        sampler_seed=dict(type="DistSamplerSeedHook"),
        visualization=dict(type="DetVisualizationHook"),
    )
    config.put(
        "default_hooks", hooks, at="checkpoint_config" if "checkpoint_config" in config else "log_config"
    )
    visualizer = dict(type="DetLocalVisualizer", vis_backends=backends, name="visualizer")
    config.put("visualizer", visualizer, at="log_config")
    processor = dict(type="LogProcessor", window_size=clone(logger["interval"]), by_epoch=by_epoch)
    config.put("log_processor", processor, at="log_config")
    config.discard("checkpoint_config", "log_config")


def _checkpoint_hook(config: ConfigDict, by_epoch: bool, migration: Migration) -> ConfigDict | None:
    evaluation = config.dict_at("evaluation") or ConfigDict()
    hook = config.dict_at("checkpoint_config")
    if hook is None:
        if "checkpoint_config" not in config:
            hook = ConfigDict(interval=1 if by_epoch else -1)
        elif evaluation.get("save_best"):
            hook = ConfigDict(interval=-1, save_last=False)
        else:
            return None
    hook.put("type", hook.get("type", "CheckpointHook"), at=next(iter(hook), None))
    if not by_epoch:
        hook.setdefault("by_epoch", False)
    elif is_off(hook.get("by_epoch")) and "runner" in config:
        message = "3.x writes an iter_N.pth at each interval, where 2.x overwrote the epoch's epoch_N.pth"
        migration.report(BEHAVIOUR_DIFFERS.note(message, hook.place("by_epoch")))
    if hook.pop("sync_buffer", False):
        config["custom_hooks"] = [*as_list(config.get("custom_hooks")), dict(type="SyncBuffersHook")]
    drop_setting(migration, hook, "meta", "3.x writes the config and the classes itself", severity="note")
    consequence = "3.x names the latest checkpoint in the file last_checkpoint"
    drop_setting(migration, hook, "create_symlink", consequence, harmless=(False,), severity="note")
    if evaluation.get("save_best"):
        for key in ("save_best", "rule", "greater_keys", "less_keys"):
            evaluation.move(key, hook)
        harmless = (None, hook.get("out_dir"))
        drop_setting(
            migration,
            evaluation,
            "out_dir",
            "the best checkpoint goes with the others",
            harmless=harmless,
            severity="warning",
        )
    _keep_as_many(
        hook,
        config.find("runner.max_epochs" if hook.get("by_epoch", True) else "runner.max_iters"),
        migration,
    )
    return hook


def _keep_as_many(hook: ConfigDict, length: object, migration: Migration) -> None:
    """2.x counted only the checkpoints of the interval against `max_keep_ckpts`."""
    interval, kept = hook.get("interval", -1), hook.get("max_keep_ckpts", -1)
    if not (is_number(interval) and is_number(kept) and interval > 1 and kept > 0):
        return
    ends_on_interval = isinstance(length, int) and length % interval == 0
    if hook.get("save_best"):
        counted = "an ordinary checkpoint that it saves with each best one"
    elif hook.get("save_last", True) and length is not None and not ends_on_interval:
        counted = "the last checkpoint"
    else:
        return
    if hook.type == "CheckpointHook":
        difference = f"3.x counts {counted} against `max_keep_ckpts`, and so deletes some that 2.x kept"
        migration.mend(hook, difference, hook.place("max_keep_ckpts"))


def _backends(log: ConfigDict, logger: ConfigDict, migration: Migration) -> list[ConfigDict]:
    migration.is_static(log, "hooks")
    backends = [ConfigDict(type="LocalVisBackend")]
    for hook in log.dicts_at("hooks"):
        # The runner's unit decides these now.
        hook.discard("by_epoch", "reset_flag", "with_step")
        if hook.type == "TextLoggerHook":
            for key in (*_TEXT_ARGUMENTS, "file_client_args"):
                hook.move(key, logger)
        elif hook.type in _BACKENDS:
            backends.append(_backend(hook, logger, migration))
        else:
            message = f"3.x has no back end for {hook.type}, so it is dropped"
            migration.report(
                NO_EQUIVALENT.warning(message, hook.place("type"), "port it to a BaseVisBackend")
            )
    # The list keeps its origin, and with it comments such as a logger that is switched off.
    return replacing(log.get("hooks"), backends)  # type: ignore[no-any-return]


def _backend(hook: ConfigDict, logger: ConfigDict, migration: Migration) -> ConfigDict:
    kind, arguments = _BACKENDS[hook["type"]]
    hook["type"] = replacing(hook["type"], kind)
    if hook.get("log_dir") is not None:
        hook.rename("log_dir", "save_dir")
    consequence = "all back ends log at the interval of LoggerHook"
    drop_setting(migration, hook, "interval", consequence, harmless=(logger["interval"],), severity="note")
    for key in [key for key in hook if key not in ("type", *arguments)]:
        drop_setting(
            migration, hook, key, f"{kind} has no such setting", harmless=(None, False), severity="warning"
        )
    return hook
