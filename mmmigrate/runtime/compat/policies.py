"""The policies of `lr_config` and `momentum_config`, each as the value that it gives at a moment."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from itertools import accumulate
from typing import Any, Callable, NamedTuple, Sequence


class Moment(NamedTuple):
    start: float
    """The parameter group's own value."""
    done: int
    total: int
    """Both count epochs or iterations, as the policy does."""


def _between(first: float, last: float, share: float, anneal_strategy: str = "cos") -> float:
    return first + (last - first) * (
        share if anneal_strategy == "linear" else math.sin(share * math.pi / 2) ** 2
    )


def _floor(at: Moment, least: float = 0.0, least_ratio: float | None = None) -> float:
    return least if least_ratio is None else at.start * least_ratio


def _step(at: Moment, step: Any, gamma: float, least: float = -math.inf) -> float:
    passed = at.done // step if isinstance(step, int) else bisect_right(list(accumulate(step, max)), at.done)
    return max(at.start * gamma**passed, least)


def _poly(at: Moment, power: float = 1.0, least: float = 0.0) -> float:
    return least + (at.start - least) * math.pow(1 - at.done / at.total, power)


def _flat_cosine(at: Moment, start_percent: float = 0.75, **floor: Any) -> float:
    flat = round(at.total * start_percent)
    share = (at.done - flat) / (at.total - flat) if at.done > flat else 0
    return _between(at.start, _floor(at, **floor), share)


def _restarts(
    at: Moment, periods: Sequence[int], restart_weights: Sequence[float] = (1,), **floor: Any
) -> float:
    ends, least = list(accumulate(periods)), _floor(at, **floor)
    index = bisect_right(ends, at.done)
    top = least + (at.start - least) * restart_weights[index]
    return _between(top, least, 1 - (ends[index] - at.done) / periods[index])


def _cyclic(
    at: Moment,
    target_ratio: Any,
    cyclic_times: int = 1,
    step_ratio_up: float = 0.4,
    gamma: float = 1,
    anneal_strategy: str = "cos",
) -> float:
    ratios = list(target_ratio) if isinstance(target_ratio, (list, tuple)) else [target_ratio]
    peak, trough = [*ratios, ratios[0] / 1e5][:2]
    length = at.total // cyclic_times
    (cycle, inside), rise = divmod(at.done, length), int(length * step_ratio_up)

    def damped(ratio: float) -> float:
        return float(1 + (ratio - 1) * gamma**cycle)

    if inside < rise:
        return at.start * _between(1, damped(peak), inside / rise, anneal_strategy)
    # With no rise, 2.x took the fall for one and damped its other end.
    first, last = (damped(peak), trough) if rise else (peak, damped(trough))
    return at.start * _between(first, last, (inside - rise) / (length - rise), anneal_strategy)


def _one_cycle(
    at: Moment,
    values: tuple[float, float, float],
    pct_start: float = 0.3,
    three_phase: bool = False,
    anneal_strategy: str = "cos",
) -> float:
    """`values` are those at the start, at the turn and at the end."""
    turn = pct_start * at.total - 1
    steps = [0, turn, *[2 * turn] * three_phase, at.total - 1]
    stops = [*values[:2], *values[:1] * three_phase, values[2]]
    end = min(bisect_left(steps, at.done, 1), len(steps) - 1)
    share = (at.done - steps[end - 1]) / ((steps[end] - steps[end - 1]) or 1)
    return _between(stops[end - 1], stops[end], share, anneal_strategy)


def _one_cycle_rate(
    at: Moment,
    max_lr: float,
    total_steps: int | None = None,
    div_factor: float = 25,
    final_div_factor: float = 1e4,
    **shape: Any,
) -> float:
    first = max_lr / div_factor
    return _one_cycle(
        at._replace(total=total_steps or at.total), (first, max_lr, first / final_div_factor), **shape
    )


def _one_cycle_momentum(
    at: Moment, base_momentum: float = 0.85, max_momentum: float = 0.95, **shape: Any
) -> float:
    return _one_cycle(at, (max_momentum, base_momentum, max_momentum), **shape)


def _yolox(at: Moment, warm_up: int, last: int, **floor: Any) -> float:
    """After the warm-up. That and `last`, the flat end, count iterations."""
    done, end = at.done + 1, at.total - last
    return _between(at.start, _floor(at, **floor), 1 if done >= end else (done - warm_up) / (end - warm_up))


Policy = Callable[..., float]
_SHARED: dict[str, Policy] = {
    "CosineAnnealing": lambda at, **floor: _between(at.start, _floor(at, **floor), at.done / at.total),
    "LinearAnnealing": lambda at, **floor: _between(
        at.start, _floor(at, **floor), at.done / at.total, "linear"
    ),
}
RATES: dict[str, Policy] = {
    **_SHARED,
    "Fixed": lambda at: at.start,
    "Step": lambda at, gamma=0.1, **more: _step(at, gamma=gamma, **more),
    "Exp": lambda at, gamma: at.start * gamma**at.done,
    "Poly": _poly,
    "Inv": lambda at, gamma, power=1.0: at.start / (1 + gamma * at.done) ** power,
    "FlatCosineAnnealing": _flat_cosine,
    "CosineRestart": _restarts,
    "Cyclic": lambda at, target_ratio=(10, 1e-4), **more: _cyclic(at, target_ratio, **more),
    "OneCycle": _one_cycle_rate,
    "YOLOX": _yolox,
}
MOMENTA: dict[str, Policy] = {
    **_SHARED,
    "Step": lambda at, gamma=0.5, **more: _step(at, gamma=gamma, **more),
    "Cyclic": lambda at, target_ratio=(0.85 / 0.95, 1.0), **more: _cyclic(at, target_ratio, **more),
    "OneCycle": _one_cycle_momentum,
}
