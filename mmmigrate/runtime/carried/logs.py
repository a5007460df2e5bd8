"""The `log_buffer` of 2.x, whose entries also reach the log of 3.x."""

from __future__ import annotations

import numbers
from collections import OrderedDict
from typing import Any, Mapping

import numpy as np

from .hooks import OldHook


class LogBuffer:
    def __init__(self) -> None:
        self.val_history: dict[str, list[Any]] = OrderedDict()
        self.n_history: dict[str, list[int]] = OrderedDict()
        self.output: dict[str, Any] = OrderedDict()
        self.ready = False

    def update(self, vars: Mapping[str, Any], count: int = 1) -> None:
        for name, value in vars.items():
            self.val_history.setdefault(name, []).append(value)
            self.n_history.setdefault(name, []).append(count)

    def average(self, n: int = 0) -> None:
        """Of the last `n` entries, or of all."""
        for name, values in self.val_history.items():
            counts = np.array(self.n_history[name][-n:])
            self.output[name] = (np.array(values[-n:]) * counts).sum() / counts.sum()
        self.ready = True

    def clear_output(self) -> None:
        self.output.clear()
        self.ready = False

    def clear(self) -> None:
        self.clear_output()
        self.val_history.clear()
        self.n_history.clear()


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) or getattr(value, "ndim", None) == 0


class Logging(OldHook):
    """Averages and empties the buffer when the loggers of 2.x did. It logs what 3.x does not log itself."""

    def __init__(self, new: Any, logger: Any, by_epoch: bool) -> None:
        self.new, self.by_epoch = new, by_epoch
        self.interval: int = logger.interval if logger else 0
        self.ignore_last: bool = not logger or logger.ignore_last
        self.known = {"time", "data_time", "grad_norm", "eval_iter_num"}

    def before_epoch(self, runner: Any) -> None:
        runner.log_buffer.clear()

    def after_train_iter(self, runner: Any) -> None:
        is_due = self.every_n_inner_iters if self.by_epoch else self.every_n_iters
        if is_due(runner, self.interval) or (not self.ignore_last and self.end_of_epoch(runner)):
            runner.log_buffer.average(self.interval)
            for name, value in self._added(runner).items():
                if _is_number(value):  # They join the line that mmengine is about to log.
                    self.new.message_hub.update_scalar(f"train/{name}", float(value))
                    del runner.log_buffer.output[name]
        self.after_train_epoch(runner)

    def after_train_epoch(self, runner: Any) -> None:
        if runner.log_buffer.ready:
            self._log(runner, self._added(runner))

    def after_val_epoch(self, runner: Any) -> None:
        runner.log_buffer.average()
        self._log(runner, {f"val/{name}": value for name, value in runner.log_buffer.output.items()})

    def _added(self, runner: Any) -> dict[str, Any]:
        return {name: value for name, value in runner.log_buffer.output.items() if name not in self.known}

    def _log(self, runner: Any, values: Mapping[str, Any]) -> None:
        scalars = {name: float(value) for name, value in values.items() if _is_number(value)}
        shown = {**values, **{name: f"{value:.4f}" for name, value in scalars.items()}}
        if shown:
            self.new.logger.info("  ".join(f"{name}: {value}" for name, value in shown.items()))
        if scalars:
            self.new.visualizer.add_scalars(scalars, step=runner.iter + 1)
        runner.log_buffer.clear_output()
