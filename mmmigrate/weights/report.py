"""A plan as a few lines, and as findings. Both commands and the hook say the same."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Iterable, Sequence

from mmmigrate.findings import Code, Finding, has_errors
from mmmigrate.weights.cascades import NO_BACKGROUND_BOX
from mmmigrate.weights.match import COUNTER, EMA_COPY, LoadPlan
from mmmigrate.weights.misfits import other_settings, shapes, trained_classes
from mmmigrate.weights.releases import release_of

NOTHING_FITS = Code("nothing-fits", "Next to none of a checkpoint's tensors belong to the model.")
OTHER_CLASSES = Code("other-class-count", "A head was trained for another number of classes.")
SHAPES_DIFFER = Code("shapes-differ", "Tensors have the model's names but other shapes.")
INCOMPLETE = Code("incomplete-checkpoint", "A checkpoint does not hold every tensor of the model.")
MISSING_KEYS = Code("missing-keys", "The checkpoint has no tensors for a part of the model.")
BACKBONE_UNFIT = Code(
    "backbone-does-not-fit", "Next to none of a checkpoint's backbone loads into the model's."
)
EMA_LEFT_OUT = Code("ema-left-out", "The tensors of a 2.x EMA hook are not loaded, and resuming needs them.")
LAYERS_LEFT_OUT = Code("layers-left-out", "The model lacks layers that the loaded ones were trained with.")

COMPUTES_OTHERWISE = (LAYERS_LEFT_OUT.name, NO_BACKGROUND_BOX.name)
"""With these every tensor of the model may load, and it still does not detect as it was trained to."""

_CLASS_LAYER = re.compile(r"cls|class|logits|fc_reg|fc_mask_iou|heatmap|convs_pred|cum_samples|center_prior")
_BACKBONE = re.compile(r"(?<![^.])backbone\.")
_MAX_GROUPS = 4
_OWN_CONFIG = "use the config that it was trained with"


@dataclass(frozen=True)
class WeightsReport:
    """How a checkpoint fits a model. Each key of the checkpoint is in exactly one of the first four."""

    loaded: dict[str, str]
    """The model's key -> the checkpoint's."""
    mismatched: dict[str, str]
    """The same for tensors whose shapes differ."""
    ignored: tuple[str, ...]
    """Keys that no model needs, such as quantization's scales."""
    unexpected: tuple[str, ...]
    missing: tuple[str, ...]
    """Keys of the model that nothing in the checkpoint answers."""
    rules: dict[str, int]
    """Each rule, and the number of tensors that it applies to."""
    summary: str
    findings: tuple[Finding, ...]


def report(plan: LoadPlan, more: Sequence[Finding] = ()) -> WeightsReport:
    return WeightsReport(
        loaded={key: move.source for key, move in plan.moves.items()},
        mismatched={key: move.source for key, move in plan.misfits.items()},
        ignored=tuple(plan.ignored),
        unexpected=tuple(plan.unexpected),
        missing=tuple(plan.missing),
        rules=dict(Counter(step for move in plan.moves.values() for step in move.steps)),
        summary=summary(plan),
        findings=(*findings(plan), *more),
    )


def summary(plan: LoadPlan) -> str:
    """Accounts for every key of the checkpoint, with one line for each thing that happens to some."""
    evidence = release_of(plan.source).evidence
    title = f"{plan.source.name or 'checkpoint'}: {len(plan.source.shapes)} keys"
    title += f", {evidence}" if evidence else ""
    if has_errors(plan.findings):
        return title
    by_steps: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for key, move in plan.moves.items():
        by_steps[move.steps].setdefault(move.source, key)
    lines = []
    for steps, keys in by_steps.items():
        old, new = next(iter(keys.items()))
        example = f" ({old} -> {new})" if old != new and len(by_steps) <= 3 else ""
        lines.append((len(keys), "; ".join(steps) + example if steps else "fit as they are"))
    for what, count in Counter(plan.ignored.values()).items():
        lines.append((count, f"{'needed only to resume' if what == EMA_COPY else 'not needed'}: {what}"))
    if plan.misfits:
        lines.append((len(plan.misfits), f"of another shape: {modules(plan.misfits)}"))
    if plan.unexpected:
        lines.append((len(plan.unexpected), f"not in the model: {modules(plan.unexpected)}"))
    end = f"{len(plan.moves)} of the model's {_total(plan)} tensors load" + (
        ", dequantized" if plan.dequantize else ""
    )
    if plan.zeros:
        end += f"; {len(plan.zeros)} biases that its release added are set to zero"
    return "\n".join([title, *(f"{count:6}  {text}" for count, text in lines), end])


