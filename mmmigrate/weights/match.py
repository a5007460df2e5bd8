"""Maps a checkpoint's keys onto a model's, by names and shapes alone."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Iterable, Mapping, NamedTuple, Sequence, Tuple

from mmmigrate.findings import BAD_OPTION, Code, Finding
from mmmigrate.knowledge.releases import V3, Release
from mmmigrate.knowledge.tensors import ADDED_BIAS, HEAD_SWAPS, RENAMES
from mmmigrate.weights.classes import row_changes
from mmmigrate.weights.columns import Columns, column_changes
from mmmigrate.weights.prefixes import WRAPPERS, Prefix, candidates, unwrapped
from mmmigrate.weights.renames import Name, later_names
from mmmigrate.weights.rows import Rows
from mmmigrate.weights.state import PACKED, Shape, StateInfo, agree

AMBIGUOUS = Code("ambiguous-keys", "A checkpoint's keys fit the model equally well in two ways.")

KeyRules = Sequence[Tuple[str, str]]
"""Regular expressions and their replacements, as in mmcv's `revise_keys`."""

COUNTER = "num_batches_tracked"
EMA_COPY = "the EMA hook's second copy"
_OBSERVERS = re.compile(
    r"(?<![^.])(zero_point$|_packed_params\.dtype$|activation_post_process\.|weight_fake_quant\.)"
)
_EMA_KEY = re.compile(r"(module\.)?ema_\w+")
# A semi-supervised detector starts both of its copies from one checkpoint.
_TWINS = {"student.", "teacher."}


class Move(NamedTuple):
    """Where a tensor of the model comes from."""

    source: str
    steps: tuple[str, ...] = ()
    change: Rows | Columns | None = None
    part: int | None = None
    """Its place in a packed pair."""


@dataclass
class LoadPlan:
    """Each key of the checkpoint is in a move, `ignored` or `unexpected`."""

    source: StateInfo
    target: StateInfo
    moves: dict[str, Move] = field(default_factory=dict)
    """By the model's key."""
    misfits: dict[str, Move] = field(default_factory=dict)
    """Moves that the names call for and the shapes forbid."""
    ignored: dict[str, str] = field(default_factory=dict)
    """Keys that the model has no use for, and what they are."""
    unexpected: list[str] = field(default_factory=list)
    dropped: set[str] = field(default_factory=set)
    """Those of `unexpected` that the user renamed to nothing."""
    missing: list[str] = field(default_factory=list)
    zeros: dict[str, str] = field(default_factory=dict)
    """Biases that a later release added -> the model's key for their weight."""
    findings: list[Finding] = field(default_factory=list)
    """An error here means that the plan must not be carried out."""
    dequantize: bool = False
    prefix: Prefix = field(default_factory=Prefix)

    @property
    def changes_nothing(self) -> bool:
        moves = (*self.moves.values(), *self.misfits.values())
        return not (self.dequantize or self.zeros or any(move.steps for move in moves))

    @property
    def mapped(self) -> list[str]:
        """The model's keys that stock loaders would miss or misread. They strip only one `module.`."""
        moves = self.moves.items()
        return [key for key, move in moves if move.change or move.source not in (key, f"module.{key}")]

    def share(self, loaded: Iterable[str]) -> tuple[float, float]:
        """What part of the checkpoint's tensors these are, and what part of the model's."""
        count = _count(loaded)
        offered = _count(key for key in self.source.shapes if key not in self.ignored)
        return count / max(offered, 1), count / max(_count(self.target.shapes), 1)


class _Entry(NamedTuple):
    """A tensor on offer."""

    move: Move
    shape: Shape
    names: list[Name]


def match(source: StateInfo, target: StateInfo, rename: KeyRules = ()) -> LoadPlan:
    """The best way to load `source` into `target`. Shapes may be unknown on either side."""
    rows, doubts = row_changes(source, target)
    changes: dict[str, Rows | Columns] = {**rows, **column_changes(source, target)}
    if not changes and not rename and source.shapes == target.shapes:
        return LoadPlan(source, target, {key: Move(key) for key in target.shapes}, findings=doubts)
    plan = LoadPlan(source, target)
    plan.dequantize = _is_quantized(source.shapes) and not _is_quantized(target.shapes)
    if plan.dequantize:
        plan.ignored = dict.fromkeys(_quantization_keys(source.shapes), "quantization's scale and zero_point")
    entries = _entries(plan, changes, rename)
    slots = {name: key for key, name in unwrapped(target.shapes).items()}
    prefixes = (*_best_prefixes(plan, entries, slots), Prefix())
    plan.prefix = prefixes[0]
    for prefix in prefixes:
        _assign(plan, entries, slots, prefix)
    if not plan.moves:
        _assign_flattened(plan)
    _account(plan)
    # The order of classes is nothing to a backbone.
    if any("_head." in move.source for move in plan.moves.values()):
        plan.findings[:0] = doubts
    return plan


