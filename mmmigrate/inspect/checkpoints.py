"""What can be known of a checkpoint that a config names: from the file, or else from its name."""

from __future__ import annotations

import re
from typing import Callable, NamedTuple, Optional

from mmmigrate.knowledge.releases import Target
from mmmigrate.source.tree import ConfigDict, as_list

HOOK = "mmmigrate.hook"

# What a name shows when the file is not at hand: mmdet's model zoo, a detector, or a runner's own file.
_DETECTOR = re.compile(
    r"/mmdetection/(v\d|models/)|(?<![a-z])(epoch_?\d+|iter_\d+|latest)\.pth$|(?<![a-z])("
    r"(faster|fast|mask|cascade|grid|sparse|dynamic|libra|ms)[-_]?rcnn|retinanet|ssd(300|512|lite)|yolo(v\d|x|f)"
    r"|yolact|fcos|fovea|reppoints|atss|gfl|vfnet|tood|htc|detr|detectors|queryinst|mask2?former|solo(v2)?"
    r")(?![a-z])[^/]*$"
)
_PART_OF_A_DETECTOR = re.compile(r"(backbone|imagenet|in1k|pretrain)[^/]*$|/pretrain/|mmclassification")
_ZOO_1X = re.compile(r"/mmdetection/models/|_201[89]\d{4}-[0-9a-f]{8}\.pth$")
_ZOO_2X = re.compile(r"/mmdetection/v2\.0/|_coco\w*-[0-9a-f]{8}\.pth$")


class CheckpointFacts(NamedTuple):
    is_detector: bool
    """It holds a whole model, and not only a backbone."""
    has_epoch: bool
    is_from_1x: bool
    needs_mapping: bool
    """The target has other names or rows for some of its tensors."""


CheckpointReader = Callable[[str, Target], Optional[CheckpointFacts]]
"""Gives None for a file that is not at hand."""


def is_detector_by_name(name: str) -> bool:
    name = name.lower().replace("\\", "/")
    return bool(_DETECTOR.search(name)) and not _PART_OF_A_DETECTOR.search(name)


def is_v1_by_name(name: str, model_is_v1: bool = False) -> bool:
    return bool(_ZOO_1X.search(name)) or (model_is_v1 and not _ZOO_2X.search(name))


def has_hook(config: ConfigDict) -> bool:
    return HOOK in as_list(config.find("custom_imports.imports"))
