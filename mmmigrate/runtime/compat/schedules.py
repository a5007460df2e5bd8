"""Schedulers that follow an `lr_config` or a `momentum_config` of 2.x, iteration by iteration."""

from __future__ import annotations

from typing import Any, Mapping

from mmdet.registry import PARAM_SCHEDULERS
from mmengine.optim import scheduler
from mmengine.optim.scheduler.momentum_scheduler import MomentumSchedulerMixin

from mmmigrate.knowledge.schedules import policy_name
from mmmigrate.runtime.compat.policies import MOMENTA, RATES, Moment, Policy
from mmmigrate.runtime.subclassing import registered


class _Following(scheduler._ParamScheduler):
    """`end` is the length of the run, which the Runner fills in."""

    policies: Mapping[str, Policy]
    warmup_ratio: float

    def __init__(
        self,
        optimizer: Any,
        param_name: str,
        schedule: Mapping[str, Any],
        end: int,
        epoch_length: int | None = None,
        by_epoch: bool = False,
    ) -> None:
        given = {key: value for key, value in schedule.items() if value is not None}
        self.policy, self.epoch_length = policy_name(given.pop("policy")), epoch_length or 1
        self.counts_epochs = given.pop("by_epoch", self.policy not in ("Cyclic", "OneCycle"))
        self.unit = self.epoch_length if self.counts_epochs else 1
        self.warmup, self.warmup_ratio = (
            given.pop("warmup", None),
            given.pop("warmup_ratio", self.warmup_ratio),
        )
        self.warmup_iters = given.pop("warmup_iters", 0)
        self.warmup_iters *= self.epoch_length if given.pop("warmup_by_epoch", False) else 1
        if self.policy == "YOLOX":
            given.update(warm_up=self.warmup_iters, last=given.pop("num_last_epochs") * self.epoch_length)
        floors = {f"min_{name}{end}": f"least{end}" for name in ("lr", "momentum") for end in ("", "_ratio")}
        self.arguments = {floors.get(key, key): value for key, value in given.items()}
        super().__init__(optimizer, param_name, end=end, by_epoch=False)

    @classmethod
    def build_iter_from_epoch(
        cls, *, end: int, epoch_length: int, by_epoch: bool = True, **options: Any
    ) -> Any:
        return cls(end=end * epoch_length, epoch_length=epoch_length, **options)

    def _regular(self, group: int) -> float:
        at = Moment(self.base_values[group], self.last_step // self.unit, self.end // self.unit)
        arguments = dict(self.arguments)
        for key in arguments.keys() & {"max_lr", "base_momentum", "max_momentum"}:
            if isinstance(arguments[key], (list, tuple)):
                # An OptimWrapper adds a last group, for the log.
                arguments[key] = arguments[key][min(group, len(arguments[key]) - 1)]
        return self.policies[self.policy](at, **arguments)

    def _warmup_factor(self) -> float:
        if self.warmup is None or self.last_step >= self.warmup_iters:
            return 1.0
        left = 1 - self.last_step / self.warmup_iters
        ratio = self.warmup_ratio
        return float(dict(constant=ratio, linear=1 - left * (1 - ratio), exp=ratio**left)[self.warmup])

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """A run that is resumed takes its schedule and its length from the config, as in 2.x."""
        self.base_values = state_dict["base_values"]
        # With another batch size or number of GPUs, the same epochs are another number of iterations.
        done = state_dict["_global_step"] * self.epoch_length // state_dict["epoch_length"]
        self.last_step = self._global_step = done - 1
        self.step()


@registered(PARAM_SCHEDULERS)
class PolicyLR(_Following):
    policies, warmup_ratio = RATES, 0.1

    def __init__(self, optimizer: Any, **options: Any) -> None:
        super().__init__(optimizer, "lr", **options)

    def _get_value(self) -> list[float]:
        if self.policy == "YOLOX" and self.warmup and self.last_step < self.warmup_iters:
            factor = self.warmup_ratio * ((self.last_step + 1) / self.warmup_iters) ** 2
            return [start * factor for start in self.base_values]
        return [self._regular(group) * self._warmup_factor() for group in range(len(self.base_values))]


@registered(PARAM_SCHEDULERS)
class PolicyMomentum(MomentumSchedulerMixin, _Following):
    policies, warmup_ratio = MOMENTA, 0.9

    def _get_value(self) -> list[float]:
        return [self._regular(group) / self._warmup_factor() for group in range(len(self.base_values))]
