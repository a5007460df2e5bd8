"""What a dataset's pipeline loads."""

from __future__ import annotations

from dataclasses import dataclass

from mmmigrate.source.tree import ConfigDict, Opaque, as_list, type_of, walk

_STOCK_LOADERS = ("LoadImageFromFile", "LoadAnnotations", "LoadProposals")


@dataclass(frozen=True)
class Loading:
    """What the pipeline reads for each image."""

    is_known: bool = False
    """Every step that could load annotations is a stock one."""
    images: bool = True
    obeys_exif: bool = True
    boxes: bool = False
    masks: bool = False
    bitmaps: bool = True
    semantic: bool = False


def read_loading(cfg: ConfigDict, trains: bool) -> Loading:
    if "pipeline" not in cfg:  # 0.6 has these switches on the dataset.
        masks = trains and bool(cfg.get("with_mask", "img_scale" in cfg))
        return Loading(boxes=trains, masks=masks, semantic=trains and bool(cfg.get("with_semantic_seg")))
    if any(isinstance(step, Opaque) for step in as_list(cfg["pipeline"])):
        return Loading(boxes=trains)
    steps = {type_of(step): step for step in walk(cfg["pipeline"])}
    image, annotations = steps.get("LoadImageFromFile"), steps.get("LoadAnnotations", ConfigDict())
    colour = (image or ConfigDict()).get("color_type", "color")
    return Loading(
        is_known=bool(steps)
        and all(name in _STOCK_LOADERS or not (name or "").startswith("Load") for name in steps),
        images=image is not None or not steps,
        obeys_exif=colour in ("color", "grayscale"),
        boxes=bool(annotations),
        masks=bool(annotations.get("with_mask")),
        bitmaps=bool(annotations.get("poly2mask", True)),
        semantic=bool(annotations.get("with_seg")),
    )
