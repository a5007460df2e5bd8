"""The process that a run happens in: scope, workers, seed and resuming."""

from __future__ import annotations

from mmmigrate.inspect.checkpoints import has_hook
from mmmigrate.rules.rule import BEHAVIOUR_DIFFERS, Migration, rule
from mmmigrate.rules.v2_to_v3.reports import HAD_NO_EFFECT, drop_setting
from mmmigrate.source.tree import ConfigDict

_ENVIRONMENT = ("dist_params", "cudnn_benchmark", "mp_start_method", "opencv_num_threads")


@rule("env-cfg", since="3.0")
def make_env_cfg(config: ConfigDict, migration: Migration) -> None:
    """`default_scope` names the registry, `env_cfg` sets up the process and `randomness` holds the seed."""
    if "default_hooks" in config:
        config.put("default_scope", "mmdet", at="default_hooks")
    present = [key for key in _ENVIRONMENT if key in config]
    if present:
        workers = ConfigDict(mp_start_method="fork", opencv_num_threads=0)
        environment = ConfigDict(cudnn_benchmark=False, mp_cfg=workers, dist_cfg=dict(backend="nccl"))
        config.put("env_cfg", environment, at=present[0])
        config.move("cudnn_benchmark", environment)
        config.move("dist_params", environment, "dist_cfg")
        for key in workers:
            config.move(key, workers)
    if "seed" in config:
        config.put("randomness", {}, at="seed")
        config.move("seed", config["randomness"])
    config.discard("device_ids")  # Stock mmdet never read it.
    for key in ("gpus", "gpu_ids", "device"):
        consequence = "in 3.x the launcher and CUDA_VISIBLE_DEVICES choose the devices"
        drop_setting(
            migration, config, key, consequence, harmless=(None, 1, [0], range(1), "cuda"), severity="note"
        )


@rule("resume", since="3.0")
def make_resume(config: ConfigDict, migration: Migration) -> None:
    """Resuming is `resume=True`: from `load_from` if that is set, else from the latest checkpoint."""
    present = [key for key in ("resume_from", "auto_resume") if key in config]
    if not present:
        return
    migration.is_static(config, *present)
    config.put("resume", False, at=present[0])
    if config.get("resume_from"):
        message = "3.x can resume only from its own checkpoints: those of 2.x lack the state of its runner"
        fix = "if this one is from 2.x, set `resume = False` to start from its weights"
        if not has_hook(config) and not migration.stock:  # With --stock, `old-checkpoint` has said so.
            migration.report(BEHAVIOUR_DIFFERS.error(message, config.place("resume_from"), fix))
        config["resume"] = True
        config.rename("resume_from", "load_from")
    elif config.get("auto_resume"):
        message = (
            "`auto_resume=True` is dropped: 2.x's tools/train.py replaced it with its flag --auto-resume"
        )
        fix = "to resume from the latest checkpoint, pass --resume to mmdet's tools/train.py"
        migration.report(HAD_NO_EFFECT.warning(message, config.place("auto_resume"), fix))
    config.discard("resume_from", "auto_resume")
