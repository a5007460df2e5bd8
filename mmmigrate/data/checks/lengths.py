"""The `len(dataset)` that the wrappers give, and what the samplers make of it."""

from __future__ import annotations

import math
from collections import Counter
from typing import Any, Callable, Iterator

from mmmigrate.data.checks.readings import Reading
from mmmigrate.data.faults import BUILD, EVALUATE, Fault, counted, stops
from mmmigrate.data.formats.boxes import BOX_EMPTY, BOX_NORMALISED, BOX_NOT_FINITE, BOX_OUTSIDE
from mmmigrate.data.formats.coco import ID_DANGLING, ID_TYPE
from mmmigrate.data.formats.coco_boxes import AREA_ZERO
from mmmigrate.data.formats.contents import BAD_VALUE, IMAGE_EMPTY, IMAGE_SMALL, ONLY_IGNORED
from mmmigrate.data.specs import Dataset, Node, Split, number
from mmmigrate.findings import Code
from mmmigrate.source.tree import ConfigDict, type_of

DATASET_EMPTY = Code("dataset-empty", "A dataset keeps no image, or no box to train on.")
SMALL_DATASET = Code("fewer-than-a-batch", "The training set has fewer images than one batch.")

_NOTHING_TO_JOIN = "ValueError: need at least one array to concatenate"
_LOSE_IMAGES = (IMAGE_SMALL, ID_DANGLING, ID_TYPE)
_LOSE_BOXES = (BOX_EMPTY, BOX_NORMALISED, BOX_NOT_FINITE, BOX_OUTSIDE, AREA_ZERO, ID_DANGLING, ID_TYPE)


def length(node: Node, reading_of: Callable[[Dataset], Reading]) -> int | None:
    census = _census(node, reading_of)
    return None if census is None else sum(census.values())


def _census(node: Node, reading_of: Callable[[Dataset], Reading]) -> Counter[frozenset[Any]] | None:
    """How many images there are with each set of categories, which is all that the wrappers go by."""
    if isinstance(node, Dataset):
        contents = reading_of(node).contents
        return Counter(image.categories for image in contents.images) if contents and node.kind else None
    census: Counter[frozenset[Any]] = Counter()
    for part in node.parts:
        counts = _census(part, reading_of)
        if counts is None:
            return None
        census.update(counts)
    times, threshold = node.cfg.get("times"), number(node.cfg.get("oversample_thr"))
    if node.type in ("ConcatDataset", "MultiImageMixDataset"):
        return census
    if node.type == "RepeatDataset" and isinstance(times, int):
        return Counter({key: count * times for key, count in census.items() if times > 0})
    if node.type == "ClassBalancedDataset" and threshold is not None and 0 <= threshold < 1e9:
        return _balanced(census, threshold)
    return None


def _balanced(census: Counter[frozenset[Any]], threshold: float) -> Counter[frozenset[Any]]:
    """An image with no category counts once: 2.x does not hand `filter_empty_gt` on to the wrapper."""
    images: Counter[Any] = Counter()
    for key, count in census.items():
        images.update(dict.fromkeys(key, count))
    total = sum(census.values())
    repeats = {one: math.ceil(math.sqrt(threshold / (count / total))) for one, count in images.items()}
    return Counter({key: count * max([1, *(repeats[one] for one in key)]) for key, count in census.items()})


def empty_effect(reading: Reading, split: Split, siblings: list[Reading], tree: ConfigDict) -> str:
    """What mmdet does with a dataset that keeps no image or no box, if that is an error."""
    dataset, contents = reading.dataset, reading.contents
    if contents is None or dataset.kind is None:
        return ""
    kept = f"{split.key} keeps {len(contents.images):,} of {counted(contents.total, 'image')}"
    others = (one.contents for one in siblings)
    if not contents.images:
        if dataset.major == 3 and dataset.cfg.get("serialize_data", True):
            return f"{kept}, so {stops(BUILD, _NOTHING_TO_JOIN)}"
        if not dataset.trains:
            return f"{kept}, so {stops(EVALUATE, 'IndexError: list index out of range')}"
        if all(other and not other.images for other in others):
            if dataset.major == 3:
                return f"{kept}, so {stops('in the sampler', 'ZeroDivisionError')}"
            if tree.find("runner.type") == "IterBasedRunner":
                return f"{kept}, so the sampler waits for ever for the first batch."
            return f"{kept}, so {stops('in GroupSampler', _NOTHING_TO_JOIN)}"
    elif dataset.trains and dataset.loading.boxes and all(other and not other.boxes for other in others):
        return f"{kept} and no box, so the model learns that everything is background."
    return ""


def explain(reading: Reading, effect: str) -> None:
    """Lay a barren dataset at the door of the fault that has lost its images or boxes."""
    log, has_images = reading.file_log, bool(reading.contents and reading.contents.images)
    log.forget(IMAGE_EMPTY)
    if reading.has_errors or log.blame(_LOSE_BOXES if has_images else _LOSE_IMAGES, effect):
        return
    if has_images and (log.blame([BAD_VALUE], effect) or log.blame([ONLY_IGNORED], effect)):
        return
    what = "no box to train on" if has_images else "no image to use"
    fix = "check that this is the right file, and that it has annotations"
    log.add(Fault(DATASET_EMPTY, "error", what, effect, fix))


def small_batch(split: Split, major: int, images: int | None) -> Iterator[Fault]:
    loader = split.loader
    keys = (
        ["batch_size"]
        if major == 3
        else ["train_dataloader.samples_per_gpu", "imgs_per_gpu", "samples_per_gpu"]
    )
    key = next((key for key in keys if isinstance(loader.find(key), int)), None)
    if split.name != "train" or key is None or not images or images >= loader.find(key):
        return
    what = f"{counted(images, 'image')}, fewer than one batch of {loader.find(key)}"
    fix, at = f"lower `{key}`, or use RepeatDataset", loader.place(key.split(".")[0])
    is_endless = any(type_of(sampler) == "InfiniteSampler" for sampler in loader.dicts_at("sampler"))
    if major == 2 or is_endless:
        yield Fault(SMALL_DATASET, "warning", what, "The sampler fills the batch with repeats.", fix, at=at)
    elif loader.get("drop_last") or loader.find("batch_sampler.drop_last"):
        effect = "`drop_last` leaves no batch at all, so nothing is trained."
        yield Fault(SMALL_DATASET, "error", what, effect, fix, at=at)
    else:
        yield Fault(SMALL_DATASET, "warning", what, "Each epoch is one short batch.", fix, at=at)
