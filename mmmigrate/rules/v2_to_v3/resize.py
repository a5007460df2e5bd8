"""The forms of `Resize`."""

from __future__ import annotations

from typing import Any

from mmmigrate.rules.rule import Migration, rule
from mmmigrate.rules.v2_to_v3.pipelines import steps
from mmmigrate.source.tree import ConfigDict, clone, is_number, is_pair, replacing

RESIZES = ("Resize", "RandomResize", "RandomChoiceResize")


@rule("resize", since="3.0")
def split_resize(config: ConfigDict, migration: Migration) -> None:
    """`Resize` has one size. `RandomResize` draws from a range, and `RandomChoiceResize` from a list.

    `keep_ratio` no longer defaults to true, and a range is read by position, not as long and short edge.
    """
    for step in steps(config, "Resize"):
        resize = step.transform
        if step.test_aug is not None and not resize.get("override"):
            _take_test_scale(resize, step.test_aug, migration)
        elif "img_scale" in resize:
            _choose_form(resize, migration)
        resize.discard("multiscale_mode", "override")
        resize.rename("bbox_clip_border", "clip_object_border")
        resize.setdefault("keep_ratio", True)


def view_scales(test_aug: ConfigDict) -> tuple[str, list[Any]]:
    """The argument of `Resize` that a `MultiScaleFlipAug` sets, and its values."""
    is_factor = test_aug.get("img_scale") is None
    value = test_aug.get("scale_factor" if is_factor else "img_scale")
    return "scale_factor" if is_factor else "scale", list(value) if isinstance(value, list) else [value]


def _take_test_scale(resize: ConfigDict, test_aug: ConfigDict, migration: Migration) -> None:
    key, scales = view_scales(test_aug)
    migration.is_static(test_aug, "img_scale", "scale_factor")
    resize.discard("img_scale", "ratio_range")
    if not scales or scales[0] is None:
        return
    resize.put(key, clone(scales[0]), at=next((key for key in resize if key != "type"), None))
    if key == "scale_factor" and any(is_number(factor) and factor % 1 for factor in scales):
        message = "3.x rounds the scaled size where 2.x cut it off, so an image can be one pixel larger"
        migration.mend(resize, message, test_aug.place("scale_factor"))


def _choose_form(resize: ConfigDict, migration: Migration) -> None:
    if isinstance(resize["img_scale"], list) and len(resize["img_scale"]) == 1:
        resize["img_scale"] = resize["img_scale"][0]
        resize.origins.pop("img_scale", None)
    scales = resize["img_scale"]
    if resize.get("ratio_range") is not None:
        kind, key = "RandomResize", "scale"
    elif isinstance(scales, tuple):
        kind, key = "Resize", "scale"
    elif resize.get("multiscale_mode") == "value" or (isinstance(scales, list) and len(scales) > 2):
        kind, key = "RandomChoiceResize", "scales"
    elif isinstance(scales, list) and all(map(is_pair, scales)):
        migration.is_static(resize, "multiscale_mode")
        kind, key = "RandomResize", "scale"
        scales[:] = [replacing(size, size[::-1]) if size[0] < size[1] else size for size in scales]
    else:
        migration.report_opaque("img_scale", resize.place("img_scale"))
        kind, key = "Resize", "scale"
    if resize.get("ratio_range") is None:
        resize.discard("ratio_range")
    resize.rename("img_scale", key)
    if kind != "Resize":
        resize["type"] = replacing(resize["type"], kind)
