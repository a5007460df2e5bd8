"""One `lr_config` or `momentum_config`, with what its policy needs to know about the run."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from mmmigrate.findings import Place
from mmmigrate.inspect.parts import is_iteration_based
from mmmigrate.rules.rule import Migration
from mmmigrate.source.tree import ConfigDict, Opaque, as_list, explained, is_number, offset, walk


def one_more(steps: Any) -> Any:
    """The `end` of a scheduler that begins at 0 and takes this many steps."""
    return explained(offset(steps, 1), "One more, because the scheduler takes end - 1 steps.")


class Unknown(Exception):
    """The policy must compute with a value that is missing or not static. The argument names it."""


@dataclass
class Schedule:
    old: ConfigDict
    parameter: str
    """How the names of 3.x's schedulers end: "LR" or "Momentum"."""
    migration: Migration
    by_epoch: bool
    converts: bool
    """It steps each iteration of a run that is measured in epochs, so 3.x must convert its lengths."""
    length: Any
    """How long the run is."""
    start: Any
    """The optimizer's own value."""
    least_factor: float
    """The lowest rate of any parameter, over the optimizer's own. It is 0 if that is not known."""
    warms_up: bool = False
    differences: list[tuple[str, Place | None]] = field(default_factory=list)
    """Where the stock schedulers do not give the old values."""

    @classmethod
    def of(cls, config: ConfigDict, old: ConfigDict, parameter: str, migration: Migration) -> Schedule:
        endless = is_iteration_based(config)
        always_iterations = str(old.get("policy")).lower() in ("cyclic", "onecycle")
        # IterBasedRunner changed the default for the learning rate only.
        by_epoch = bool(old.get("by_epoch", not (always_iterations or (endless and parameter == "LR"))))
        length = config.find(
            "runner.max_iters" if endless else "runner.max_epochs", config.get("total_epochs")
        )
        optimizer = config.dict_at("optim_wrapper.optimizer") or config.dict_at("optimizer") or ConfigDict()
        if parameter == "LR":
            start = optimizer.get("lr")
        else:
            start = optimizer.get("momentum", (as_list(optimizer.get("betas")) or [0.9])[0])
        factor = _least_factor(config) if parameter == "LR" else 1
        return cls(old, parameter, migration, by_epoch, not by_epoch and not endless, length, start, factor)

    def scheduler(self, name: str, **arguments: Any) -> ConfigDict:
        """A scheduler whose lengths are in the policy's own unit."""
        return ConfigDict(type=name + self.parameter, **arguments, by_epoch=self.by_epoch)

    def spanning(self, name: str, **arguments: Any) -> ConfigDict:
        """A scheduler whose lengths are in the unit of the run."""
        scheduler = self.scheduler(name, **arguments)
        if self.converts:
            scheduler.update(by_epoch=True, convert_to_iter_based=True)
        return scheduler

    def total(self) -> Any:
        """The run's length, which may be an expression."""
        if not (is_number(self.length) or isinstance(self.length, Opaque)):
            raise Unknown("the length of the run")
        return self.length

    def number(self, key: str, default: float | None = None) -> Any:
        """Take a setting to compute with."""
        return numeric(self.old.pop(key, default), f"`{key}`")

    def floor(self) -> dict[str, Any]:
        """Take the value that annealing ends at, under the name that 3.x gives it."""
        name = f"min_{self.parameter.lower()}"
        value, ratio = self.old.pop(name, None), self.old.pop(f"{name}_ratio", None)
        return {"eta_min_ratio": ratio} if ratio is not None else {"eta_min": 0 if value is None else value}

    def differs(self, message: str, key: str = "policy") -> None:
        self.differences.append((message, self.old.place(key)))


def _least_factor(config: ConfigDict) -> float:
    settings = walk([config.get("optim_wrapper"), config.get("optimizer")])
    factors = [value for cfg in settings for key, value in cfg.items() if str(key).endswith("lr_mult")]
    is_scaled = config.find("auto_scale_lr.enable") or any("constructor" in cfg for cfg in settings)
    return 0 if is_scaled or not all(map(is_number, factors)) else float(min([1, *factors]))


def numeric(value: Any, name: str) -> Any:
    if not is_number(value):
        raise Unknown(name)
    return value
