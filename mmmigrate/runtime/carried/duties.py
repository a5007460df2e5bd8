"""What 2.x did in hooks of its own, done by the parts of 3.x. Each is a hook of 2.x, and so has its turn."""

from __future__ import annotations

import contextlib
import time
from typing import Any, Iterator

from mmengine.hooks import CheckpointHook
from mmengine.optim import AmpOptimWrapper

from .hooks import InTraining, OldHook


class Stock(InTraining):
    """A hook of mmengine."""

    def __init__(self, training: Any, hook: Any) -> None:
        self.training, self.new, self.hook = training, training.new, hook

    def before_run(self, runner: Any) -> None:
        self.hook.before_train(self.new)

    def after_run(self, runner: Any) -> None:
        self.hook.after_train(self.new)

    def before_epoch(self, runner: Any) -> None:
        self.hook.before_train_epoch(self.new)

    def after_epoch(self, runner: Any) -> None:
        self.hook.after_train_epoch(self.new)

    def before_iter(self, runner: Any) -> None:
        self.hook.before_train_iter(self.new, **self.training.step)

    def after_iter(self, runner: Any) -> None:
        self.hook.after_train_iter(self.new, **self.training.step, outputs=self.training.losses)


class Saving(Stock):
    def after_epoch(self, runner: Any) -> None:
        with self._noting(runner):
            super().after_epoch(runner)

    def after_iter(self, runner: Any) -> None:
        with self._noting(runner):
            super().after_iter(runner)

    @contextlib.contextmanager
    def _noting(self, runner: Any) -> Iterator[None]:
        before = self.hook.last_ckpt
        yield
        if self.hook.last_ckpt != before and runner.rank == 0:
            runner.meta.setdefault("hook_msgs", {})["last_ckpt"] = self.hook.last_ckpt
            runner._link_latest(self.hook.last_ckpt)


class Averaging(Stock):
    """2.x swapped the average in between epochs. mmengine does so only while it validates or saves."""

    def before_epoch(self, runner: Any) -> None:
        self.training.average = None

    def after_epoch(self, runner: Any) -> None:
        self.training.average = self.hook


class Timing(OldHook):
    def before_epoch(self, runner: Any) -> None:
        self.since = time.time()

    def before_iter(self, runner: Any) -> None:
        runner.log_buffer.update(dict(data_time=time.time() - self.since))

    def after_iter(self, runner: Any) -> None:
        runner.log_buffer.update(dict(time=time.time() - self.since))
        self.since = time.time()


class Optimizing(InTraining):
    """Later hooks can read the gradients, unless these are accumulated."""

    def __init__(self, new: Any) -> None:
        self.wrapper, self.log = new.optim_wrapper, new.message_hub.log_scalars

    def after_train_iter(self, runner: Any) -> None:
        wrapper, accumulates = self.wrapper, self.wrapper._accumulative_counts > 1
        if not accumulates:
            wrapper.zero_grad()
            if isinstance(wrapper, AmpOptimWrapper):
                runner.model.zero_grad()
        wrapper.backward(wrapper.scale_loss(runner.outputs["loss"]))
        if wrapper.should_update():
            wrapper.step()
            if wrapper.clip_grad_kwargs and "train/grad_norm" in self.log:
                norm = float(self.log["train/grad_norm"].current())
                runner.log_buffer.update(dict(grad_norm=norm), runner.outputs["num_samples"])
            if accumulates:
                wrapper.zero_grad()


class Evaluating(InTraining):
    def __init__(self, training: Any) -> None:
        self.training, self.new, self.loop = training, training.new, training.loop
        self.savers = [hook for hook in self.new.hooks if isinstance(hook, CheckpointHook)]
        self.is_fresh = True
        """Whether the last epoch or iteration has been evaluated."""

    def before_run(self, runner: Any) -> None:
        if any(hook.save_best for hook in self.savers):
            runner.meta.setdefault("hook_msgs", {})

    def before_train_iter(self, runner: Any) -> None:
        if not self.training.by_epoch:
            self.before_train_epoch(runner)

    def before_train_epoch(self, runner: Any) -> None:
        if hasattr(self.loop, "_validate_first_weights"):  # mmmigrate's own loops.
            self.loop._validate_first_weights()

    def after_train_iter(self, runner: Any) -> None:
        if not self.training.by_epoch and self._is_due("_iter"):
            self.training.logging.after_train_iter(runner)
            runner.log_buffer.clear()
            self._evaluate(runner, "_iter")

    def after_train_epoch(self, runner: Any) -> None:
        if self._is_due("_epoch"):
            self._evaluate(runner, "_epoch")

    @contextlib.contextmanager
    def _counted(self, counter: str) -> Iterator[int]:
        """3.x validates after it has counted the epoch or the iteration."""
        count = getattr(self.loop, counter)
        setattr(self.loop, counter, count + 1)
        yield count + 1
        setattr(self.loop, counter, count)

    def _is_due(self, counter: str) -> bool:
        with self._counted(counter) as done:
            self.loop._decide_current_val_interval()
        is_due = done >= self.loop.val_begin and done % self.loop.val_interval == 0
        self.is_fresh = is_due or done < self.loop.val_begin
        return bool(is_due)

    def validate(self) -> Any:
        # With a new best score, 3.x would save the last checkpoint again, with what hooks have done since.
        saved = [hook.last_ckpt for hook in self.savers]
        for hook in self.savers:
            hook.last_ckpt = None
        metrics = self.new.val_loop.run()
        for hook, path in zip(self.savers, saved):
            hook.last_ckpt = path
        return metrics

    def _evaluate(self, runner: Any, counter: str) -> None:
        with self._counted(counter):
            scores = {name.split("/", 1)[-1]: value for name, value in self.validate().items()}
        runner.model.training = False
        for metric in self.new.val_evaluator.metrics:
            scores = getattr(metric, "old_scores", scores)
        runner.log_buffer.output.update(eval_iter_num=len(self.new.val_dataloader), **scores)
        runner.log_buffer.ready = True
        self.training.logging.known.update(scores)
        best = {key: self.new.message_hub.get_info(key) for key in ("best_score", "best_ckpt")}
        if best["best_score"]:  # 2.x took no score of 0 for the best.
            runner.meta.setdefault("hook_msgs", {}).update(best)
