"""Each policy of 2.x as schedulers of 3.x. A policy takes the settings that it uses out of the old dict."""

from __future__ import annotations

import math
from itertools import accumulate
from typing import Any, Callable

from mmmigrate.rules.rule import NOT_STATIC
from mmmigrate.rules.v2_to_v3.schedule import Schedule, Unknown, numeric, one_more
from mmmigrate.source.tree import ConfigDict, Opaque, as_list, is_number, opaque_values, place, replacing

_MAX_CYCLES = 100
# 3.x cuts `begin * iterations per epoch` to an integer, so this much less is one iteration earlier.
_ONE_ITERATION = 1e-8


def _step(schedule: Schedule) -> list[ConfigDict]:
    old = schedule.old
    steps, gamma = old.pop("step", None), old.pop("gamma", 0.1 if schedule.parameter == "LR" else 0.5)
    if steps is None:
        raise Unknown("`step`")
    name = f"min_{schedule.parameter.lower()}"
    if old.get(name) and not _stays_above(schedule, steps, gamma, old[name]):
        schedule.differs(f"3.x's steps have no floor, so they can go below `{name}={old[name]}`", name)
    old.discard(name)
    has_unknown_step = isinstance(steps, (list, tuple)) and len(steps) > 1 and any(opaque_values(steps))
    if has_unknown_step or (isinstance(steps, Opaque) and steps.may_be_container):
        message = "`step` is known only when the config runs, and is taken to be a list in rising order"
        schedule.migration.report(
            NOT_STATIC.error(message, place(steps), "check that it is, or write it out")
        )
        return [schedule.scheduler("MultiStep", milestones=steps, gamma=gamma)]
    if not isinstance(steps, (list, tuple)):
        return [schedule.scheduler("Step", step_size=steps, gamma=gamma)]
    if all(map(is_number, steps)) and list(steps) != sorted(steps):
        # 2.x stopped at the first step that was still ahead.
        steps = replacing(steps, list(accumulate(steps, max)))
    return [schedule.scheduler("MultiStep", milestones=steps, gamma=gamma)]


def _stays_above(schedule: Schedule, steps: Any, gamma: Any, floor: Any) -> bool:
    known = isinstance(steps, (list, tuple)) and all(map(is_number, (gamma, floor, schedule.start)))
    return known and bool(schedule.start * schedule.least_factor * min(gamma, 1) ** len(steps) >= floor)


def _exponential(schedule: Schedule) -> list[ConfigDict]:
    return [schedule.scheduler("Exponential", gamma=schedule.old.pop("gamma", 1))]


def _inverse(schedule: Schedule) -> list[ConfigDict]:
    schedule.differs("3.x has no policy 'inv'")
    schedule.old.discard("gamma", "power")
    return []


def _note_floor(schedule: Schedule, floor: dict[str, Any]) -> None:
    """2.x's warm-up scaled the whole rate. 3.x anneals the scaled rate towards the unscaled floor."""
    if schedule.warms_up and any(value != 0 for value in floor.values()):
        when = "if the warm-up outlasts the first epoch, " if schedule.by_epoch else ""
        schedule.differs(
            f"{when}3.x anneals towards the full minimum as it warms up, so rates are a bit higher"
        )


def _to_the_end(schedule: Schedule, name: str, **arguments: Any) -> list[ConfigDict]:
    if schedule.converts:
        schedule.differs("3.x reaches the final value one iteration earlier, on the last one")
    end = schedule.total() if schedule.converts else one_more(schedule.total())
    return [schedule.spanning(name, **arguments, begin=0, end=end)]


def _poly(schedule: Schedule) -> list[ConfigDict]:
    floor = schedule.floor()
    _note_floor(schedule, floor)
    return _to_the_end(schedule, "Poly", power=schedule.old.pop("power", 1.0), **floor)


def _linear(schedule: Schedule) -> list[ConfigDict]:
    floor = schedule.floor()
    if "eta_min_ratio" in floor:
        ratio = floor["eta_min_ratio"]
        if not is_number(ratio) or ratio <= 1:
            return _to_the_end(schedule, "Linear", start_factor=1.0, end_factor=ratio)
        return _phase(
            schedule, (0, numeric(schedule.length, "the length of the run")), (1, ratio), linear=True
        )
    _note_floor(schedule, floor)
    return _to_the_end(schedule, "Poly", power=1.0, **floor)


def _cosine(schedule: Schedule) -> list[ConfigDict]:
    floor = schedule.floor()
    _note_floor(schedule, floor)
    total = schedule.total()
    return [schedule.spanning("CosineAnnealing", T_max=total, **floor, begin=0, end=total)]


