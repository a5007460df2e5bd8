"""The label maps that a semantic head trains on."""

from __future__ import annotations

import os
from typing import Sequence

from mmmigrate.data.faults import Fault, Image, Log, stops
from mmmigrate.data.formats.image_headers import OPENCV_FORMATS
from mmmigrate.data.specs import Dataset
from mmmigrate.findings import Code

NOT_A_LABEL_MAP = Code(
    "not-a-label-map", "A semantic map is a picture in colour, not one class for each pixel."
)

_SAMPLE = 200
_IN_COLOUR = Fault(
    NOT_A_LABEL_MAP,
    "error",
    "with colour channels, where each pixel should hold the number of its class",
    stops("at the first batch", "RuntimeError: only batches of spatial targets supported (3D tensors)"),
    "name a folder of one-channel label maps; if there are none, remove `semantic_head`, "
    "`semantic_roi_extractor`, with_seg=True, SegRescale and 'gt_semantic_seg'",
    "semantic map",
)


def check_semantic_maps(dataset: Dataset, images: Sequence[Image], log: Log) -> None:
    """Maps are made by one program, so a sample shows whether all need a look."""
    paths = [os.path.join(dataset.seg_prefix or "", image.seg_name) for image in images if image.seg_name]
    if any(step.get("imdecode_backend", "cv2") != "cv2" for step in dataset.cfg.dicts_at("pipeline")):
        return
    if any(map(_has_colours, paths[:: len(paths) // _SAMPLE + 1])):
        for path in filter(_has_colours, paths):
            log.add(_IN_COLOUR, value=path)


def _has_colours(path: str) -> bool:
    """OpenCV looks a palette's colours up, and gives three channels for it too."""
    from PIL import Image

    try:
        with Image.open(path, formats=OPENCV_FORMATS) as image:
            return image.mode == "P" or len(image.getbands()) > 1
    except Exception:  # Pillow's plugins raise errors of many types. A missing file has its own finding.
        return False
