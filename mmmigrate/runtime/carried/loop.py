"""The training loop of 2.x, which takes the place of mmengine's in a run that has a carried hook.

In 2.x the rate, the optimizer's step, saving, evaluating and logging were hooks too, and a hook's priority
decided what it came before. Here the parts of 3.x do that work, each at its old turn.
"""

from __future__ import annotations

import bisect
import contextlib
from collections import OrderedDict
from types import SimpleNamespace
from typing import Any, Iterator

import torch
from mmengine import hooks as stock
from mmengine.dist import all_reduce_dict
from mmengine.runner import BaseLoop, EpochBasedTrainLoop, IterBasedTrainLoop, Priority, get_priority

from . import batches, duties, loaders, package, rates
from .logs import Logging
from .runner import EpochBasedRunner, IterBasedRunner

_FIRST_EVALUATING_LATE = (2, 16)
"""Before it, the evaluation had the priority NORMAL."""
_FIRST_EVALUATING_AFTER_CUSTOM_HOOKS = (2, 20)
"""Of those with the same priority."""
_FIRST_MARKING_VAL_LOSSES = (2, 27)
_NORMAL, _LOW, _LOGGING = Priority.NORMAL.value, Priority.LOW.value, Priority.VERY_LOW.value
_TURNS = {
    stock.ParamSchedulerHook: -1,  # It moves only the copies in `rates`.
    stock.SyncBuffersHook: _NORMAL - 1,
    stock.CheckpointHook: _NORMAL,
    stock.IterTimerHook: _LOW,
    stock.RuntimeInfoHook: _LOGGING - 1,  # It notes the rate for the log.
    stock.LoggerHook: _LOGGING,
}
_DUTIES = {stock.CheckpointHook: duties.Saving, stock.EMAHook: duties.Averaging, stock.Hook: duties.Stock}
# They would pass a checkpoint off as one of 2.x, and mmengine would run its `config`.
_NOT_SAVED = {"config", "env_info", "exp_name", "mmdet_version", "mmcv_version"}


class Hook(stock.Hook):
    """Stands for a carried hook in mmengine's runner."""

    def __init__(self, old: Any, /, **settings: Any) -> None:
        self.carried = old(**settings)

    def _training(self, runner: Any) -> Any:
        """Only the first carried hook acts for all."""
        is_first = self is next(hook for hook in runner.hooks if isinstance(hook, Hook))
        return getattr(runner._train_loop, "carried", None) if is_first else None

    def before_run(self, runner: Any) -> None:
        loop = runner._train_loop
        if isinstance(loop, BaseLoop) and not hasattr(loop, "carried"):
            if type(loop).run not in (EpochBasedTrainLoop.run, IterBasedTrainLoop.run):
                raise TypeError(f"{type(self).__name__} is carried, and cannot run in {type(loop).__name__}")
            loop.carried = Training(runner)
            loop.run = loop.carried.run

    def after_load_checkpoint(self, runner: Any, checkpoint: Any) -> None:
        if training := self._training(runner):
            training.loaded_meta = dict(checkpoint.get("meta") or {})

    def before_save_checkpoint(self, runner: Any, checkpoint: Any) -> None:
        if training := self._training(runner):
            training.complete(checkpoint)


