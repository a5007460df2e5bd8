"""mmengine's runner, as the hooks of 2.x know it."""

from __future__ import annotations

import os
from typing import Any

from mmengine.model import is_model_wrapper
from mmengine.runner import get_priority
from mmengine.utils import symlink
from mmengine.utils.dl_utils import collect_env

from . import registries
from .logs import LogBuffer
from .parallel import MMDataParallel


def _of_the_loop(name: str) -> property:
    """Setting it moves the loop, which is how a hook stops a run early."""
    return property(
        lambda self: getattr(self._training.loop, name),
        lambda self, value: setattr(self._training.loop, name, value),
    )


def _read_only(name: str) -> property:
    return property(lambda self: getattr(self, name))


class OldRunner:
    """There is one for all hooks, which may leave attributes on it for each other."""

    batch_processor = None
    _iter, _max_iters = _of_the_loop("_iter"), _of_the_loop("_max_iters")
    epoch, iter, inner_iter = map(_read_only, ("_epoch", "_iter", "_inner_iter"))
    max_epochs, max_iters = map(_read_only, ("_max_epochs", "_max_iters"))
    model, model_name, rank, world_size = map(_read_only, ("_model", "_model_name", "_rank", "_world_size"))
    _epoch: Any
    _max_epochs: Any

    def __init__(self, training: Any) -> None:
        self._training, new = training, training.new
        self._model = new.model if is_model_wrapper(new.model) else MMDataParallel(new.model)
        self._model_name, self._rank, self._world_size = new.model_name, new.rank, new.world_size
        self.logger, self.work_dir, self.timestamp = new.logger, new.work_dir, new.timestamp
        self.mode: str | None = None
        self._inner_iter = 0
        self.log_buffer = LogBuffer()
        self.meta: dict[str, Any] = dict(
            env_info="\n".join(f"{name}: {value}" for name, value in collect_env().items()),
            config=new.cfg.pretty_text,
            seed=new.seed,
            exp_name=os.path.basename(new.cfg.filename or new.experiment_name),
        )

    def __getattr__(self, name: str) -> Any:
        if name == "data_batch":
            return self._training.lend_batch()
        raise AttributeError(f"the runner that carried hooks get has no `{name}`")

    @property
    def optimizer(self) -> Any:
        return self._training.new.optim_wrapper.optimizer

    @optimizer.setter
    def optimizer(self, value: Any) -> None:
        self._training.new.optim_wrapper.optimizer = value

    def current_lr(self) -> list[float]:
        return [group["lr"] for group in self.optimizer.param_groups]

    def current_momentum(self) -> list[float]:
        return [group.get("momentum", group.get("betas", [0])[0]) for group in self.optimizer.param_groups]

    def register_hook(self, hook: Any, priority: Any = "NORMAL") -> None:
        self._training.add(hook, get_priority(priority))

    def register_hook_from_cfg(self, hook_cfg: Any) -> None:
        settings = dict(hook_cfg)
        priority = settings.pop("priority", "NORMAL")
        self.register_hook(registries.HOOKS.build(settings), priority)

    def call_hook(self, fn_name: str) -> None:
        self._training.call(fn_name)

    def load_checkpoint(self, filename: str, *args: Any, **kwargs: Any) -> Any:
        return self._training.new.load_checkpoint(filename, *args, **kwargs)

    def resume(self, checkpoint: str, resume_optimizer: bool = True, map_location: Any = "default") -> None:
        self._training.resume(checkpoint, resume_optimizer=resume_optimizer, map_location=map_location)

    def _save(self, folder: str, name: str, save_optimizer: bool, meta: Any, create_symlink: bool) -> None:
        new, by_epoch = self._training.new, self._training.by_epoch
        meta = {key: value for key, value in (meta or {}).items() if key not in ("epoch", "iter")}
        with self._training.weights(averaged=False):
            new.save_checkpoint(folder, name, save_optimizer=save_optimizer, meta=meta, by_epoch=by_epoch)
        if create_symlink:
            self._link_latest(os.path.join(folder, name))

    def _link_latest(self, path: str) -> None:
        if self.rank == 0 and os.name != "nt" and os.path.isfile(path):
            symlink(os.path.basename(path), os.path.join(os.path.dirname(path), "latest.pth"))


class EpochBasedRunner(OldRunner):
    _epoch, _max_epochs = _of_the_loop("_epoch"), _of_the_loop("_max_epochs")

    def save_checkpoint(
        self,
        out_dir: str,
        filename_tmpl: str = "epoch_{}.pth",
        save_optimizer: bool = True,
        meta: Any = None,
        create_symlink: bool = True,
    ) -> None:
        self._save(out_dir, filename_tmpl.format(self.epoch + 1), save_optimizer, meta, create_symlink)


class IterBasedRunner(OldRunner):
    _epoch, _max_epochs = 0, None

    def save_checkpoint(
        self,
        out_dir: str,
        filename_tmpl: str = "iter_{}.pth",
        meta: Any = None,
        save_optimizer: bool = True,
        create_symlink: bool = True,
    ) -> None:
        self._save(out_dir, filename_tmpl.format(self.iter + 1), save_optimizer, meta, create_symlink)
