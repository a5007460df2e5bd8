"""From `Normalize` and `Pad` to the model's `data_preprocessor`.

There is one preprocessor for all splits, and it works after the pipeline: it normalises, then pads with
zeros. A transform moves there only if the network then gets what it got before. Otherwise it stays.
"""

from __future__ import annotations

from functools import reduce
from math import gcd
from typing import Any

from mmmigrate.rules.edits import is_off
from mmmigrate.rules.rule import Migration, rule
from mmmigrate.rules.v2_to_v3.pipelines import FORMATTERS, Step, full_pipelines, steps
from mmmigrate.rules.v2_to_v3.reports import PARTIAL_CONFIG, drop_setting
from mmmigrate.source.tree import ConfigDict, as_list, clone, explained, is_number, is_pair, plain, replacing

_LEAVE_IMAGE = FORMATTERS | {"Collect", "SegRescale", "FilterAnnotations", "LoadAnnotations"}
_KEEP_VALUES = _LEAVE_IMAGE | {"RandomFlip", "RandomCrop", "MinIoURandomCrop"}
_SET_SHAPE = (
    *(
        "Resize",
        "RandomResize",
        "RandomChoiceResize",
        "RandomCrop",
        "MinIoURandomCrop",
        "RandomCenterCropPad",
    ),
    *("Mosaic", "MixUp", "RandomAffine", "RandomChoice", "Rotate", "Shear", "ShearX", "ShearY", "Translate"),
)
# These neither clip boxes to `img_shape` nor place anchors by it.
_BLIND_TO_SHAPE = ("YOLOX", "YOLOV3")


@rule("data-preprocessor", since="3.0")
def make_data_preprocessor(config: ConfigDict, migration: Migration) -> None:
    """The model normalises and pads its own batches.

    `Normalize` and `Pad` stay in the pipeline where moving them would change the network's input.
    """
    model = config.dict_at("model")
    training, testing = full_pipelines(config, "train"), full_pipelines(config, "val", "test")
    if not training and not testing:
        if model and model.type and "data_preprocessor" not in model:
            message = (
                "the model gets no `data_preprocessor`: there is no pipeline to take its mean and std from"
            )
            fix = "migrate the config that holds both `model` and `data`"
            migration.report(PARTIAL_CONFIG.error(message, config.place("model"), fix))
        return
    padding = _take_padding(training, testing)
    preprocessor = ConfigDict(type="DetDataPreprocessor")
    preprocessor.update(_take_normalize(training + testing))
    preprocessor.update(padding)
    for step in steps(config, "Pad"):
        _keep_pad_value(step.transform)
    if not (model and model.type in _BLIND_TO_SHAPE):
        _keep_image_shape(training, testing)
    for step in steps(config, "DefaultFormatBundle"):
        as_pad = {
            "img": 0,
            "masks": padding.get("mask_pad_value", 0),
            "seg": padding.get("seg_pad_value", 255),
        }
        consequence = "3.x pads a batch as the preprocessor pads each image"
        drop_setting(migration, step.transform, "pad_val", consequence, harmless=(as_pad,))

    if model is not None:
        model.put("data_preprocessor", preprocessor, at=next((key for key in model if key != "type"), None))
    elif migration.is_static(config, "model") and len(preprocessor) > 1:
        message = "`Normalize` and `Pad` become settings of the model, and there is no model here"
        fix = f"give the model data_preprocessor={plain(preprocessor)!r}"
        migration.report(PARTIAL_CONFIG.error(message, config.place("data"), fix))


def _live(pipeline_steps: list[Step]) -> list[Step]:
    """The steps that are still there and do something: `MultiScaleFlipAug` decides on flips itself."""
    return [
        step
        for step in pipeline_steps
        if step.type is None
        or (step.position is not None and not (step.test_aug and step.type == "RandomFlip"))
    ]


