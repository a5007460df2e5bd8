"""A sample of 3.x has other keys and is not yet normalised, so code that opens a dataset needs a person."""

from __future__ import annotations

import ast

from mmmigrate.code.own_classes import own_datasets
from mmmigrate.code.script import Script, fixer
from mmmigrate.knowledge.api import OLD_ATTRIBUTES
from mmmigrate.knowledge.datasets import DATASETS

_MAKE_DATA = ("build_dataset", "build_dataloader")
_TAKE_DATA = ("build_dataloader", "train_detector", "single_gpu_test")
_STILL_THERE = ("CLASSES", "evaluate", "ann_file", "test_mode", "cat_ids", "cat2label", "batch_size")
_HOLD_DATA = ("dataset", "datasets")
_FIX = "a sample now has `inputs` and `data_samples`; for its annotations, use `dataset.get_data_info(index)`"


@fixer(since="3.0")
def fix(script: Script) -> None:
    own = {node.name for node in own_datasets(script)}
    for node in script.parents:
        if script.calls(node, *_MAKE_DATA):
            _check(script, node)
        elif (
            script.calls(node, *DATASETS, "DATASETS.build")
            or getattr(getattr(node, "func", 0), "id", "") in own
        ):
            message = "a dataset of 3.x takes other arguments, and other transforms"
            script.leave(node, message, "describe it in the config, and call build_dataset(cfg.data.train)")
        elif script.names(node, *_MAKE_DATA) and script.hands_on(node):
            script.leave(node, "the datasets that this makes are not followed", "call it directly")


def _check(script: Script, start: ast.AST) -> None:
    for node, keys in script.flow.ends(start):
        user = script.parents[node]
        if script.is_only_looked_at(node) or script.calls(script.call_given(node), *_TAKE_DATA):
            continue
        if not isinstance(user, ast.Attribute) or (keys and user.attr != "append"):
            script.leave(
                node, "samples have another form in 3.x, and this use of the data may read them", _FIX
            )
        elif keys or user.attr in OLD_ATTRIBUTES:
            continue
        elif user.attr in _HOLD_DATA:
            is_list = user.attr == "datasets" and isinstance(script.parents[user], ast.Subscript)
            _check(script, script.parents[user] if is_list else user)
        elif user.attr not in _STILL_THERE or not isinstance(user.ctx, ast.Load):
            script.leave(node, f"`{user.attr}` of a dataset is not in 3.x what it was in 2.x", _FIX)