def findings(plan: LoadPlan) -> list[Finding]:
    """The plan's own findings, then what the model is left without."""
    found = list(plan.findings)
    if has_errors(found):
        return found
    of_source, of_target = plan.share(plan.moves)
    if of_target < 0.1 and of_source < 0.5:
        return [*found, _nothing_fits(plan)]
    if unfit := _unfit_backbone(plan):
        return [*found, unfit]
    return [*found, *_other_shapes(plan), *_left_out(plan)]


def _other_shapes(plan: LoadPlan) -> list[Finding]:
    file, found, settings = plan.source.name, [], other_settings(plan)
    for keys, cause, fix in settings:
        message = f"trained with {cause}, so not loaded: {modules(keys)}\n{_example(plan, keys[0])}"
        found.append(SHAPES_DIFFER.warning(message, file, fix))
    explained = {key for setting in settings for key in setting.keys}
    heads = {key: None for key in plan.misfits if key not in explained and is_class_head(plan, key)}
    others = [key for key in plan.misfits if key not in heads and key not in explained]
    if heads:
        found.append(_other_classes(plan, list(heads)))
    if others:
        message = f"of another shape, so not loaded: {modules(others)}\n{_example(plan, others[0])}"
        found.append(SHAPES_DIFFER.warning(message, file, _OWN_CONFIG))
    return found


def _left_out(plan: LoadPlan) -> list[Finding]:
    file, found = plan.source.name, []
    if EMA_COPY in plan.ignored.values():
        message = (
            "the `ema_` tensors of 2.x's EMA hook are not loaded\n"
            "Testing and fine-tuning do not need them. Resuming does: without them the average starts anew."
        )
        fix = "to resume on 2.x, give the file as the EMA hook's own `resume_from` too; on 3.x, use the hook"
        found.append(EMA_LEFT_OUT.note(message, file, fix))
    if plan.missing:
        fix = f"train the model, since these start at random; to test the checkpoint, {_OWN_CONFIG}"
        found.append(MISSING_KEYS.warning(f"not in the checkpoint: {modules(plan.missing)}", file, fix))
    if inner := _inner_layers(plan):
        message = f"the model lacks layers of the blocks that it loads: {modules(inner)}\n"
        message += "It will not compute what was trained: it is less deep, or has no such norm or plugin."
        found.append(LAYERS_LEFT_OUT.warning(message, file, _OWN_CONFIG))
    return found


def incomplete(plan: LoadPlan) -> Finding:
    """For a caller that needs every tensor of the model."""
    lines = [f"{len(plan.missing) + len(plan.misfits)} of the model's tensors are not in this checkpoint"]
    if plan.missing:
        lines.append(f"missing: {modules(plan.missing)}")
    if plan.misfits:
        lines += [f"of another shape: {modules(plan.misfits)}", _example(plan, next(iter(plan.misfits)))]
    return INCOMPLETE.error("\n".join(lines), plan.source.name, _OWN_CONFIG)


def modules(keys: Iterable[str]) -> str:
    """Keys as the few modules that hold them, named as closely as a line allows."""
    paths = [key.split(".")[:-1] or [key] for key in keys]
    groups = Counter(path[0] for path in paths)
    for depth in range(2, 7):
        closer = Counter(".".join(path[:depth]) for path in paths)
        if len(closer) > _MAX_GROUPS:
            break
        groups = closer
    shown = [f"{name} ({count})" for name, count in groups.most_common(_MAX_GROUPS + 1)]
    rest = len(groups) - len(shown)
    return ", ".join(shown) + (f" and {rest} more" if rest else "")


