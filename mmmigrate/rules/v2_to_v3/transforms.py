"""Transforms whose arguments changed."""

from __future__ import annotations

from mmmigrate.inspect.datasets import leaf_datasets
from mmmigrate.knowledge.datasets import OPEN_IMAGES
from mmmigrate.rules.edits import is_off
from mmmigrate.rules.rule import BEHAVIOUR_DIFFERS, Migration, rule
from mmmigrate.rules.v2_to_v3.pipelines import FORMATTERS, full_pipelines, steps
from mmmigrate.rules.v2_to_v3.reports import drop_setting
from mmmigrate.source.tree import ConfigDict, is_number, is_pair, replacing

_SWAPPED = {
    "Pad": "size",
    "RandomCrop": "crop_size",
    "RandomCenterCropPad": "crop_size",
    "Mosaic": "img_scale",
    "MixUp": "img_scale",
    "RandomAffine": "border",
}
_LEAST_SIZE = {"Mosaic": 0, "MixUp": 5, "RandomAffine": 2}
_COLOUR_BLIND = FORMATTERS | {
    *("LoadAnnotations", "LoadPanopticAnnotations", "LoadProposals", "FilterAnnotations"),
    *("Resize", "RandomFlip", "RandomCrop", "MinIoURandomCrop", "RandomShift"),
}


@rule("width-first", since="3.0")
def put_width_first(config: ConfigDict, migration: Migration) -> None:
    """Sizes that were (height, width) are now (width, height).

    Those of `Resize` and of `RandomCrop`'s two range types keep their order.
    """
    for step in steps(config, *_SWAPPED):
        transform, key = step.transform, _SWAPPED[step.transform["type"]]
        if transform.get("crop_type") in ("absolute_range", "relative_range"):
            continue
        size = transform.get(key)
        known = migration.is_static(transform, key, "crop_type")
        if known and isinstance(size, (list, tuple)) and len(size) == 2 and size[0] != size[1]:
            transform[key] = replacing(size, size[::-1])


@rule("flip-probability", since="3.0")
def rename_probabilities(config: ConfigDict, migration: Migration) -> None:
    """`RandomFlip` and `RandomShift` call their probability `prob`. `MixUp` now takes that of no flip."""
    for step in steps(config, "MixUp"):
        ratio = step.transform.get("flip_ratio", 0.5)
        if migration.is_static(step.transform, "flip_ratio") and is_number(ratio) and ratio != 0.5:
            step.transform["flip_ratio"] = replacing(ratio, round(1.0 - ratio, 12))
    for step in steps(config, "RandomFlip", "RandomShift"):
        transform = step.transform
        transform.rename("flip_ratio" if step.type == "RandomFlip" else "shift_ratio", "prob")
        if step.type == "RandomFlip" and step.test_aug is None and transform.get("prob") is None:
            step.replace()


@rule("mosaic-filters", since="3.0")
def remove_box_filters(config: ConfigDict, migration: Migration) -> None:
    """`Mosaic`, `MixUp` and `RandomAffine` no longer filter boxes, and `RandomCrop` always does."""
    for step in steps(config, "RandomCrop"):
        if is_off(step.transform.get("bbox_clip_border")):
            message = "3.x drops boxes that lie wholly outside the crop; without clipping, 2.x kept them"
            migration.mend(step.transform, message, step.transform.place("bbox_clip_border"))
    for step in steps(config, "Mosaic", "MixUp", "RandomAffine"):
        transform = step.transform
        migration.is_static(transform, "skip_filter")
        at, filters = transform.place("skip_filter"), is_off(transform.pop("skip_filter", True))
        if filters and migration.mend(transform, f"3.x's {step.type} keeps small and thin boxes", at):
            transform.setdefault("min_bbox_size", _LEAST_SIZE[transform["type"]])
            continue
        # These counted only with `skip_filter=False`.
        transform.discard("min_bbox_size", "min_area_ratio", "max_aspect_ratio")
        if step.type == "MixUp" and transform.get("pad_val") != 0:
            migration.mend(transform, "3.x's MixUp pads a small second image with `pad_val`, not with black")


@rule("saturation-limit", since="3.0")
def pass_full_saturation(config: ConfigDict, migration: Migration) -> None:
    """`PhotoMetricDistortion` now stops at full saturation. 2.x went past it, into negative colours."""
    for step in steps(config, "PhotoMetricDistortion"):
        factors = step.transform.get("saturation_range", (0.5, 1.5))
        if not is_pair(factors) or max(factors) > 1:
            difference = "3.x's PhotoMetricDistortion stops at full saturation, where 2.x went past it"
            migration.mend(step.transform, difference, step.transform.place("saturation_range"))


@rule("copy-paste", since="3.0")
def adapt_copy_paste(config: ConfigDict, migration: Migration) -> None:
    """With no masks, `CopyPaste` pastes boxes only when told to. It now also pastes crowds."""
    for pipeline_steps in full_pipelines(config, "train"):
        has_masks = any(
            step.transform.get("with_mask") or step.type == "LoadPanopticAnnotations"
            for step in pipeline_steps
        )
        for step in pipeline_steps:
            if step.type == "CopyPaste":
                if not has_masks:
                    step.transform["paste_by_box"] = True
                migration.mend(
                    step.transform, "3.x's CopyPaste also pastes crowd regions, which 2.x left out"
                )


@rule("loading", since="3.0")
def adapt_loading(config: ConfigDict, migration: Migration) -> None:
    """Images always load as BGR, datasets give boxes in pixels, and every detector reads labels."""
    kinds = {dataset.type for dataset in leaf_datasets(config)}
    for step in steps(config, "LoadAnnotations"):
        if any(kinds) and kinds.isdisjoint(OPEN_IMAGES):
            consequence, fix = "3.x takes boxes to be in pixels", "scale the boxes in the dataset or its file"
            drop_setting(
                migration,
                step.transform,
                "denorm_bbox",
                consequence,
                harmless=(False,),
                fix=fix,
            )
        step.transform.discard("denorm_bbox", "normed_bbox")
        if is_off(step.transform.get("with_label")):
            del step.transform["with_label"]
    for step in steps(config, "LoadImageFromWebcam"):
        step.transform["type"] = replacing(step.transform["type"], "LoadImageFromNDArray")
    for pipeline_steps in full_pipelines(config):
        load, types = pipeline_steps[0].transform, [step.type for step in pipeline_steps]
        if load.type != "LoadImageFromFile":
            continue
        normalize = pipeline_steps[types.index("Normalize")].transform if "Normalize" in types else None
        if load.get("channel_order") == "rgb" and normalize and migration.is_static(normalize, "to_rgb"):
            normalize["to_rgb"] = not normalize.get("to_rgb", True)
            coloured = [kind for kind in types[1 : types.index("Normalize")] if kind not in _COLOUR_BLIND]
            if coloured:
                message = f"{coloured[0]} now gets the image as BGR; the network still gets it as before"
                fix = f"give the colours in {coloured[0]}'s arguments as BGR; or train with them swapped"
                migration.report(BEHAVIOUR_DIFFERS.error(message, load.place("channel_order"), fix))
            del load["channel_order"]
        consequence, fix = "3.x loads BGR", "set `bgr_to_rgb=True` in the model's data_preprocessor"
        drop_setting(migration, load, "channel_order", consequence, harmless=("bgr",), fix=fix)
