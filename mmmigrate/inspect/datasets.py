"""The datasets of a config, from inside any wrappers."""

from __future__ import annotations

from typing import Any, Iterator

from mmmigrate.knowledge.datasets import DATASETS, SPLITS, WRAPPERS
from mmmigrate.source.tree import ConfigDict, as_list, clone


def is_wrapper(dataset: dict[str, Any]) -> bool:
    """A type of the user's is taken for a wrapper if it holds datasets and names no annotations."""
    name = str(dataset.get("type")).rpartition(".")[2]
    holds_datasets = "dataset" in dataset or "datasets" in dataset
    return name in WRAPPERS or (holds_datasets and name not in DATASETS and "ann_file" not in dataset)


def members(dataset: dict[str, Any]) -> list[Any]:
    """The datasets that a wrapper holds."""
    held = as_list(dataset.get("dataset")) + as_list(dataset.get("datasets")) if is_wrapper(dataset) else []
    return [member for member in held if isinstance(member, dict)]


def nested(value: Any) -> list[Any]:
    """A dataset, or a list of them, and all those inside, wrappers first. They may be mmcv's dicts too."""
    given = [dataset for dataset in as_list(value) if isinstance(dataset, dict)]
    return [inner for dataset in given for inner in (dataset, *nested(members(dataset)))]


def leaves(value: Any) -> list[Any]:
    """Those of `nested` that read annotations."""
    return [dataset for dataset in nested(value) if not is_wrapper(dataset)]


def outermost(config: ConfigDict, *splits: str) -> list[ConfigDict]:
    """What `data` holds for these splits, or for all."""
    return [dataset for split in splits or SPLITS for dataset in config.dicts_at(f"data.{split}")]


def datasets(config: ConfigDict, *splits: str) -> list[ConfigDict]:
    return nested(outermost(config, *splits))


def leaf_datasets(config: ConfigDict, *splits: str) -> list[ConfigDict]:
    return leaves(outermost(config, *splits))


def one_per_file(dataset: ConfigDict) -> Iterator[ConfigDict]:
    """2.x makes one dataset of each `ann_file` in a list. A list that is too short stays, to be reported."""
    for index in range(len(dataset["ann_file"])):
        part = clone(dataset)
        part.discard("separate_eval")
        for key in ("ann_file", "img_prefix", "seg_prefix", "proposal_file"):
            if isinstance(part.get(key), (list, tuple)) and index < len(part[key]):
                part[key] = part[key][index]
                part.origins.pop(key, None)
        yield part
