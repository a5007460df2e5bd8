"""Whether `num_classes` counts the background, as it did before 2.0."""

from __future__ import annotations

import ast
from typing import Any

from mmmigrate.findings import Code, Finding
from mmmigrate.inspect.classes import Classes, data_classes
from mmmigrate.inspect.generations import Marks, head_marks, is_surely_v2, model_marks, setting_marks
from mmmigrate.knowledge.heads import COUNTING_HEADS, HEAD_KEYS
from mmmigrate.source.tree import ConfigDict, Opaque, is_int, split_offset

AMBIGUOUS = Code("ambiguous-num-classes", "It is unclear whether `num_classes` counts the background.")
ASSUMED = Code(
    "assumed-num-classes", "In a half-migrated config, only its head says what `num_classes` counts."
)


def counting_heads(config: ConfigDict) -> list[ConfigDict]:
    """The stock heads that state a number of classes, wherever in the model they stand."""
    holders = config.dicts_at("model") + config.dicts_at("model.roi_head")
    heads = [head for holder in holders for key in HEAD_KEYS for head in holder.dicts_at(key)]
    return [
        head
        for head in heads
        if head.type in COUNTING_HEADS
        and (is_int(head.get("num_classes")) or isinstance(head.get("num_classes"), Opaque))
    ]


def unedited_heads(config: ConfigDict, classes: Classes | None) -> list[ConfigDict]:
    """The counting heads, less those that were plainly lowered by one while the others were not."""
    heads = counting_heads(config)
    lowered = [
        id(head)
        for head in _one_lower(heads)
        if _shape(config, [head]).v2 or _fits(head["num_classes"], classes).v2
    ]
    return [head for head in heads if id(head) not in lowered]


def _one_lower(heads: list[ConfigDict]) -> list[ConfigDict]:
    highest = max((head["num_classes"] for head in heads if is_int(head["num_classes"])), default=0)
    return [head for head in heads if head["num_classes"] == highest - 1]


def counts_background(config: ConfigDict, named_v1: bool | None) -> bool | Finding | None:
    """The verdict on the model's heads, a finding if there can be none, or None if no head has a count.

    `named_v1` is what the user said of the release, if anything.
    """
    classes = data_classes(config)
    heads = unedited_heads(config, classes)
    if not heads:
        return None
    lead = _lead(heads)
    count = lead["num_classes"]
    if named_v1 is False or (is_int(count) and count < 2):
        return False
    shape, fits = _shape(config, heads), _fits(count, classes)
    if named_v1:
        return not (fits.v2 and shape == Marks(v2=True))
    verdict = _weigh(config, shape, fits)
    if verdict and (lower := _one_lower(heads)):
        return _ask(lower[0], f"{lead.type} has {count}, so this one may have been lowered already.")
    return _ask(lead, _doubt(count, classes)) if verdict is None else verdict


def assumption(config: ConfigDict, verdict: bool) -> Finding | None:
    """An error, if the config was edited half way and no list of classes bears the verdict out."""
    classes = data_classes(config)
    heads = unedited_heads(config, classes)
    if not heads or model_marks(config) | setting_marks(config) != Marks(v1=True, v2=True):
        return None
    lead = _lead(heads)
    count = lead["num_classes"]
    if (is_int(count) and count < 2) or any(_fits(count, classes)):
        return None
    taken = "to count the background, and is lowered" if verdict else "not to count the background, and stays"
    return ASSUMED.error(
        f"`num_classes={count!r}` of {lead.type} is taken {taken}\n"
        f"The head is written for {'1.x' if verdict else '2.x'}, but other settings are not.",
        lead.place("num_classes"),
        "migrate again, with --from 1.0 if it counts the background, or --from 2.0 if it does not",
    )


def _lead(heads: list[ConfigDict]) -> ConfigDict:
    return max(heads, key=lambda head: head["num_classes"] if is_int(head["num_classes"]) else 0)


def _weigh(config: ConfigDict, shape: Marks, fits: Marks) -> bool | None:
    context = model_marks(config) | setting_marks(config)
    if context == Marks(v2=True):
        # FCOS and its kin are written alike in both, and one renamed key proves little.
        return None if fits.v1 and not shape.v2 and not is_surely_v2(config) else False
    if shape.v1 != shape.v2:
        contradicted = fits.v2 if shape.v1 else fits.v1
        return None if contradicted else shape.v1
    if fits.v1 != fits.v2:
        return fits.v1
    return True if context == Marks(v1=True) else None


def _shape(config: ConfigDict, heads: list[ConfigDict]) -> Marks:
    """What the heads' own arguments show, and their place in the model."""
    moved = {id(head) for key in HEAD_KEYS for head in config.dicts_at(f"model.roi_head.{key}")}
    model = config["model"]
    two_stage = "rpn_head" in model or "bbox_roi_extractor" in model
    marks = Marks()
    for head in heads:
        marks |= head_marks(head) | Marks(two_stage and id(head) not in moved, id(head) in moved)
    return marks


def _fits(count: Any, classes: Classes | None) -> Marks:
    """Which way of counting gives this number."""
    if classes and is_int(count) and count - classes.number in (0, 1):
        return Marks(count != classes.number, count == classes.number)
    node = count.origin and count.origin.node if hasattr(count, "origin") else None
    return Marks(v1=isinstance(node, ast.BinOp) and split_offset(node, 0)[1] == 1)


def _doubt(count: Any, classes: Classes | None) -> str:
    if classes and is_int(count) and count - classes.number in (0, 1):
        layout = "1.x" if count == classes.number else "2.x"
        return f"This config looks like {layout}, but {classes.reason} classes."
    return "Nothing in the config settles which release this head was written for."


def _ask(head: ConfigDict, evidence: str) -> Finding:
    return AMBIGUOUS.error(
        f"`num_classes={head['num_classes']!r}` of {head.type} may or may not count the background\n"
        f"1.x counted it and 2.x does not. {evidence}",
        head.place("num_classes"),
        "pass --from 1.0 if it counts the background, or --from 2.0 if it does not",
    )