def _last(pipeline_steps: list[Step], kind: str, passable: frozenset[str]) -> Step | None:
    """The step of this type, if only `passable` ones come after it."""
    step = next((step for step in reversed(_live(pipeline_steps)) if step.type not in passable), None)
    return step if step and step.type == kind else None


def _pad_value(pad: ConfigDict, part: str) -> Any:
    value, default = pad.get("pad_val", ConfigDict()), 255 if part == "seg" else 0
    if isinstance(value, dict):
        return value.get(part, default)
    return default if part == "seg" else value


def _zero_pad(pipeline_steps: list[Step]) -> Step | None:
    """The route's last step, if it pads with zeros as the preprocessor does."""
    step = _last(pipeline_steps, "Pad", _LEAVE_IMAGE)
    if step is None or step.transform.get("pad_to_square"):
        return None
    return step if all(value == 0 for value in as_list(_pad_value(step.transform, "img"))) else None


def _multiple(pipeline_steps: list[Step]) -> int:
    """What both sides of the route's images are a multiple of."""
    for step in reversed(_live(pipeline_steps)):
        transform = step.transform
        if step.type in _LEAVE_IMAGE or step.type in ("Normalize", "RandomFlip", "PhotoMetricDistortion"):
            continue
        if step.type == "Pad" and isinstance(transform.get("size_divisor"), int):
            return int(transform["size_divisor"])
        is_fixed = step.type == "Resize" and is_off(transform.get("keep_ratio")) and step.test_aug is None
        size = transform.get("scale") if is_fixed else transform.get("size") if step.type == "Pad" else None
        return gcd(int(size[0]), int(size[1])) if size and is_pair(size) else 1
    return 1


def _take_padding(training: list[list[Step]], testing: list[list[Step]]) -> ConfigDict:
    every = training + testing
    pads = [_zero_pad(pipeline_steps) for pipeline_steps in every]
    divisors = [pad and pad.transform.get("size_divisor") for pad in pads]
    common: Any = reduce(gcd, map(_multiple, every))
    if all(divisor is not None and divisor == divisors[0] for divisor in divisors):
        common = divisors[0]

    settings = ConfigDict()
    annotations = _annotation_padding(training)
    for pad, divisor in zip(pads, divisors):
        if pad and divisor == common:
            pad.transform.move("size_divisor", settings, "pad_size_divisor")
            pad.replace()
    settings.update(annotations)

    sizes = [pad and pad.transform.get("size") for pad in pads[: len(training)]]
    if sizes and isinstance(sizes[0], (list, tuple)) and all(size == sizes[0] for size in sizes):
        # Unlike Pad, this takes the height first.
        fixed = dict(type="BatchFixedSizePad", size=replacing(sizes[0], sizes[0][::-1]), **clone(annotations))
        settings["batch_augments"] = [fixed]
        for pad in filter(None, pads[: len(training)]):
            pad.replace()
    return settings


def _annotation_padding(training: list[list[Step]]) -> ConfigDict:
    everything = [step.transform for pipeline_steps in training for step in pipeline_steps]
    collected = [key for step in everything if step.type == "Collect" for key in as_list(step.get("keys"))]
    pad = next((step for step in reversed(everything) if step.type == "Pad"), ConfigDict())
    settings = ConfigDict()
    for key, part, name, default in (
        ("gt_masks", "masks", "mask", 0),
        ("gt_semantic_seg", "seg", "seg", 255),
    ):
        if key in collected:
            settings[f"pad_{name}"] = True
            if _pad_value(pad, part) != default:
                settings[f"{name}_pad_value"] = _pad_value(pad, part)
    return settings


