"""What a checkpoint holds beside its state dict: further copies of the weights, and the optimizer."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Iterable, Mapping

from mmmigrate.findings import Code, Finding
from mmmigrate.weights.match import LoadPlan
from mmmigrate.weights.prefixes import unwrapped
from mmmigrate.weights.state import is_tensor, shapes_of
from mmmigrate.weights.tensors import carry_out
from mmmigrate.weights.unpickle import as_dict

TRAINING_STATE_DROPPED = Code(
    "training-state-dropped", "An optimizer's state does not fit converted tensors."
)
COPY_CONVERTED = Code(
    "copy-converted", "A checkpoint's second copy of the weights is converted like the first."
)
COPY_DROPPED = Code("copy-dropped", "A checkpoint's second copy of the weights cannot be converted.")

# These index the parameters by position.
_OPTIMIZERS = ("optimizer", "optimizer_state_dict", "optimizer_states")
_HOLDERS = ("state_dict", "module", "model", "shadow")


def convert_others(others: Mapping[Any, Any], plan: LoadPlan) -> tuple[dict[Any, Any], list[Finding]]:
    """The checkpoint's other entries, as they fit the converted state dict."""
    if _keeps_its_tensors(plan) and plan.changes_nothing:
        return dict(others), []
    converted, findings, file = {}, [], plan.source.name
    for name, value in others.items():
        if name == "meta" or name in _OPTIMIZERS or not _tensors(_inner(value)[1]):
            converted[name] = value
        elif (copy := _converted_copy(value, plan)) is not None:
            converted[name] = copy
            findings.append(COPY_CONVERTED.note(f"`{name}` is converted like the state dict", file))
        elif _is_of_the_model(value, plan):
            message = f"`{name}` is left out: it has some of the model's keys, but is no copy of its tensors"
            findings.append(COPY_DROPPED.warning(message, file, "save it alone, and convert that file"))
        else:
            converted[name] = value
    stale = [name for name in _OPTIMIZERS if name in others and not _keeps_its_tensors(plan)]
    if stale:
        message = f"{' and '.join(stale)} left out: that state does not fit the converted tensors"
        fix = "to resume with it, give the old file to the hook, which converts it for the running optimizer"
        findings.append(TRAINING_STATE_DROPPED.warning(message, file, fix))
    return {name: value for name, value in converted.items() if name not in stale}, findings


def _keeps_its_tensors(plan: LoadPlan) -> bool:
    """They may have other names, but have the same values and order."""
    order = [plan.moves[key].source for key in plan.target.shapes if key in plan.moves]
    kept = order == [key for key in plan.source.shapes if key not in plan.ignored] and not plan.zeros
    return kept and not plan.dequantize and not any(move.change for move in plan.moves.values())


def _inner(value: Any) -> tuple[str | None, dict[Any, Any]]:
    """The name under which an entry holds its tensors, if any, and the dict that they are in."""
    entry = as_dict(value) or {}
    holder = next((name for name in _HOLDERS if as_dict(entry.get(name))), None)
    return holder, (as_dict(entry[holder]) if holder else entry) or {}


def _tensors(inner: dict[Any, Any]) -> list[str]:
    return [key for key, value in inner.items() if isinstance(key, str) and is_tensor(value)]


def _is_of_the_model(value: Any, plan: LoadPlan) -> bool:
    names = set(unwrapped(plan.source.shapes).values())
    endings = (key.split(".", depth)[-1] for key in _tensors(_inner(value)[1]) for depth in range(3))
    return not names.isdisjoint(endings)


def _converted_copy(value: Any, plan: LoadPlan) -> dict[Any, Any] | None:
    """None unless it has the state dict's tensors, or its parameters, under one prefix of its own."""
    holder, inner = _inner(value)
    twins = _twins(_tensors(inner), plan)
    state = {source: inner[key] for key, source in twins.items()}
    prefixes = {key[: -len(source)] if key.endswith(source) else "" for key, source in twins.items()}
    if len(prefixes) != 1 or not shapes_of(state).items() <= plan.source.shapes.items():
        return None
    [prefix] = prefixes
    copy = {key: one for key, one in inner.items() if key not in twins}
    copy.update((prefix + key, tensor) for key, tensor in carry_out(_limited(plan, state), state).items())
    return {**(as_dict(value) or {}), holder: copy} if holder else copy


def _twins(keys: Iterable[str], plan: LoadPlan) -> dict[str, str]:
    """For each key that the state dict has too, wrappers apart, its name there."""
    sources = {name: key for key, name in unwrapped(plan.source.shapes).items()}
    return {key: sources[name] for key, name in unwrapped(keys).items() if name in sources}


def _limited(plan: LoadPlan, state: Mapping[str, Any]) -> LoadPlan:
    moves = {key: move for key, move in plan.moves.items() if move.source in state}
    return replace(plan, moves=moves, zeros={key: one for key, one in plan.zeros.items() if one in moves})
