"""Facts about an image that are read after a pipeline, and that none of its steps has recorded."""

from __future__ import annotations

from typing import Any, Iterator

from mmmigrate.data.faults import Fault, stops
from mmmigrate.data.specs import Dataset, Split, number
from mmmigrate.findings import Code
from mmmigrate.source.tree import ConfigDict, opaque_values, type_of, walk

META_KEY_MISSING = Code("meta-key-missing", "A pipeline does not record a fact that is read after it.")

# What each step records. A pipeline with any other step is not judged.
_RECORDS_2X = {
    "LoadImageFromFile": (),
    "LoadAnnotations": (),
    "ImageToTensor": (),
    "Collect": (),
    "Resize": ("scale_factor", "pad_shape"),
    "Pad": ("pad_shape",),
    "RandomFlip": ("flip", "flip_direction"),
    "MultiScaleFlipAug": ("flip", "flip_direction"),
    "Normalize": ("img_norm_cfg",),
    "DefaultFormatBundle": ("scale_factor", "pad_shape", "img_norm_cfg"),
}
_CURES_2X = {
    "scale_factor": "add a Resize; to keep each image's size, give MultiScaleFlipAug scale_factor=1.0 in the "
    "place of `img_scale`",
    "flip": "add dict(type='RandomFlip', flip_ratio=0.0), which flips nothing",
    "img_norm_cfg": "add a Normalize; mean=[0, 0, 0], std=[1, 1, 1] and to_rgb=False change nothing",
}
_KEEP_SIZE_3X = {"LoadImageFromFile", "LoadAnnotations", "Pad", "PackDetInputs"}
# Their heads clip boxes to `img_shape` and divide them by `scale_factor`. Those of SOLO or CenterNet do not.
_RESCALING_DETECTORS = (
    *("FasterRCNN", "MaskRCNN", "CascadeRCNN", "HybridTaskCascade", "RetinaNet", "FCOS", "ATSS", "GFL"),
    *("RTMDet", "DETR", "DeformableDETR", "DINO"),
)
_ERRORS_3X = {
    "img_shape": "KeyError: 'img_shape'",
    "scale_factor": "KeyError: 'scale_factor', or an AssertionError that it is not None",
}


def faults(tree: ConfigDict, split: Split, dataset: Dataset) -> Iterator[Fault]:
    pipeline = dataset.cfg.get("pipeline")
    if dataset.is_v1 or dataset.kind is None or any(opaque_values(pipeline)):
        return
    if any("pipeline" in wrapper for wrapper in dataset.wrappers):
        return
    steps = {type_of(step): step for step in walk(pipeline) if "type" in step}
    if dataset.major == 2:
        yield from _not_collected(steps, _is_batched(split, dataset))
    elif not dataset.trains and tree.find("model.type") in _RESCALING_DETECTORS:
        yield from _not_packed(steps)


def _is_batched(split: Split, dataset: Dataset) -> bool:
    """2.x then puts DefaultFormatBundle in the place of ImageToTensor."""
    holders = (
        dataset.cfg,
        *dataset.wrappers,
        split.loader.dict_at(f"{split.name}_dataloader") or ConfigDict(),
    )
    return any((number(holder.get("samples_per_gpu")) or 1) > 1 for holder in holders)


def _not_collected(steps: dict[Any, ConfigDict], is_batched: bool) -> Iterator[Fault]:
    if "Collect" not in steps or not steps.keys() <= _RECORDS_2X.keys():
        return
    names = [*steps, *["DefaultFormatBundle"] * (is_batched and "ImageToTensor" in steps)]
    recorded = {key for name in names for key in _RECORDS_2X[name]}
    if steps.get("MultiScaleFlipAug", ConfigDict()).get("scale_factor") is not None:
        recorded.add("scale_factor")
    wanted = steps["Collect"].get("meta_keys", tuple(_CURES_2X))
    for key, cure in _CURES_2X.items():
        if isinstance(wanted, (list, tuple)) and key in wanted and key not in recorded:
            what, effect = f"no step records `{key}`", stops("in Collect", f"KeyError: {key!r}")
            yield Fault(META_KEY_MISSING, "error", what, effect, cure, at=steps["Collect"].place("type"))


def _not_packed(steps: dict[Any, ConfigDict]) -> Iterator[Fault]:
    pack = steps.get("PackDetInputs")
    if pack is None:
        return
    packed = pack.get("meta_keys")
    for key, error in _ERRORS_3X.items():
        effect = stops("when it predicts", error)
        if isinstance(packed, (list, tuple)) and key not in packed:
            what, fix = f"`meta_keys` leaves out {key!r}", f"add {key!r} to the `meta_keys` of PackDetInputs"
            yield Fault(META_KEY_MISSING, "error", what, effect, fix, at=pack.place("meta_keys"))
        elif key == "scale_factor" and steps.keys() <= _KEEP_SIZE_3X:
            what = "no step records `scale_factor`"
            fix = "add a Resize; dict(type='Resize', scale_factor=1.0) keeps each image's size"
            yield Fault(META_KEY_MISSING, "error", what, effect, fix, at=pack.place("type"))
