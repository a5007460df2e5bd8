"""What a reader makes of an annotation file, whatever its format."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Sequence

from mmmigrate.data.faults import BUILD, Corners, Fault, Image, Log, brief, stops
from mmmigrate.data.specs import Dataset
from mmmigrate.findings import Code, Progress

KEY_MISSING = Code("key-missing", "An entry of the annotation file lacks a key that mmdet reads.")
BAD_VALUE = Code("bad-annotation-value", "A value in the annotations has a type or form that mmdet rejects.")
WRONG_FORMAT = Code("wrong-annotation-format", "The annotation file is not in the dataset type's format.")
NOT_CHECKED = Code("data-not-checked", "Some data cannot be checked without running the config or its code.")
IMAGE_EMPTY = Code("image-without-boxes", "Images with no box of any class are left out of training.")
IMAGE_SMALL = Code("image-too-small", "Images under the smallest size are left out of training.")
ONLY_IGNORED = Code("only-ignored-boxes", "All the boxes of a training image are crowds or ignored.")


@dataclass(frozen=True)
class Request:
    """What a reader is given."""

    dataset: Dataset
    names: Sequence[Any] | None
    """The classes that mmdet looks for. None takes every name, and a string each name that is part of it."""
    log: Log
    progress: Progress
    keeps_boxes: bool = False

    @property
    def path(self) -> str:
        return self.dataset.ann_file or ""


@dataclass
class Contents:
    total: int = 0
    images: list[Image] = field(default_factory=list)
    """Those that mmdet keeps, in its order."""
    labels: list[Any] = field(default_factory=list)
    """The name that each label really stands for."""
    boxes: Counter[int] = field(default_factory=Counter)
    """How many boxes mmdet uses, by label."""
    names: dict[Any, int] = field(default_factory=dict)
    """Every class name in the file, in its order, with the number of its annotations."""
    too_small: Counter[Any] = field(default_factory=Counter)
    """How many boxes the smallest box size turns into ignored ones, by name."""
    by_image: dict[Image, list[tuple[int, Corners]]] = field(default_factory=dict)
    """The label and corners of each box that is used, if the request asks to keep them."""


def missing_key(unit: str, key: str, when: str, fix: str = "") -> Fault:
    effect = stops(when, f"KeyError: {key!r}")
    return Fault(KEY_MISSING, "error", f"without `{key}`", effect, fix or f"give each {unit} `{key}`", unit)


def bad_value(unit: str, what: str, when: str, error: str | BaseException, fix: str) -> Fault:
    return Fault(BAD_VALUE, "error", what, stops(when, error), fix, unit)


def wrong_format(log: Log, what: str, error: str, fix: str) -> None:
    log.add(Fault(WRONG_FORMAT, "error", what, stops("when it reads the file", error), fix))


def is_size(value: Any) -> bool:
    return isinstance(value, (int, float))


def drop_empty(request: Request, image: Image) -> None:
    image.kept = False
    fix = "set filter_empty_gt=False to train on them as background"
    what = "without a box of any class"
    request.log.add(Fault(IMAGE_EMPTY, "note", what, "mmdet leaves them out.", fix, "image"), image)


def filter_by_size(request: Request, image: Image) -> None:
    """Leave the image out where mmdet finds it too small."""
    smallest = request.dataset.min_size
    if smallest is None:
        return
    if not (is_size(image.width) and is_size(image.height)):
        report_size(request, image, BUILD)
    elif not min(image.width, image.height) >= smallest:
        image.kept = False
        what = f"with a side under {brief(smallest)} pixels, going by the annotations"
        fix = "correct `width` and `height` if they are wrong"
        fault = Fault(IMAGE_SMALL, "warning", what, "mmdet leaves them out without a word.", fix, "image")
        request.log.add(fault, image, value=(image.width, image.height))


def report_size(request: Request, image: Image, when: str) -> None:
    what, fix = "whose `width` or `height` is not a number", "write the size in pixels, without quotes"
    error = "TypeError: '<' or '>=' not supported between instances of ..."
    request.log.add(bad_value("image", what, when, error, fix), image, value=(image.width, image.height))


def subset(request: Request, images: list[Image]) -> list[Image]:
    """The kept images, narrowed to 3.x's `indices`."""
    kept, indices = [image for image in images if image.kept], request.dataset.indices
    if indices is None:
        return kept
    if isinstance(indices, int):
        chosen = kept[:indices] if indices >= 0 else kept[indices:]
    else:
        chosen = [kept[index] for index in indices if -len(kept) <= index < len(kept)]
        if len(chosen) < len(indices):
            what = f"`indices` reaches past the {len(kept):,} images that are kept"
            effect = stops(BUILD, "IndexError: list index out of range")
            at = request.dataset.place("indices")
            request.log.add(Fault(BAD_VALUE, "error", what, effect, "lower them", at=at))
    wanted = set(chosen)
    for image in kept:
        image.kept = image in wanted
    return chosen


def gather(
    request: Request, contents: Contents, images: list[Image], used: dict[Image, list[tuple[int, Corners]]]
) -> Contents:
    """Complete `contents` from all the images, and the label and corners of each box that they use."""
    contents.images = subset(request, images)
    for image in contents.images:
        contents.boxes.update(label for label, _ in used.get(image, ()))
        if request.keeps_boxes and image in used:
            contents.by_image[image] = used[image]
    report_only_ignored(request, contents.images)
    return contents


def report_only_ignored(request: Request, images: list[Image]) -> None:
    effect = "`filter_empty_gt` keeps them, and mmdet trains on them with no object to find."
    fix = "clear the flag (`iscrowd`, `ignore`, `difficult`) where it is wrong, or remove the images"
    fault = Fault(ONLY_IGNORED, "warning", "with only crowd or ignored boxes", effect, fix, "image")
    for image in images if request.dataset.trains else ():
        if image.ignored and image.box is None:
            request.log.add(fault, image, box=image.ignored)
