"""Writes the values of 3.x's schedulers into the optimizer when 2.x wrote them.

A scheduler of 3.x multiplies the rate that it finds, where 2.x computed each from the first one. So the
schedulers work on a copy of the groups, and a rate that a hook sets lasts until the next is written.
"""

from __future__ import annotations

import math
from types import SimpleNamespace
from typing import Any

from mmengine.optim import scheduler as stock

from .hooks import InTraining


def _warm_up_factor(one: Any) -> float | None:
    """None for a scheduler that is no warm-up."""
    if one.by_epoch or one.begin:
        return None
    if isinstance(one, stock.LinearLR) and one.start_factor < one.end_factor == 1:
        return float(1 - (1 - one.last_step / one.total_iters) * (1 - one.start_factor))
    if isinstance(one, stock.ConstantLR):
        return 1.0 if 0 < one.total_iters <= one.last_step else float(one.factor)
    if isinstance(one, stock.ExponentialLR) and one.gamma > 1:
        return float(one.gamma**one.last_step)
    return None


class Schedule(InTraining):
    """That of `lr_config` or of `momentum_config`."""

    def __init__(self, new: Any, name: str, is_run_of_epochs: bool) -> None:
        self.new, self.name = new, name
        self.schedulers = [one for one in new.param_schedulers if one.param_name == name]
        self.warm_ups = [one for one in self.schedulers if _warm_up_factor(one) is not None]
        self.policy = [one for one in self.schedulers if one not in self.warm_ups]
        # mmmigrate's own schedulers hold a whole `lr_config`.
        self.whole = next((one for one in self.policy if hasattr(one, "counts_epochs")), None)
        counts_epochs = self.whole.counts_epochs if self.whole else all(one.by_epoch for one in self.policy)
        self.by_epoch = is_run_of_epochs and counts_epochs
        self.last_warm_step = max((one.end - 1 for one in self.warm_ups), default=-1)
        if self.whole and self.whole.warmup:
            self.last_warm_step = self.whole.warmup_iters
        self.detach()
        for group in new.optim_wrapper.optimizer.param_groups if new.iter == 0 else ():
            self._put(group, group.pop(f"initial_{name}", group[name]))

    def detach(self) -> None:
        wrapper, name = self.new.optim_wrapper, self.name
        self.groups = [{f"initial_{name}": group[name], **group} for group in wrapper.param_groups]
        self.count = len(wrapper.optimizer.param_groups)
        for one in self.schedulers:
            one.optimizer = SimpleNamespace(
                param_groups=self.groups, defaults=wrapper.defaults, step=wrapper.step, _global_step=0
            )

    def attach(self) -> None:
        for one in self.schedulers:
            one.optimizer = self.new.optim_wrapper

    def save(self, optimizer_state: Any) -> None:
        """The schedulers go on from the values in a checkpoint."""
        saved = optimizer_state["param_groups"]
        for index, group in enumerate(self.groups[: min(self.count, len(saved))]):
            saved[index] = dict(saved[index])
            self._put(saved[index], group[self.name] * self._scale(index))
        if len(self.groups) > self.count:
            logged = optimizer_state["base_param_settings"] = dict(optimizer_state["base_param_settings"])
            self._put(logged, self.groups[-1][self.name])

    def before_run(self, runner: Any) -> None:
        groups = runner.optimizer.param_groups
        self.first = [group.setdefault(f"initial_{self.name}", self._get(group)) for group in groups]

    def before_train_epoch(self, runner: Any) -> None:
        if self.by_epoch:
            self._write(is_warmed=False)

    def before_train_iter(self, runner: Any) -> None:
        if not self.by_epoch or runner.iter <= self.last_warm_step:
            self._write(is_warmed=True)

    def _get(self, group: Any) -> Any:
        return group["betas"][0] if self.name == "momentum" and "betas" in group else group[self.name]

    def _put(self, group: Any, value: float) -> None:
        group[self.name] = value
        if self.name == "momentum" and "betas" in group:
            group["betas"] = (value, group["betas"][1])

    def _scale(self, index: int) -> float:
        """A hook that comes before this one may have changed the first value."""
        planned = self.groups[index][f"initial_{self.name}"]
        return float(self.first[index] / planned) if planned and index < self.count else 1.0

    def _value(self, index: int, is_warmed: bool) -> float:
        group = self.groups[index]
        if self.whole:
            return float(group[self.name] if is_warmed else self.whole._regular(index))
        factor = math.prod(_warm_up_factor(one) or 1.0 for one in self.warm_ups)
        if len(self.policy) > 1 or not all(isinstance(one, stock.MultiStepLR) for one in self.policy):
            return float(group[self.name] / (1 if is_warmed else factor))
        # The usual schedule, to the last digit: hooks compare rates, and print them.
        value = group[f"initial_{self.name}"]
        for one in self.policy:
            value *= one.gamma ** sum(count for at, count in one.milestones.items() if at <= one.last_step)
        return float(value * (factor if is_warmed else 1))

    def _write(self, is_warmed: bool) -> None:
        wrapper = self.new.optim_wrapper
        for index, group in enumerate(wrapper.optimizer.param_groups[: self.count]):
            self._put(group, self._value(index, is_warmed) * self._scale(index))
        if len(self.groups) > self.count:  # mmengine keeps one more, for the log.
            self._put(wrapper.base_param_settings, self._value(self.count, is_warmed))
