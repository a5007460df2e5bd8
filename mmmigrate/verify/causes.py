"""Why detections differ from the recorded ones."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Callable, Iterator, Mapping, Sequence

from mmmigrate.findings import Code, Finding, PathLike, Place
from mmmigrate.inspect.exact import EXACT_TYPE
from mmmigrate.inspect.own_types import is_carried
from mmmigrate.source.tree import ConfigDict, walk
from mmmigrate.verify.compare import Difference, distance
from mmmigrate.verify.detections import Detections

BACKGROUND_FIRST = Code("background-first", "A checkpoint has the keys of 2.x, but the class rows of 1.x.")
CLASS_ORDER = Code("class-order-differs", "The model's classes are in another order than they were.")
INPUT_DIFFERS = Code("input-differs", "The test pipeline gives the network another image than it did.")
GEOMETRY_DIFFERS = Code("geometry-differs", "A 1.x model runs without `--geometry exact`.")
DETECTIONS_DIFFER = Code("detections-differ", "The detections are not the recorded ones.")

ByImage = Mapping[str, Detections]


@dataclass(frozen=True)
class Evidence:
    expected: ByImage
    found: ByImage
    difference: Difference
    tree: ConfigDict
    checkpoint: PathLike | None
    trained_on_1x: bool
    with_rows_moved: Callable[[], ByImage | None]
    """Predicts again with each softmax classifier's first row moved last. None if there is none."""


def explain(evidence: Evidence) -> Finding:
    """The first cause that fits, with the surest ones tried first."""
    return (
        _other_input(evidence)
        or _unmoved_rows(evidence)
        or _other_labels(evidence)
        or _other_geometry(evidence)
        or _unexplained(evidence)
    )


def background_first(checkpoint: PathLike | None, proof: str) -> Finding:
    message = f"the classifier's rows were not moved: the background is still first, as in 1.x\n{proof}"
    fix = "renaming the keys is not enough; run `mmmigrate weights convert` on the original 1.x file"
    return BACKGROUND_FIRST.error(message, checkpoint, fix)


def misnamed_classes(names: Sequence[str], trained: Sequence[str], at: Place | None) -> Finding | None:
    """Labels are numbers, so detections can be equal and yet get the wrong names."""
    if list(names) == list(trained) or sorted(names) != sorted(trained):
        return None
    label = next(index for index, name in enumerate(names) if name != trained[index])
    message = (
        "the config lists the checkpoint's classes in another order\n"
        f"Label {label} was trained as {trained[label]!r}, and is called {names[label]!r} here."
    )
    return CLASS_ORDER.error(message, at, "list the classes in the order of the checkpoint's meta")


def _other_input(evidence: Evidence) -> Finding | None:
    for name, old in evidence.expected.items():
        for key, verb, kind in (("img_shape", "resized", "Resize"), ("pad_shape", "padded", "Pad")):
            was, now = getattr(old, key), getattr(evidence.found[name], key)
            if was and now and was[:2] != now[:2]:
                sizes = ["x".join(map(str, shape[1::-1])) for shape in (now, was)]
                message = f"{name} is {verb} to {sizes[0]}, and was {verb} to {sizes[1]} when it was recorded"
                fix = "check the sizes in the test pipeline, and that this is the same image"
                return INPUT_DIFFERS.error(message, _size_setting(evidence.tree, kind), fix)
    return None


def _size_setting(tree: ConfigDict, kind: str) -> Place | None:
    steps = walk([tree.find("data.test"), tree.find("test_dataloader"), tree.find("model.data_preprocessor")])
    keys = ("img_scale", "scale") if kind == "Resize" else ("size_divisor", "size", "pad_size_divisor")
    return next((step.place(key) for step in steps for key in keys if key in step), None)


def _partners(expected: ByImage, found: ByImage, by_score: bool = False) -> Iterator[tuple[int, int]]:
    """The old and the new label of each detection that is roughly there again, under whatever label."""
    for name, old in expected.items():
        new = found[name]
        scores = old.mask_scores if old.mask_scores and new.mask_scores is None else old.scores
        for box, score, label in zip(old.boxes, scores, old.labels):
            reach = 2 + 0.2 * max(box[2] - box[0], box[3] - box[1])
            near = [
                (abs(score - new.scores[index]), new.labels[index])
                for index, other in enumerate(new.boxes)
                if by_score or distance(box, other) <= reach
            ]
            if near and min(near)[0] <= (2e-6 if by_score else 0.1):
                yield label, min(near)[1]