def _flat_cosine(schedule: Schedule) -> list[ConfigDict]:
    total = numeric(schedule.length, "the length of the run")
    begin = round(total * schedule.number("start_percent", 0.75), 9)
    if not schedule.converts or begin % 1 == 0:
        begin = round(begin)
    else:
        schedule.differs("the flat part ends inside an epoch, where 3.x can be one iteration off")
    floor = schedule.floor()
    if begin >= total:
        return []
    return [
        schedule.spanning("CosineAnnealing", T_max=round(total - begin, 9), **floor, begin=begin, end=total)
    ]


def _cosine_restart(schedule: Schedule) -> list[ConfigDict]:
    old, floor = schedule.old, schedule.floor()
    _note_floor(schedule, floor)
    weights, has_floor = old.pop("restart_weights", [1]), any(value != 0 for value in floor.values())
    if _may_restart_in_warmup(schedule):
        if not has_floor and all(is_number(weight) and 0 < weight <= 1 for weight in as_list(weights)):
            return _restarts_as_factors(schedule, old.pop("periods"), as_list(weights))
        message = "if the warm-up outlasts the first period, 3.x restarts at the full rate and goes on rising"
        schedule.differs(message, "warmup")
    if has_floor and any(weight != 1 for weight in as_list(weights)):
        # 2.x weighted the part above the floor, and 3.x weights the whole.
        share = numeric(next(iter(floor.values())), "the minimum")
        if "eta_min" in floor:
            if schedule.least_factor != 1:
                message = "parameters with a rate of their own restart a little lower or higher than in 2.x"
                schedule.differs(message, "restart_weights")
            share /= numeric(schedule.start or None, "the optimizer's `lr`")
        weights = [
            round(share + numeric(weight, "`restart_weights`") * (1 - share), 12)
            for weight in as_list(weights)
        ]
    return [
        schedule.scheduler("CosineRestart", periods=old.pop("periods", []), restart_weights=weights, **floor)
    ]


def _may_restart_in_warmup(schedule: Schedule) -> bool:
    periods, length = as_list(schedule.old.get("periods")), schedule.old.get("warmup_iters")
    if not (schedule.warms_up and len(periods) > 1 and all(map(is_number, (*periods, length)))):
        return False
    in_one_unit = schedule.by_epoch == bool(schedule.old.get("warmup_by_epoch"))
    return not in_one_unit or bool(periods[0] <= length)


def _restarts_as_factors(schedule: Schedule, periods: list[int], weights: list[float]) -> list[ConfigDict]:
    """CosineRestart sets the rate afresh, which loses the warm-up's factor. These only multiply it."""
    schedulers = [schedule.scheduler("Constant", factor=weights[0], begin=0, end=1)] * (weights[0] != 1)
    for index, (period, end) in enumerate(zip(periods, accumulate(periods))):
        schedulers.append(schedule.scheduler("CosineAnnealing", T_max=period, begin=end - period, end=end))
        if index + 1 < min(len(periods), len(weights)):
            reached = weights[index] * (1 + math.cos(math.pi * (period - 1) / period)) / 2
            jump = round(weights[index + 1] / reached, 9)
            schedulers.append(schedule.scheduler("Exponential", gamma=jump, begin=end - 1, end=end + 1))
    return schedulers


def _phase(
    schedule: Schedule, span: tuple[Any, Any], ratios: tuple[float, float], linear: bool
) -> list[ConfigDict]:
    """Anneal from one multiple of the optimizer's value to another, which the next phase starts at."""
    (begin, end), (first, last) = (round(x, 9) for x in span), (round(x, 12) for x in ratios)
    if end <= begin:
        return []
    period = round(end - begin, 9)
    top = max(first, last) if linear else first
    restart = dict(periods=[period], restart_weights=[top], eta_min_ratio=top if linear else last)
    head_settings = [schedule.spanning("CosineRestart", **restart, begin=begin, end=end)]
    if linear:
        if schedule.converts:
            schedule.differs("3.x reaches the end of each linear phase one iteration earlier")
        # A restart of one step only sets the value.
        head_settings[0].update(periods=[_ONE_ITERATION if schedule.converts else 1])
        stop = end if schedule.converts else end + 1
        # Factors, unlike a target value, hold for parameters of every rate. They cannot be over 1.
        factors = dict(start_factor=first / top, end_factor=last / top)
        head_settings.append(schedule.spanning("Linear", **factors, begin=begin, end=stop))
    if schedule.converts and (begin % 1 or end % 1):
        schedule.differs("a phase ends inside an epoch, where 3.x can be an iteration off for each cycle")
    return head_settings