class Training:
    def __init__(self, new: Any) -> None:
        self.new, self.loop = new, new.train_loop
        self.by_epoch = isinstance(self.loop, EpochBasedTrainLoop)
        self.old: Any = (EpochBasedRunner if self.by_epoch else IterBasedRunner)(self)
        self.hooks: list[Any] = []
        self.schedules: list[rates.Schedule] = []
        self.loaded_meta: dict[str, Any] = {}
        self.step: dict[str, Any] = {}
        """What mmengine's hooks are told of the current iteration."""
        self.average: Any = None
        """mmengine's EMAHook, while the hooks of 2.x would find its average in the model."""
        self._lent: Any = None
        self._swapped: Any = None

    def add(self, hook: Any, priority: int) -> None:
        hook.priority = priority
        self.hooks.insert(bisect.bisect([one.priority for one in self.hooks], priority), hook)

    def call(self, stage: str) -> None:
        for hook in self.hooks:
            if not hasattr(hook, stage):  # A stage that the project's hooks call among themselves.
                continue
            is_of_mmengine = isinstance(hook, (duties.Stock, duties.Evaluating))
            with self.weights(averaged=not is_of_mmengine or "_val_" in stage):
                getattr(hook, stage)(self.old)

    @contextlib.contextmanager
    def weights(self, averaged: bool) -> Iterator[None]:
        before, wanted = self._swapped, self.average if averaged else None
        hook = None if before is wanted else before or wanted
        if hook:
            hook._swap_ema_parameters()
        self._swapped = wanted
        yield
        self._swapped = before
        if hook:
            hook._swap_ema_parameters()

    def _add_hooks(self) -> None:
        new, release = self.new, package.release()
        scheduled = {one.param_name for one in new.param_schedulers or ()}
        for name, priority in (("lr", Priority.VERY_HIGH), ("momentum", Priority.HIGH)):
            # The policy `fixed` has no scheduler.
            if name in scheduled or (name == "lr" and new.param_schedulers is not None):
                self.schedules.append(rates.Schedule(new, name, self.by_epoch))
                self.add(self.schedules[-1], priority.value)
        if not new.cfg.get("hooks_take_the_step"):
            self.add(duties.Optimizing(new), Priority.ABOVE_NORMAL.value)
        self.add(duties.Timing(), _LOW)
        logger = next((hook for hook in new.hooks if isinstance(hook, stock.LoggerHook)), None)
        self.logging = Logging(new, logger, self.by_epoch)
        self.add(self.logging, _LOGGING)
        # mmmigrate's hook for a `val` stage in `workflow`. It lends its loader.
        self._val_stage = next((hook for hook in new.hooks if type(hook).__name__ == "ValLossHook"), None)
        custom = []
        for hook in (hook for hook in new.hooks if hook is not self._val_stage):
            turn = next((turn for kind, turn in _TURNS.items() if isinstance(hook, kind)), None)
            duty = next(duty for kind, duty in _DUTIES.items() if isinstance(hook, kind))
            if turn is not None:
                self.add(duty(self, hook), turn)
            else:
                old = hook.carried if isinstance(hook, Hook) else duty(self, hook)
                custom.append((old, get_priority(hook.priority)))
        self._evaluating = duties.Evaluating(self)
        if new.val_loop is not None:
            place = len(custom) if release >= _FIRST_EVALUATING_AFTER_CUSTOM_HOOKS else 0
            custom.insert(place, (self._evaluating, _LOW if release >= _FIRST_EVALUATING_LATE else _NORMAL))
        for hook, priority in custom:
            self.add(hook, priority)

    def run(self) -> Any:
        new, old = self.new, self.old
        old.model.module.CLASSES = loaders.Loader(self.loop.dataloader).dataset.CLASSES
        if new._resume:
            old.meta.update(self.loaded_meta)
        self._add_hooks()
        if self._val_stage:
            self._val_stage.before_train(new)
        old.call_hook("before_run")
        if self.by_epoch:
            while old.epoch < old.max_epochs and not self.loop.stop_training:
                self._train_epoch()
        else:
            self._train_iterations()
        if not self._evaluating.is_fresh:  # 3.x always ends with a validation, of which hooks see nothing.
            self._evaluating.validate()
        old.call_hook("after_run")
        return new.model

    def _train_epoch(self) -> None:
        old = self.old
        old.model.train()
        old.mode, old.data_loader = "train", loaders.Loader(self.loop.dataloader)
        old._max_iters = old.max_epochs * len(old.data_loader)
        old.call_hook("before_train_epoch")
        for index, data in enumerate(self.loop.dataloader):
            old._inner_iter = index
            self._iterate(index, data)
            old._iter += 1
        old.call_hook("after_train_epoch")
        old._epoch += 1
        if self._val_stage and (old.epoch % self._val_stage.interval == 0 or old.epoch >= old.max_epochs):
            with self.weights(averaged=True):
                self._val_epoch(self._val_stage.loader)

    @torch.no_grad()
    def _val_epoch(self, loader: Any) -> None:
        old = self.old
        old.model.eval()
        old.mode, old.data_loader = "val", loaders.Loader(loader)
        old.call_hook("before_val_epoch")
        for index, data in enumerate(loader):
            old._inner_iter = index
            self._iterate(index, data)
        old.call_hook("after_val_epoch")

    def _train_iterations(self) -> None:
        old, loader = self.old, loaders.IterLoader(self.loop)
        old.call_hook("before_epoch")
        while old.iter < old.max_iters and not self.loop.stop_training:
            old.model.train()
            old.mode, old.data_loader, old._epoch, old._inner_iter = "train", loader, loader.epoch, 0
            self._iterate(old.iter, loader.draw())
            old._inner_iter += 1
            old._iter += 1
        old.call_hook("after_epoch")

    def _iterate(self, index: int, data: Any) -> None:
        old, self.step = self.old, dict(batch_idx=index, data_batch=data)
        old.call_hook(f"before_{old.mode}_iter")
        old.outputs = self._forward(data if self._lent is None else batches.from_loaded(self._lent))
        old.log_buffer.update(old.outputs["log_vars"], old.outputs["num_samples"])
        old.call_hook(f"after_{old.mode}_iter")
        self.step, self._lent = {}, None
        vars(old).pop("data_batch", None)

    def _forward(self, data: Any) -> dict[str, Any]:
        """The model's `train_step`, with a wrapper that keeps the loss for the optimizer's turn."""
        module, context = self.old.model.module, self.new.optim_wrapper.optim_context
        kept: list[Any] = []
        # Given the bare model, the context syncs the gradients at each iteration, as 2.x did.
        wrapper = SimpleNamespace(optim_context=lambda _: context(module), update_params=kept.append)
        losses = self.new.model.train_step(data, optim_wrapper=wrapper)
        self.losses = {name: value.detach().clone() for name, value in losses.items()}
        if not hasattr(module, "_parse_losses"):
            all_reduce_dict(self.losses, op="mean")
        logged = OrderedDict((name, value.item()) for name, value in self.losses.items())
        logged.move_to_end("loss")
        if self.old.mode == "val" and package.release() >= _FIRST_MARKING_VAL_LOSSES:
            logged = OrderedDict((f"{name}_val", value) for name, value in logged.items())
        self.logging.known.update(logged)
        return dict(loss=kept[0], log_vars=logged, num_samples=len(data["inputs"]))

    def lend_batch(self) -> Any:
        """The current batch in the form of 2.x. The model is given what hooks leave in it."""
        if not self.step:
            raise AttributeError("the runner has a `data_batch` only during an iteration")
        if self._lent is None:
            self._lent = loaders.old_batch(self.step["data_batch"])
        return self._lent

    def resume(self, path: str, **options: Any) -> None:
        for schedule in self.schedules:
            schedule.attach()
        self.new.resume(path, **options)
        self.new.optim_wrapper.initialize_count_status(self.new.model, self.loop.iter, self.loop.max_iters)
        self.old.meta.update(self.loaded_meta)
        for schedule in self.schedules:
            schedule.detach()

    def complete(self, checkpoint: Any) -> None:
        """What hooks keep in `runner.meta` is saved, and is there again after a resume."""
        for key in self.old.meta.keys() - _NOT_SAVED:
            checkpoint["meta"].setdefault(key, self.old.meta[key])
        for schedule in self.schedules if "optimizer" in checkpoint else ():
            schedule.save(checkpoint["optimizer"])