def upgraded(source: StateInfo, release: Release, rename: KeyRules = ()) -> StateInfo:
    """The keys that `release` has for the model in `source`, for when no model is at hand."""
    dropped = _quantization_keys(source.shapes)
    keys = [key for key in source.shapes if key not in dropped]
    if release.has_mmengine:
        keys = [key for key in keys if not _EMA_KEY.fullmatch(key)] or keys
    names = _names(keys, rename)
    later_names(names, [step for step in RENAMES if step.since <= release])
    wanted = []
    for chain in names.values():
        name = chain[-1].text
        packed = name.endswith(PACKED)
        wanted += [name[: -len(PACKED)] + leaf for leaf in (".weight", ".bias")] if packed else [name]
        bias = name[: -len("weight")] + "bias"
        wanted += [bias] if ADDED_BIAS.search(bias) else []
    if any(key.startswith("model.backbone.") for key in wanted):
        wanted = [key[len("model.") :] for key in wanted if key.startswith("model.")]
    return StateInfo(dict.fromkeys(wanted), release=release)


def renamed_as_asked(keys: Iterable[str], rename: KeyRules) -> dict[str, str]:
    revised = {key: key for key in keys}
    for pattern, replacement in rename:
        try:
            revised = {key: re.sub(pattern, replacement, name) for key, name in revised.items()}
        except (re.error, IndexError) as error:
            raise BAD_OPTION.refusal(f"cannot rename {pattern!r} to {replacement!r}: {error}") from None
    return revised


def _names(keys: Sequence[str], rename: KeyRules) -> dict[str, list[Name]]:
    """A key that is renamed to nothing is left out."""
    revised = {key: name for key, name in renamed_as_asked(keys, rename).items() if name}
    owners: dict[str, str] = {}
    for key, name in revised.items():
        if owners.setdefault(name, key) != key:
            raise BAD_OPTION.refusal(f"the rename rules give both {owners[name]} and {key} the name {name}")
    bare = unwrapped(revised.values())
    return {
        key: [Name(bare[name], ("renamed as asked",) if name != key else ())] for key, name in revised.items()
    }


def _entries(plan: LoadPlan, changes: Mapping[str, Rows | Columns], rename: KeyRules) -> list[_Entry]:
    shapes = plan.source.shapes
    names = _names([key for key in shapes if key not in plan.ignored], rename)
    plan.dropped = shapes.keys() - plan.ignored.keys() - names.keys()
    later_names(names, RENAMES)
    for swap in HEAD_SWAPS if (plan.target.release or V3).has_mmengine else ():
        later_names(names, [swap])
    entries = []
    for key, chain in names.items():
        shape, change = shapes[key], changes.get(key)
        if plan.dequantize and key.endswith(PACKED):
            for part, (leaf, size) in enumerate([(".weight", shape), (".bias", shape and shape[:1])]):
                unpacked = [Name(text.replace(PACKED, leaf), (*steps, "unpacked")) for text, steps in chain]
                entries.append(_Entry(Move(key, part=part), size, unpacked))
        else:
            entries.append(_Entry(Move(key, change=change), change.shape(shape) if change else shape, chain))
    return entries


def _best_prefixes(plan: LoadPlan, entries: list[_Entry], slots: dict[str, str]) -> list[Prefix]:
    """The prefix that loads the most, if it beats the names as they are and loads a real part of a side."""

    def attempt(prefix: Prefix) -> dict[str, Move]:
        trial = LoadPlan(plan.source, plan.target)
        _assign(trial, entries, slots, prefix)
        return trial.moves

    plain = _count(attempt(Prefix()))
    if 2 * plain > _count(slots):
        return []
    offered = [(name.text, entry.shape) for entry in entries for name in entry.names]
    wanted = {name: plan.target.shapes[key] for name, key in slots.items()}
    trials = {prefix: attempt(prefix) for prefix in candidates(offered, wanted)}
    most = max(map(_count, trials.values()), default=0)
    best = [prefix for prefix, moves in trials.items() if _count(moves) == most]
    if most <= plain or max(plan.share(trials[best[0]])) < 0.25:
        return []
    best.sort(key=lambda prefix: not prefix.is_customary)
    outcomes = {
        frozenset((key, move.source) for key, move in trials[prefix].items()): prefix for prefix in best[::-1]
    }
    return _break_tie(plan, sorted(outcomes.values()), most)


def _break_tie(plan: LoadPlan, best: list[Prefix], most: int) -> list[Prefix]:
    if len(best) == 2 and best[0].strip == best[1].strip and {prefix.add[:8] for prefix in best} == _TWINS:
        return best
    own = [prefix for prefix in best if not prefix.is_copy]
    if len(best) > 1 and len(own) == 1 and own[0].is_customary:
        others = ", or ".join(str(prefix) for prefix in best if prefix.is_copy)
        message = f"the customary rule is taken, {own[0]}; as many tensors fit if you {others}"
        plan.findings.append(AMBIGUOUS.note(message, plan.source.name))
        return own
    if len(best) > 1:
        plan.findings.append(_ambiguous(best, most, plan.source.name))
    return best[:1]


