"""Wrapper settings that mmdet rejects or passes over, whatever the data."""

from __future__ import annotations

from typing import Iterator

from mmmigrate.data.checks.arguments import bad_setting, unexpected
from mmmigrate.data.checks.heads import Model
from mmmigrate.data.faults import BUILD, EVALUATE, Fault, stops
from mmmigrate.data.specs import Dataset, Split, Wrapper, nodes, number
from mmmigrate.findings import Code
from mmmigrate.inspect.misplaced import leftovers, move_inside
from mmmigrate.knowledge.datasets import ARGUMENTS, WRAPPERS
from mmmigrate.source.tree import Opaque

WRAPPER_IGNORES = Code(
    "wrapper-ignores", "A dataset's setting stands on its wrapper, where it has no effect."
)

_WRAPPER_NUMBERS = {"RepeatDataset": "times", "ClassBalancedDataset": "oversample_thr"}
_TAKES = {
    **WRAPPERS,
    "ConcatDataset": ("datasets", "ignore_keys"),
    "MultiImageMixDataset": (*WRAPPERS["MultiImageMixDataset"], "dynamic_scale"),
}


def bad_wrappers(split: Split, major: int, model: Model) -> Iterator[Fault]:
    for node in nodes(split.root):
        if not isinstance(node, Wrapper):
            continue
        yield from _misplaced(node, major)
        key = _WRAPPER_NUMBERS.get(node.type or "")
        value = node.cfg.get(key)
        if key and number(value) is None and not isinstance(value, Opaque):
            what = f"{node.type} has no number for `{key}`"
            yield bad_setting(node, key, what, stops(BUILD, "KeyError or TypeError"), f"set `{key}`")
        joins_coco = any(one.format == "coco" for one in split.datasets)
        if major == 2 and node.cfg.get("separate_eval") is False and joins_coco:
            error = "NotImplementedError: Evaluating concatenated CocoDataset as a whole is not supported!"
            what = "COCO files cannot be evaluated as one"
            yield bad_setting(node, "separate_eval", what, stops(BUILD, error), "remove `separate_eval`")
        if major == 3:
            yield from _bad_wrapper_3x(node, model)
        elif split.name != "train" and key:
            effect = stops(EVALUATE, f"AttributeError: '{node.type}' object has no attribute 'evaluate'")
            yield bad_setting(
                node, "type", f"{node.type} cannot be evaluated", effect, "use the dataset inside it"
            )


def _bad_wrapper_3x(node: Wrapper, model: Model) -> Iterator[Fault]:
    inner = node.parts[0] if node.parts else None
    if node.type == "ClassBalancedDataset" and isinstance(inner, Wrapper) and inner.type != node.type:
        effect = stops(BUILD, f"AttributeError: '{inner.type}' object has no attribute 'get_cat_ids'")
        what, fix = (
            f"3.x cannot balance a {inner.type}",
            "put ClassBalancedDataset directly around each dataset",
        )
        yield bad_setting(node, "type", what, effect, fix)
    if node.type == "ConcatDataset" and "datasets" in node.cfg and model.has_check_hook:
        parts = [one for one in nodes(node) if isinstance(one, Dataset) and one.type == "VOCDataset"]
        years = {("VOC2007" in one.img_prefix, "VOC2012" in one.img_prefix) for one in parts}
        if len(years) > 1 and not node.cfg.get("ignore_keys"):
            effect = stops("in NumClassCheckHook", "AttributeError: 'list' object has no attribute 'get'")
            what, fix = "the VOC datasets are of different years", "add ignore_keys=['dataset_type']"
            yield bad_setting(node, "type", what, effect, fix)


def _misplaced(node: Wrapper, major: int) -> Iterator[Fault]:
    """These come of overriding `data.train` where a `_base_` has wrapped it."""
    takes = _TAKES.get(node.type or "", ())
    if not takes or takes[0] not in node.cfg:
        return
    extra = [key for key in node.cfg if key not in (*takes, "type", "lazy_init", "_scope_")]
    refuses = major == 3 or node.type == "MultiImageMixDataset"
    left = leftovers(node.cfg, extra)
    if left and refuses:
        yield bad_setting(node, "type", left.cause, unexpected(left.keys[0]), left.fix)
    for key in (key for key in extra if not left or key not in left.keys):
        fix = move_inside(node.cfg, key) if key in (*ARGUMENTS[2], *ARGUMENTS[3]) else "remove it"
        if refuses:
            yield bad_setting(node, key, f"{node.type} takes no `{key}`", unexpected(key), fix)
        elif key in ARGUMENTS[2] and key not in ("classes", "test_mode"):
            what, effect = f"`{key}` is given to {node.type}", "mmdet passes over it without a word."
            yield Fault(WRAPPER_IGNORES, "warning", what, effect, fix, at=node.cfg.place(key))
