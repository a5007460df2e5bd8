"""Transforms."""

from __future__ import annotations

from mmmigrate.inspect.datasets import leaf_datasets
from mmmigrate.rules.rule import Migration, rule
from mmmigrate.source.tree import ConfigDict, is_int, replacing, walk


@rule("flip-ratio", since="2.5", types={"RandomFlip"})
def write_flip_ratio_as_float(step: ConfigDict, migration: Migration) -> None:
    """RandomFlip refuses a `flip_ratio` of 0 or 1 unless it is written as a float."""
    if is_int(step.get("flip_ratio")):
        step["flip_ratio"] = replacing(step["flip_ratio"], float(step["flip_ratio"]))


@rule("pad-values", since="2.17")
def pad_each_field(config: ConfigDict, migration: Migration) -> None:
    """Pad takes one value each for images, masks and semantic maps. The maps used to be padded with 0."""
    steps = walk(leaf_datasets(config, "train")) if migration.source < (2, 17) else []
    old_maps = {id(step) for step in steps} if any(step.get("with_seg") for step in steps) else set()
    for step in walk(config.get("data")):
        if step.type != "Pad" or not ("pad_val" in step or id(step) in old_maps):
            continue
        value = step.get("pad_val", 0)
        if isinstance(value, (int, float)):
            step["pad_val"] = dict(img=value, masks=value, seg=0 if id(step) in old_maps else 255)