def _take_normalize(every: list[list[Step]]) -> ConfigDict:
    found = [
        step
        for step in (_last(pipeline_steps, "Normalize", _KEEP_VALUES) for pipeline_steps in every)
        if step
    ]
    values = [
        (
            as_list(step.transform.get("mean")),
            as_list(step.transform.get("std")),
            step.transform.get("to_rgb", True),
        )
        for step in found
    ]
    settings = ConfigDict()
    if len(found) < len(every) or any(value != values[0] for value in values):
        return settings
    if any(_may_be_16_bit(step.transform) for pipeline_steps in every for step in pipeline_steps):
        return settings  # Normalize turns them into floats, and torch has no tensors of them.
    # The preprocessor takes one channel or three.
    if len(values[0][0]) not in (1, 3) or len(values[0][1]) not in (1, 3):
        return settings
    is_grey = all(str(one[0].transform.get("color_type")).startswith("grayscale") for one in every)
    if len(values[0][0]) == 1 and values[0][2] and not is_grey:
        return settings  # Only the image can tell whether there are channels to swap.
    normalize = found[0].transform
    for key in ("mean", "std"):
        if is_number(normalize[key]):
            normalize[key] = [normalize[key]]
        normalize.move(key, settings)
    settings["bgr_to_rgb"] = True
    normalize.move("to_rgb", settings, "bgr_to_rgb")
    if is_grey:
        settings["bgr_to_rgb"] = False  # 2.x left one channel as it was, and 3.x looks for a third.
    for step in found:
        step.replace()
    return settings


def _may_be_16_bit(step: ConfigDict) -> bool:
    default = "unchanged" if step.type == "LoadMultiChannelImageFromFiles" else "color"
    is_8_bit = str(step.get("color_type", default)).startswith(("color", "grayscale"))
    return not (is_8_bit or step.get("to_float32"))


def _keep_pad_value(pad: ConfigDict) -> None:
    """OpenCV fills only the first channel with a lone number. 3.x's Pad repeats an int, but not a float."""
    value = _pad_value(pad, "img")
    if is_number(pad.get("pad_val")):
        pad["pad_val"] = dict(img=value, masks=value, seg=255)
    if is_number(value) and value != 0:
        pad["pad_val"]["img"] = replacing(value, float(value))


def _keep_image_shape(training: list[list[Step]], testing: list[list[Step]]) -> None:
    """3.x's Pad counts its border into `img_shape`, which heads clip boxes and crop masks to."""
    for pipeline_steps in training + testing:
        live, keys = _live(pipeline_steps), ["img"]
        if not any(pipeline_steps is one for one in testing):
            for key, option in (("gt_masks", "with_mask"), ("gt_seg_map", "with_seg")):
                keys += [key] * any(
                    one.transform.get(option, one.type == "LoadPanopticAnnotations") for one in live
                )
        for index, step in enumerate(live):
            if step.type == "Pad" and not any(later.type in _SET_SHAPE for later in live[index:]):
                mapper = explained("KeyMapper", "Keeps the padding out of img_shape, as in 2.x.")
                only_these = ConfigDict(type=mapper, mapping={key: key for key in keys}, auto_remap=True)
                only_these["transforms"] = [step.transform]
                step.replace(only_these)


@rule("seg-rescale", since="3.0")
def move_seg_rescale(config: ConfigDict, migration: Migration) -> None:
    """Label maps are padded with the batch, so the semantic head scales them in place of `SegRescale`."""
    head = (
        config.dict_at("model.roi_head.semantic_head")
        or config.dict_at("model.semantic_head")
        or ConfigDict()
    )
    for step in steps(config, "SegRescale"):
        step.replace()
        if head.type in ("FusedSemanticHead", "SCNetSemanticHead"):
            head["seg_scale_factor"] = 1
            step.transform.move("scale_factor", head, "seg_scale_factor")
        elif head.type == "PanopticFPNHead":
            consequence = "3.x's PanopticFPNHead always trains at a quarter of the image's size"
            drop_setting(migration, step.transform, "scale_factor", consequence, harmless=(0.25,))
        elif head.type or config.dict_at("model.panoptic_head"):
            consequence = "the head now gets label maps at the size of the padded batch"
            fix = "scale them in the head"
            drop_setting(
                migration,
                step.transform,
                "scale_factor",
                consequence,
                harmless=(1,),
                fix=fix,
            )
