"""How many classes the model's heads predict."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterator, NamedTuple

from mmmigrate.data.faults import Fault, counted, listing, stops
from mmmigrate.findings import Code, Place, Severity
from mmmigrate.inspect.own_types import is_carried_from_1x
from mmmigrate.knowledge.datasets import COCO_CLASSES
from mmmigrate.knowledge.heads import COCO_DEFAULT_HEADS, RPN_HEADS
from mmmigrate.source.tree import ConfigDict, as_list, type_of, walk

NUM_CLASSES = Code("num-classes-mismatch", "A head's `num_classes` is not the dataset's number of classes.")

# Their `num_classes` does not count the dataset's classes, and NumClassCheckHook passes them over.
_OTHER_COUNTS = (
    *("rpn_head", "semantic_head", "mask_feat_head"),
    *("backbone", "neck", "reid", "train_cfg", "test_cfg"),
)
_BOX_DETECTORS = (
    *("FasterRCNN", "CascadeRCNN", "RetinaNet", "FCOS", "ATSS", "GFL", "SingleStageDetector", "YOLOV3"),
    *("YOLOX", "DETR", "DeformableDETR", "DINO", "SparseRCNN", "VFNet", "TOOD", "CenterNet"),
)


class Head(NamedTuple):
    key: str
    classes: int
    """Without the background, also where the config counts it."""
    at: Place | None


@dataclass(frozen=True)
class Model:
    heads: tuple[Head, ...]
    counts_background: bool
    has_check_hook: bool
    has_semantic_head: bool
    needs_masks: bool
    may_give_masks: bool

    @property
    def classes(self) -> int | None:
        return min((head.classes for head in self.heads), default=None)

    @property
    def most(self) -> int:
        return max((head.classes for head in self.heads), default=0)

    def mismatches(self, count: int) -> list[Head]:
        return [head for head in self.heads if head.classes != count]


def read_model(tree: ConfigDict, counts_background: bool) -> Model:
    model = tree.dict_at("model") or ConfigDict()
    counts_background = counts_background or is_carried_from_1x(model)
    return Model(
        # A model that reads the class names as text has no output for each class.
        () if "language_model" in model else tuple(_heads(model, "model", int(counts_background))),
        counts_background,
        any(type_of(hook) == "NumClassCheckHook" for hook in tree.dicts_at("custom_hooks")),
        bool(model.dict_at("roi_head.semantic_head") or model.dict_at("semantic_head")),
        bool(model.dicts_at("roi_head.mask_head")),
        type_of(model) not in _BOX_DETECTORS or any("mask_head" in cfg for cfg in walk(model)),
    )


def _heads(cfg: ConfigDict, key: str, background: int) -> Iterator[Head]:
    count = cfg.get("num_classes")
    if type_of(cfg) in RPN_HEADS or "num_things_classes" in cfg:
        return
    if isinstance(count, int):
        yield Head(key, count - background, cfg.place("num_classes"))
    elif "num_classes" not in cfg and type_of(cfg) in COCO_DEFAULT_HEADS:
        yield Head(key, len(COCO_CLASSES), cfg.place())
    for name, value in cfg.items():
        for index, item in enumerate(as_list(value)):
            if isinstance(item, ConfigDict) and name not in _OTHER_COUNTS:
                suffix = "" if item is value else f"[{index}]"
                yield from _heads(item, f"{key}.{name}{suffix}", background)


def mismatch(
    model: Model, count: int, source: str, severity: Severity, effect: str, first_fix: str = ""
) -> Fault:
    """The one fault for all the heads that do not predict `count` classes."""
    heads = model.mismatches(count)
    background = int(model.counts_background)
    written = listing(list(dict.fromkeys(str(head.classes + background) for head in heads)))
    counting = ", with the background that 1.x counts," if background else ""
    what = f"`num_classes` is {written}{counting} but {source} has {counted(count, 'class')}"
    if model.has_check_hook and severity == "error":
        error = (
            f"AssertionError: The `num_classes` ({heads[0].classes}) in ... does not matches the length of"
        )
        effect = stops("in NumClassCheckHook, before the first epoch", error + " ...")
    fix = f"{first_fix}set num_classes={count + background} in {listing([head.key for head in heads], 8)}"
    if count < model.most and not model.has_check_hook and not first_fix:
        fix += "; but keep it to detect with a checkpoint trained so, whose class layers would no longer load"
    return Fault(NUM_CLASSES, severity, what, effect, fix, at=heads[0].at)
