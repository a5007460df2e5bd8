"""The old side's tensors beside the new model's, and the first module whose output differs."""

from __future__ import annotations

from typing import Any, Iterator, Mapping

from mmmigrate.findings import MigrateError
from mmmigrate.runtime.models import describe_model
from mmmigrate.verify.training.compare import close
from mmmigrate.weights import tensors
from mmmigrate.weights.match import match
from mmmigrate.weights.read import state_info_of
from mmmigrate.weights.report import findings, incomplete
from mmmigrate.weights.state import find_state

_INPUT, _OUTPUT = 2e-3, 1e-4


class Pairing:
    """Which tensor of the old model each one of the new model comes from."""

    def __init__(self, model: Any, checkpoint: str) -> None:
        content = tensors.load(checkpoint)
        target, versions = describe_model(model)
        self.plan = match(state_info_of(content, checkpoint), target, ())
        for finding in findings(self.plan):
            if finding.severity == "error":
                raise MigrateError(finding)
        if self.plan.missing or self.plan.misfits:
            raise MigrateError(incomplete(self.plan))
        state: Any = tensors.carry_out(self.plan, find_state(content)[1])
        state._metadata, self.state = versions, state

    def old_name(self, name: str) -> str | None:
        return self.plan.moves[name].source if name in self.plan.moves else None

    def converted(self, old: Mapping[str, Any]) -> dict[str, Any]:
        moves = self.plan.moves.items()
        return {name: tensors.moved(move, old[move.source]) for name, move in moves if move.source in old}

    def renamed(self, old: Mapping[str, Any]) -> dict[str, Any]:
        return {name: old[move.source] for name, move in self.plan.moves.items() if move.source in old}


def norm(tensor: Any) -> float:
    return float(tensor.detach().float().norm())


def take_over_image(old: Any, new: Any) -> bool:
    """If two images differ by no more than two releases of OpenCV do, the new one becomes the old one."""
    is_equal = old.shape == new.shape
    is_equal = is_equal and bool((old.float() - new).abs().mean() <= _INPUT * old.float().std() + 1e-6)
    if is_equal:
        new.data.copy_(old)
    return is_equal


def first_other_module(old: Mapping[str, Any], new: Mapping[str, Any]) -> str | None:
    """Of two traces. A module that the new release names or calls otherwise is passed over."""

    def others() -> Iterator[str]:
        for name, calls in new.items():
            pairs = zip(old[name], calls) if len(old.get(name, ())) == len(calls) else ()
            if any(was[0] == now[0] and not close(was[1], now[1], _OUTPUT, 1e-7) for was, now in pairs):
                yield name

    return next(others(), None)
