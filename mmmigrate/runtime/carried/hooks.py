"""The base class of 2.x's hooks."""

from __future__ import annotations

from typing import Any


def _is_due(count: int, interval: int) -> bool:
    return interval > 0 and (count + 1) % interval == 0


class OldHook:
    priority: int

    def _nothing(self, runner: Any) -> None:
        pass

    before_run = after_run = before_epoch = after_epoch = before_iter = after_iter = _nothing

    def before_train_epoch(self, runner: Any) -> None:
        self.before_epoch(runner)

    def after_train_epoch(self, runner: Any) -> None:
        self.after_epoch(runner)

    def before_train_iter(self, runner: Any) -> None:
        self.before_iter(runner)

    def after_train_iter(self, runner: Any) -> None:
        self.after_iter(runner)

    # These are for a `val` stage in `workflow`, and not for the evaluation.
    def before_val_epoch(self, runner: Any) -> None:
        self.before_epoch(runner)

    def after_val_epoch(self, runner: Any) -> None:
        self.after_epoch(runner)

    def before_val_iter(self, runner: Any) -> None:
        self.before_iter(runner)

    def after_val_iter(self, runner: Any) -> None:
        self.after_iter(runner)

    def every_n_epochs(self, runner: Any, n: int) -> bool:
        return _is_due(runner.epoch, n)

    def every_n_iters(self, runner: Any, n: int) -> bool:
        return _is_due(runner.iter, n)

    def every_n_inner_iters(self, runner: Any, n: int) -> bool:
        return _is_due(runner.inner_iter, n)

    def end_of_epoch(self, runner: Any) -> bool:
        return bool(runner.inner_iter == len(runner.data_loader) - 1)

    def is_last_epoch(self, runner: Any) -> bool:
        return bool(runner.epoch + 1 == runner.max_epochs)

    def is_last_iter(self, runner: Any) -> bool:
        return bool(runner.iter == runner.max_iters - 1)


class InTraining(OldHook):
    """A hook that takes no part in a `val` stage."""

    before_val_epoch = after_val_epoch = before_val_iter = after_val_iter = OldHook._nothing