def _total(plan: LoadPlan) -> int:
    return len(plan.moves) + len(plan.misfits) + len(plan.missing)


def _inner_layers(plan: LoadPlan) -> list[str]:
    """Unused weights in a numbered series of blocks of which others load. A whole head left over is usual."""
    weights = [key for key in plan.unexpected if key.endswith(".weight")]
    if not weights:
        return []
    loaded = {series for move in plan.moves.values() for series in _series(move.source)}
    return [key for key in weights if loaded.intersection(_series(key))]


def _series(key: str) -> list[str]:
    return [key[: number.start()] for number in re.finditer(r"\.\d+(?=\.)", key)]


def _other_classes(plan: LoadPlan, heads: list[str]) -> Finding:
    message = f"trained for another number of classes, so not loaded: {modules(heads)}\n"
    message += f"{_example(plan, heads[0])} That is normal when fine-tuning."
    has, wants = shapes(plan, heads[0])
    if has and wants and wants[0] == has[0] + 1 and plan.misfits[heads[0]].change:
        fix = "if the classes are the same, take 1 off `num_classes`: from 2.0 on it omits the background"
        return OTHER_CLASSES.warning(message, plan.source.name, fix)
    count = trained_classes(plan)
    fix = f"set num_classes={count} in each head" if count else _OWN_CONFIG
    return OTHER_CLASSES.note(message, plan.source.name, f"to test the checkpoint, {fix}")


def _nothing_fits(plan: LoadPlan) -> Finding:
    message = f"only {len(plan.moves)} of the model's {_total(plan)} tensors are in this checkpoint\n"
    if len(plan.misfits) > len(plan.moves):
        message += f"The names agree, but not the shapes. {_example(plan, next(iter(plan.misfits)))}"
    else:
        message += (
            f"The checkpoint has {modules(plan.source.shapes)}.\nThe model has {modules(plan.target.shapes)}."
        )
    fix = "use a checkpoint of this architecture, or map the keys with --rename (rename= for the hook)"
    return NOTHING_FITS.error(message, plan.source.name, fix)


def _unfit_backbone(plan: LoadPlan) -> Finding | None:
    """Heads that load make the share look fair, but they are of no use without their backbone."""

    def of_backbone(keys: Iterable[str]) -> list[str]:
        return [key for key in keys if _BACKBONE.search(key) and not key.endswith(COUNTER)]

    loaded, lacking = of_backbone(plan.moves), of_backbone([*plan.missing, *plan.misfits])
    unused = of_backbone([*plan.unexpected, *(move.source for move in plan.misfits.values())])
    unused = [key for key in unused if key not in plan.dropped]
    if min(len(lacking), len(unused)) <= 3 * len(loaded):
        return None
    message = (
        f"only {len(loaded)} of the backbone's {len(loaded) + len(lacking)} tensors load, "
        f"so it keeps its random start\nThe checkpoint has {modules(unused)}.\n"
        f"The model has {modules(lacking)}."
    )
    fix = (
        f"{_OWN_CONFIG}, or map the keys with --rename (rename= for the hook); "
        "to take only the other parts, drop the backbone with --rename '^backbone[.].*' ''"
    )
    return BACKBONE_UNFIT.error(message, plan.source.name, fix)


def is_class_head(plan: LoadPlan, key: str) -> bool:
    has, wants = shapes(plan, key)
    return bool(has and wants and has[1:] == wants[1:] and _CLASS_LAYER.search(key))


def _example(plan: LoadPlan, key: str) -> str:
    has, wants = ("x".join(map(str, shape or ())) or "a scalar" for shape in shapes(plan, key))
    return f"{key} is {has}, and the model's is {wants}."