def _cyclic(schedule: Schedule) -> list[ConfigDict]:
    total = numeric(schedule.length, "the length of the run")
    default = (10, 1e-4) if schedule.parameter == "LR" else (0.85 / 0.95, 1.0)
    targets = [
        numeric(value, "`target_ratio`") for value in as_list(schedule.old.pop("target_ratio", default))
    ]
    if not targets:
        raise Unknown("`target_ratio`")
    peak, trough = (*targets, targets[0] / 1e5)[:2]
    cycles, gamma = schedule.number("cyclic_times", 1), schedule.number("gamma", 1)
    if not 1 <= cycles <= min(_MAX_CYCLES, _MAX_CYCLES if schedule.converts else total):
        raise Unknown(f"`cyclic_times` between 1 and {_MAX_CYCLES}")
    length = total / cycles if schedule.converts else total // cycles
    rise = schedule.number("step_ratio_up", 0.4) * length
    rise = rise if schedule.converts else int(rise)
    linear = schedule.old.pop("anneal_strategy", "cos") == "linear"
    schedulers: list[ConfigDict] = []
    cycle = 0
    while round(cycle * length, 9) < total:
        begin, top = cycle * length, 1 + (peak - 1) * gamma**cycle
        schedulers += _phase(schedule, (begin, begin + rise), (1, top), linear)
        # With no rise, 2.x took the fall for one and scaled its other end.
        fall = (top, trough) if rise else (peak, 1 + (trough - 1) * gamma**cycle)
        schedulers += _phase(schedule, (begin + rise, begin + length), fall, linear)
        cycle += 1
    return schedulers


def _one_cycle(schedule: Schedule) -> list[ConfigDict]:
    if schedule.parameter == "Momentum":
        return _one_cycle_momentum(schedule)
    old, arguments = schedule.old, ConfigDict()
    old.move("max_lr", arguments, "eta_max")
    for key in ("pct_start", "anneal_strategy", "div_factor", "final_div_factor", "three_phase"):
        old.move(key, arguments)
    steps = old.pop("total_steps", None)
    if steps is not None:
        return [schedule.scheduler("OneCycle", **arguments, total_steps=steps)]
    return [schedule.spanning("OneCycle", **arguments, begin=0, end=schedule.total())]


def _one_cycle_momentum(schedule: Schedule) -> list[ConfigDict]:
    total = numeric(schedule.length, "the length of the run")
    start = numeric(schedule.start or None, "the optimizer's momentum")
    low, high = schedule.number("base_momentum", 0.85) / start, schedule.number("max_momentum", 0.95) / start
    turn = round(schedule.number("pct_start", 0.3) * total, 9)
    linear = schedule.old.pop("anneal_strategy", "cos") == "linear"
    if schedule.converts or turn % 1:
        schedule.differs("the momentum turns and ends up to two iterations later than in 2.x")
    if not schedule.converts:
        turn, total = int(turn) - (turn % 1 == 0), total - 1
    end = 2 * turn if schedule.old.pop("three_phase", False) else total
    phases = _phase(schedule, (0, turn), (high, low), linear) + _phase(
        schedule, (turn, end), (low, high), linear
    )
    return phases + _phase(schedule, (end, schedule.length), (high, high), linear=False)


def _yolox(schedule: Schedule) -> list[ConfigDict]:
    old, floor = schedule.old, schedule.floor()
    end = numeric(schedule.length, "the length of the run") - schedule.number("num_last_epochs")
    length = numeric(old.get("warmup_iters", 0), "`warmup_iters`") if old.get("warmup") else 0
    in_epochs = bool(old.get("warmup_by_epoch")) or not length
    if not (schedule.converts and in_epochs and length and old.get("warmup_ratio", 0.1) == 1):
        schedule.differs(
            "3.x follows this policy only with by_epoch=False, warmup_by_epoch=True, warmup_ratio=1"
        )
    converted = dict(by_epoch=True, convert_to_iter_based=True)
    unit = converted if in_epochs else dict(by_epoch=False)
    schedulers = [ConfigDict(type="QuadraticWarmupLR", begin=0, end=length, **unit)] if length else []
    begin = length if in_epochs else 0
    if end > begin:
        # 2.x counted from 1 here, so its cosine starts on the last iteration of the warm-up.
        early = round(begin - _ONE_ITERATION, 8) if begin else 0
        schedulers.append(
            ConfigDict(
                type="CosineAnnealingLR", T_max=end - begin, **floor, begin=early, end=end, **converted
            )
        )
    else:
        schedule.differs("the warm-up and `num_last_epochs` fill the run, so 3.x never anneals")
    return schedulers


POLICIES: dict[str, Callable[[Schedule], list[ConfigDict]]] = {
    "Fixed": lambda schedule: [],
    "Step": _step,
    "Exp": _exponential,
    "Poly": _poly,
    "Inv": _inverse,
    "LinearAnnealing": _linear,
    "CosineAnnealing": _cosine,
    "FlatCosineAnnealing": _flat_cosine,
    "CosineRestart": _cosine_restart,
    "Cyclic": _cyclic,
    "OneCycle": _one_cycle,
    "YOLOX": _yolox,
}