def _ambiguous(prefixes: list[Prefix], count: int, file: str | None) -> Finding:
    ways = ", or ".join(map(str, prefixes))
    pattern, new = "^(module[.])?" + prefixes[0].strip.replace(".", "[.]"), prefixes[0].add
    fix = f"choose one: --rename {pattern!r} {new!r}, or rename=[({pattern!r}, {new!r})] for the hook"
    return AMBIGUOUS.error(f"{count} tensors fit in more than one way: {ways}", file, fix)


def _assign(plan: LoadPlan, entries: list[_Entry], slots: dict[str, str], prefix: Prefix) -> None:
    """Give each free key of the model the tensor that has its name under `prefix`."""
    placed = {move.source for move in (*plan.moves.values(), *plan.misfits.values())}
    waiting = entries if any(prefix) else [entry for entry in entries if entry.move.source not in placed]
    first = (str(prefix),) if any(prefix) else ()
    siblings = {entry.names[0].text.rpartition(".")[0] for entry in entries}
    # Every exact name is served before any that needs a level added or removed.
    for fusing in (False, True):
        unplaced = []
        for entry in waiting:
            names = _fused_names(entry.names[0], siblings) if fusing else entry.names
            for text, steps in names:
                key = (
                    slots.get(prefix.add + text[len(prefix.strip) :])
                    if text.startswith(prefix.strip)
                    else None
                )
                if key is not None and key not in plan.moves and key not in plan.misfits:
                    fits = agree(entry.shape, plan.target.shapes[key])
                    (plan.moves if fits else plan.misfits)[key] = _move(entry.move, key, (*first, *steps))
                    break
            else:
                unplaced.append(entry)
        waiting = unplaced


def _fused_names(name: Name, modules: set[str]) -> list[Name]:
    """Fusing puts a layer first in a Sequential, and quantizing takes it out again."""
    module, _, leaf = name.text.rpartition(".")
    names = [Name(f"{module}.0.{leaf}", (*name.steps, "a level added by fusing"))]
    # With a norm layer still beside it, this one has not been fused.
    if module.endswith(".0") and module[:-1] + "1" not in modules:
        names.append(Name(f"{module[:-2]}.{leaf}", (*name.steps, "a level of fusing removed")))
    return names if leaf in ("weight", "bias") else []


def _move(move: Move, key: str, steps: tuple[str, ...]) -> Move:
    had, has = "".join(WRAPPERS.findall(move.source)), "".join(WRAPPERS.findall(key))
    wrappers = (str(Prefix(had, has)),) if had != has else ()
    steps = (*wrappers, *steps, *([move.change.reason] if move.change else []))
    return move._replace(steps=steps or (("a wrapper moved",) if key != move.source else ()))


def _assign_flattened(plan: LoadPlan) -> None:
    """The EMA hooks of 2.x name their copies `ema_` and the key, with underscores for its dots."""
    copies = {name: key for key, name in unwrapped(plan.source.shapes).items()}
    for key, shape in plan.target.shapes.items():
        source = copies.get("ema_" + key.replace(".", "_"))
        if source and key not in plan.misfits and agree(plan.source.shapes[source], shape):
            plan.moves[key] = Move(source, ("strip `ema_` and restore the dots",))


def _account(plan: LoadPlan) -> None:
    used = {move.source for move in (*plan.moves.values(), *plan.misfits.values())}
    for key in plan.source.shapes:
        if key in used or key in plan.ignored:
            continue
        if key.endswith(COUNTER):
            plan.ignored[key] = COUNTER
        elif _EMA_KEY.fullmatch(key) and plan.moves:
            plan.ignored[key] = EMA_COPY
        else:
            plan.unexpected.append(key)
    absent = (key for key in plan.target.shapes if key not in plan.moves and key not in plan.misfits)
    for key in absent:
        weight = key[: -len("bias")] + "weight"
        if ADDED_BIAS.search(key) and weight in plan.moves:
            plan.zeros[key] = weight
        elif not key.endswith(COUNTER):
            plan.missing.append(key)


def _is_quantized(keys: Iterable[str]) -> bool:
    return any(key.endswith("zero_point") for key in keys)


def _quantization_keys(keys: Mapping[str, Shape]) -> dict[str, None]:
    """`scale` counts only beside a `zero_point`: FCOS has a learned one of its own."""
    return dict.fromkeys(
        key
        for key in keys
        if _OBSERVERS.search(key) or (key.endswith("scale") and key[: -len("scale")] + "zero_point" in keys)
    )


def _count(keys: Iterable[str]) -> int:
    return sum(not key.endswith(COUNTER) for key in keys)
