"""What the custom hooks change, and what the project's own code prints."""

from __future__ import annotations

import builtins
import contextlib
import functools
import logging
import math
import os
import re
import sys
import time
from typing import Any, Callable, Iterator

from mmmigrate.verify.recorder.samples import pipelines_of
from mmmigrate.verify.side.job import Job
from mmmigrate.verify.side.process import own_name

_STAGES = [
    f"{when}_{what}"
    for when in ("before", "after")
    for what in ("run", "train", "train_epoch", "train_iter", "val_epoch")
]
# Addresses, dates and times of day.
_CHANCE = re.compile(
    r"0x[0-9a-f]{6,}|\d{4}[-/]?\d\d[-/]?\d\d[_ T-]?\d\d[:-]?\d\d[:-]?\d\d([.,]\d+)?|\d\d:\d\d:\d\d"
)
_PASSES_ON = re.compile(r"logging[/\\]\w+\.py$|logging\.py$")
_MOST_LINES = 1000


class OwnCode:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.hooks: list[str] = []
        self.effects: list[list[Any]] = []
        """The step, the hook, its method, what that changed, and for weights by how much."""
        self.printed: list[list[Any]] = []
        """The file, the line and the text."""
        self._depth = self._clock = 0
        self._overhear()

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def _caller(self) -> tuple[str, int] | None:
        frame: Any = sys._getframe(2)
        while self._depth and frame.f_back and _PASSES_ON.search(frame.f_code.co_filename):
            frame = frame.f_back
        name = own_name(frame.f_code.co_filename, self.job) if self._depth else None
        return (name, frame.f_lineno) if name and "adapters" not in name.split(os.sep) else None

    def _note(self, place: tuple[str, int] | None, text: Callable[[], str]) -> None:
        if place and len(self.printed) < _MOST_LINES:
            said = text()
            for folder in (*self.job.roots, self.job.scratch):
                said = said.replace(folder, "...")
            self.printed.append([*place, _CHANCE.sub("...", said)[:2000]])

    def _overhear(self) -> None:
        stock_print, stock_log = builtins.print, logging.Logger._log

        def print_(*values: Any, **options: Any) -> None:
            self._note(self._caller(), lambda: " ".join(map(str, values)))
            stock_print(*values, **options)

        def log(logger: Any, level: int, message: Any, values: Any, *more: Any, **options: Any) -> None:
            self._note(self._caller(), lambda: str(message) % values if values else str(message))
            stock_log(logger, level, message, values, *more, **options)

        builtins.print, logging.Logger._log = print_, log  # type: ignore[assignment]
        for name in ("time", "perf_counter", "monotonic"):
            setattr(time, name, self._steady(getattr(time, name)))

    def _steady(self, clock: Callable[[], float]) -> Callable[..., float]:
        """For own code, each look at the clock is a second after the last."""

        def read(*_: Any) -> float:
            name = sys._getframe(1).f_code.co_filename
            if not (self._depth and own_name(name, self.job)) or "adapters" in name.split(os.sep):
                return clock()
            self._clock += 1
            return float(self._clock)

        return read

    def files(self) -> list[str]:
        """The names of the project's modules that are imported."""
        paths = [
            vars(module).get("__file__")
            for module in list(sys.modules.values())
            if hasattr(module, "__dict__")
        ]
        return sorted(
            {os.path.basename(path) for path in paths if isinstance(path, str) and own_name(path, self.job)}
        )

    def watch(self, hook: Any, state: Callable[[Any], dict[str, Any]], step: Callable[[], int]) -> None:
        """`state` takes the runner, and gives a fingerprint of each thing that a hook may change."""
        name = type(hook).__name__
        self.hooks.append(name)

        def call(stage: str, method: Any, runner: Any, *arguments: Any, **options: Any) -> Any:
            before, lines = state(runner), len(self.printed)
            with self.listening():
                result = method(runner, *arguments, **options)
            after = state(runner)
            changed = [key for key, value in after.items() if value != before[key]]
            changed += ["output"] * (len(self.printed) > lines)
            amounts = dict(weights=f"{after['weights'] - before['weights']:.2e}")
            self.effects += [[step(), name, stage, key, amounts.get(key)] for key in changed]
            return result

        for stage in _STAGES:
            if hasattr(hook, stage):
                setattr(hook, stage, functools.partial(call, stage, getattr(hook, stage)))


def fingerprints(model: Any, optimizer: Any, dataset: Any, runner: Any) -> dict[str, Any]:
    def glance(tensors: Any) -> float:
        starts = (one.detach().flatten()[:16].tolist() for one in tensors if hasattr(one, "detach"))
        return math.fsum(abs(value) for start in starts for value in start)

    def plain(holder: Any) -> str:
        simple = (bool, int, float, str, tuple, list)
        values = [item for item in getattr(holder, "__dict__", {}).items() if item[0] != "training"]
        return repr([item for item in values if isinstance(item[1], simple) and len(repr(item[1])) < 500])

    steps = [step for pipeline in pipelines_of(dataset) for step in pipeline]
    outputs = getattr(runner, "__dict__", {}).get("outputs")
    return dict(
        weights=glance(model.state_dict().values()),
        gradients=glance(tensor.grad for tensor in model.parameters()),
        modes=[module.training for module in model.modules()],
        trainable=[tensor.requires_grad for tensor in model.parameters()],
        settings=[plain(module) for module in model.modules()],
        rates=repr([{**group, "params": len(group["params"])} for group in optimizer.param_groups]),
        pipeline=[*map(plain, steps), repr(getattr(dataset, "_skip_type_keys", None))],
        loss=repr(outputs.get("loss")) if isinstance(outputs, dict) else None,
    )
