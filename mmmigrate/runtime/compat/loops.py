"""When to validate."""

from __future__ import annotations

import math
from typing import Any

from mmdet.registry import LOOPS
from mmengine import runner

from mmmigrate.runtime.subclassing import registered


class _Validating(runner.BaseLoop):
    """Validates every `val_interval` from `val_begin` on, and so not always at the end.

    A `val_begin` of 0 also validates the first weights, if the interval is 1.
    """

    val_interval: int

    def __init__(self, val_begin: int | None = None, **options: Any) -> None:
        super().__init__(**options)
        self.first = val_begin

    def _validate_first_weights(self) -> None:
        if self.first == self.iter == 0 and self.val_interval == 1 and self.runner.val_loop is not None:
            self.runner.val_loop.run()
            self.runner.model.train()

    def _decide(self, done: int) -> None:
        super()._decide_current_val_interval()
        since = done - (self.first or 0)
        # The stock loop then validates in any case, or in none.
        is_due = since >= 0 and since % self.val_interval == 0
        self.val_begin, self.val_interval = (0 if is_due else math.inf), 1


@registered(LOOPS)
class EpochBasedTrainLoop(_Validating, runner.EpochBasedTrainLoop):
    def run_epoch(self) -> None:
        self._validate_first_weights()
        super().run_epoch()

    def _decide_current_val_interval(self) -> None:
        self._decide(self.epoch)


@registered(LOOPS)
class IterBasedTrainLoop(_Validating, runner.IterBasedTrainLoop):
    def run_iter(self, data_batch: Any) -> None:
        self._validate_first_weights()
        super().run_iter(data_batch)

    def _decide_current_val_interval(self) -> None:
        self._decide(self.iter)
