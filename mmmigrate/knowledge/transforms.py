"""Facts about the stock transforms."""

from __future__ import annotations

from typing import Literal, NamedTuple

OTHER_DRAWS = frozenset(
    """
    PhotoMetricDistortion MixUp Albu Shear Rotate Translate
    ColorTransform BrightnessTransform ContrastTransform EqualizeTransform
    ShearX ShearY TranslateX TranslateY Color Brightness Contrast Equalize
    """.split()  # noqa: SIM905
)
"""From one seed, these make something else in 2.x and in 3.x: they use their random numbers otherwise."""


class Step(NamedTuple):
    """What a transform does with the keys of a sample."""

    needs: tuple[str, ...] = ()
    gives: tuple[str, ...] = ()
    takes: tuple[str, ...] = ()
    """The keys that later steps can no longer use."""
    geometry: Literal["resizes", "moves", None] = None
    """It changes the image and the truth loaded so far. Only a resize is undone for detections."""
    spoils_masks: bool = False
    """It changes the boxes, and leaves the masks as they were."""
    holds: str | None = None
    """The argument with further steps. A list of lists is a choice."""


SWITCHES = {
    "with_bbox": ("gt_bboxes", True),
    "with_label": ("gt_labels", True),
    "with_mask": ("gt_masks", False),
    "with_seg": ("gt_semantic_seg", False),
}
"""What each argument of LoadAnnotations loads, and its default. The keys have their names of 2.x."""
TRUTH = tuple(key for key, _ in SWITCHES.values())
# Keys of ours: `array` is the image while numpy holds it, and `packed` the form that a batch is made of.
_IMAGE, _BOXES = ("array",), ("array", "gt_bboxes")
_MIXED = (*_BOXES, "mix_results")
_LOADED = ("array", "img", "img_shape", "ori_shape")
_RESIZED = ("scale_factor", "pad_shape")


def _each(names: str, step: Step) -> dict[str, Step]:
    return dict.fromkeys(names.split(), step)


_EVERY_RELEASE = {
    "LoadImageFromFile": Step(gives=_LOADED),
    "LoadAnnotations": Step(),
    "LoadProposals": Step(gives=("proposals",)),
    "FilterAnnotations": Step(("gt_bboxes",)),
    "InstaBoost": Step(_IMAGE),
    "Pad": Step(_IMAGE, ("pad_shape",)),
    "Normalize": Step(_IMAGE, ("img_norm_cfg",)),
    "RandomFlip": Step(_IMAGE, ("flip", "flip_direction"), geometry="moves"),
    **_each("PhotoMetricDistortion YOLOXHSVRandomAug CutOut Corrupt", Step(_IMAGE)),
    **_each("RandomCrop Expand Rotate", Step(_IMAGE, geometry="moves")),
    "RandomCenterCropPad": Step(_IMAGE, ("pad_shape", "border"), geometry="moves"),
    "MinIoURandomCrop": Step(_BOXES, geometry="moves"),
    **_each("RandomAffine RandomShift", Step(_BOXES, geometry="moves", spoils_masks=True)),
    **_each("Mosaic MixUp", Step(_MIXED, geometry="moves", spoils_masks=True)),
    "SegRescale": Step(),
    "ImageToTensor": Step(_IMAGE, takes=_IMAGE),
    "Compose": Step(holds="transforms"),
    "AutoAugment": Step(holds="policies"),
}
STEPS = {
    2: {
        **_EVERY_RELEASE,
        "LoadMultiChannelImageFromFiles": Step(gives=(*_LOADED, *_RESIZED, "img_norm_cfg")),
        "Resize": Step((*_IMAGE, "scale"), _RESIZED, geometry="resizes"),
        "MultiScaleFlipAug": Step(gives=("scale", "flip", "flip_direction", "views"), holds="transforms"),
        **_each("Shear Translate", Step(_IMAGE, geometry="moves")),
        **_each("ColorTransform EqualizeTransform BrightnessTransform ContrastTransform", Step(_IMAGE)),
        "CopyPaste": Step((*_MIXED, "gt_masks")),
        "DefaultFormatBundle": Step(gives=(*_RESIZED, "img_norm_cfg", "bundled"), takes=_IMAGE),
        "Collect": Step(gives=("packed",), takes=_IMAGE),
        "WrapFieldsToLists": Step(gives=("views",)),
    },
    3: {
        **_EVERY_RELEASE,
        "LoadMultiChannelImageFromFiles": Step(gives=_LOADED),
        "LoadEmptyAnnotations": Step(("img",), TRUTH),
        **_each(
            "Resize RandomResize RandomChoiceResize FixScaleResize FixShapeResize ResizeShortestEdge",
            Step(_IMAGE, _RESIZED, geometry="resizes"),
        ),
        **_each("ShearX ShearY TranslateX TranslateY CenterCrop", Step(_IMAGE, geometry="moves")),
        **_each(
            "Color Brightness Contrast Sharpness Solarize SolarizeAdd Posterize Equalize AutoContrast Invert "
            "RandomErasing RandomGrayscale",
            Step(_IMAGE),
        ),
        **_each("CachedMosaic CachedMixUp", Step(_BOXES, geometry="moves")),
        "CopyPaste": Step(_MIXED),
        **_each("RandomChoice RandomApply RandomOrder", Step(holds="transforms")),
        "RandAugment": Step(holds="aug_space"),
        "PackDetInputs": Step(("img",), ("packed",), (*_LOADED, *TRUTH)),
    },
}
"""By major release. Of any other step nothing is known: it may give whatever is needed."""
ONLY_IN_2X = ("Collect", "DefaultFormatBundle", "Shear", "Translate")
METRICS_ON_LOADED_TRUTH = ("VOCMetric", "OpenImagesMetric")
"""These metrics of 3.x take the truth from the pipeline. The others read the annotation file."""