def _agreement(expected: ByImage, found: ByImage) -> int:
    return sum(old == new for old, new in _partners(expected, found))


def _unmoved_rows(evidence: Evidence) -> Finding | None:
    count, before = evidence.difference.expected, _agreement(evidence.expected, evidence.found)
    moved = evidence.with_rows_moved() if before < count / 2 else None
    after = _agreement(evidence.expected, moved) if moved else 0
    if after < max(count / 4, 2 * before + 1):
        return None
    proof = (
        f"With that row moved last, {after} of the {count} recorded detections are back; now {before} are."
    )
    return background_first(evidence.checkpoint, proof)


def _other_labels(evidence: Evidence) -> Finding | None:
    for by_score in (True, False):
        votes = Counter(_partners(evidence.expected, evidence.found, by_score))
        labels: dict[int, int] = {}
        for (old, new), _ in votes.most_common():
            if old not in labels and new not in labels.values():
                labels[old] = new
        moved = {old: new for old, new in sorted(labels.items()) if old != new}
        support = sum(votes[pair] for pair in moved.items())
        against = sum(count for (old, new), count in votes.items() if old in moved and moved[old] != new)
        concerned = sum(label in moved for one in evidence.expected.values() for label in one.labels)
        explained = sum(votes[pair] for pair in labels.items())
        if (
            moved
            and support >= max(3 * against, concerned / 2)
            and explained >= evidence.difference.expected / 2
        ):
            shown = ", ".join(f"{old} is now {new}" for old, new in list(moved.items())[:8])
            message = f"the same objects are found, but the class order differs: label {shown}"
            fix = "use the checkpoint that was recorded, or put the rows of its classes back in that order"
            return CLASS_ORDER.error(message, evidence.checkpoint, fix)
    return None


def _is_from_1x(recorded: Detections, trained_on_1x: bool) -> bool:
    if recorded.mmdet:
        return recorded.mmdet.startswith(("0.", "1."))
    return trained_on_1x or isinstance(recorded.scale_factor, float)  # Only 1.x had a single factor.


def _other_geometry(evidence: Evidence) -> Finding | None:
    model = evidence.tree.dict_at("model") or ConfigDict()
    is_old = all(_is_from_1x(one, evidence.trained_on_1x) for one in evidence.expected.values())
    if model.type == EXACT_TYPE or is_carried(model) or not is_old:
        return None
    parts = [part for part in walk(model) if (part.type or "").endswith(("AnchorGenerator", "BBoxCoder"))]
    is_legacy = any((part.type or "").startswith("Legacy") for part in parts)
    kind = "legacy" if is_legacy else "modern" if parts else "today's"
    message = (
        f"this config has {kind} geometry, which does not measure boxes as 1.x did\n"
        "That alone moves boxes and scores, and can hide other causes."
    )
    at = (parts[0] if parts else model).place("type")
    return GEOMETRY_DIFFERS.error(message, at, "migrate the 1.x config with --geometry exact")


def _unexplained(evidence: Evidence) -> Finding:
    difference, model = evidence.difference, evidence.tree.dict_at("model") or ConfigDict()
    if difference.equal == min(difference.expected, difference.found):
        message = f"{difference.found} detections are kept, where {difference.expected} were recorded"
        fix = "check `score_thr`, `nms` and `max_per_img`"
        return DETECTIONS_DIFFER.error(message, model.place("test_cfg"), fix)
    if _agreement(evidence.expected, evidence.found) >= 0.9 * difference.expected:
        fix = "check `test_cfg`; if they were recorded on other hardware, allow for that with --tolerance"
        message = "the same objects are found, but not within the tolerance"
        return DETECTIONS_DIFFER.error(message, model.place("test_cfg"), fix)
    fix = "check that the checkpoint and the images are the recorded ones, and how images are normalised"
    return DETECTIONS_DIFFER.error("the detections are not the recorded ones", model.place("type"), fix)
