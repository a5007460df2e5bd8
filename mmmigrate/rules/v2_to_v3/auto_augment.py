"""`AutoAugment` and the transforms that were written for it."""

from __future__ import annotations

import math

from mmmigrate.rules.rule import BEHAVIOUR_DIFFERS, Migration, rule
from mmmigrate.rules.v2_to_v3.pipelines import steps
from mmmigrate.rules.v2_to_v3.reports import drop_setting
from mmmigrate.source.tree import ConfigDict, is_number, replacing

_COLOURS = {
    "ColorTransform": "Color",
    "BrightnessTransform": "Brightness",
    "ContrastTransform": "Contrast",
    "EqualizeTransform": "Equalize",
}
# The argument that held the magnitude at level 10, and its default.
_LIMITS = {
    "Shear": ("max_shear_magnitude", 0.3),
    "Rotate": ("max_rotate_angle", 30),
    "Translate": ("max_translate_offset", 250.0),
}
_ASSUMED_SIDE = 1000


@rule("auto-augment", since="3.0")
def adapt_auto_augment(config: ConfigDict, migration: Migration) -> None:
    """Choosing one policy is `RandomChoice`. Its transforms have new names, units and default odds."""
    for step in steps(config, "AutoAugment", *_COLOURS, *_LIMITS):
        transform, kind = step.transform, step.transform["type"]
        if kind == "AutoAugment":
            migration.is_static(transform, "policies")
            transform["type"] = replacing(kind, "RandomChoice")
            transform.rename("policies", "transforms")
            continue
        transform.setdefault("prob", 0.5)
        if kind in _COLOURS:
            transform["type"] = replacing(kind, _COLOURS[kind])
            if _has_numbers(transform, migration, "level") and "level" in transform:
                _set_magnitude(transform, transform["level"] * 0.18 + 0.1, 1.9, migration)
        elif _has_numbers(transform, migration, "level", "random_negative_prob", _LIMITS[kind][0]):
            # 2.x removed the boxes that left the image. 3.x clips them to nothing and keeps them.
            least = transform.pop("min_size", 0)
            step.replace(
                transform,
                ConfigDict(type="FilterAnnotations", min_gt_bbox_wh=(least, least), keep_empty=False),
            )
            _adapt_geometric(transform, migration)
            if any(loader.transform.get("with_seg") for loader in steps(config, "LoadAnnotations")):
                message = (
                    f"3.x's {transform.type} keeps the labels of a label map, where 2.x blended neighbours"
                )
                migration.report(BEHAVIOUR_DIFFERS.note(message, transform.place("type")))


def _has_numbers(transform: ConfigDict, migration: Migration, *keys: str) -> bool:
    return migration.is_static(transform, *keys) and all(is_number(transform.get(key, 0)) for key in keys)


def _adapt_geometric(transform: ConfigDict, migration: Migration) -> None:
    kind = transform["type"]
    limit = transform.pop(*_LIMITS[kind])
    magnitude = transform.get("level", 10) / 10 * limit
    transform.rename("img_fill_val", "img_border_value")
    if "random_negative_prob" in transform:
        # 3.x reverses the magnitude when its draw is above this.
        transform["reversal_prob"] = round(1.0 - transform.pop("random_negative_prob"), 12)
    if kind == "Rotate":
        drop_setting(migration, transform, "scale", "3.x's Rotate does not scale", harmless=(1,))
        drop_setting(migration, transform, "center", "3.x's Rotate turns about the middle of the image")
        _set_magnitude(transform, magnitude, float(limit), migration)
        return
    migration.is_static(transform, "direction")
    axis = "Y" if transform.pop("direction", None) == "vertical" else "X"
    transform["type"] = replacing(kind, kind + axis)
    if kind == "Shear":
        transform["level"] = None
        _set_magnitude(transform, math.degrees(math.atan(magnitude)), limit, migration)
        return
    share = min(1.0, max(round(magnitude / _ASSUMED_SIDE, 1), 0.1 if magnitude else 0.0))
    transform.update(level=10, max_mag=share)
    message = (
        f"Translate moved images by {int(magnitude)} pixels; Translate{axis} counts in tenths of their size\n"
        f"`max_mag={share}` is the nearest for a side of {_ASSUMED_SIDE} pixels."
    )
    migration.report(
        BEHAVIOUR_DIFFERS.warning(message, transform.place("type"), "set `max_mag` for your images")
    )


def _set_magnitude(transform: ConfigDict, magnitude: float, limit: float, migration: Migration) -> None:
    if not isinstance(transform.get("level"), int):
        transform.update(level=10, max_mag=round(magnitude, 1))
    elif limit != (30.0 if transform.type == "Rotate" else 1.9):
        transform["max_mag"] = limit
    if abs(round(magnitude, 1) - magnitude) > 1e-9:
        message = (
            f"3.x rounds the magnitude of {transform.type} from {magnitude:g} to {round(magnitude, 1):g}"
        )
        migration.report(BEHAVIOUR_DIFFERS.note(message, transform.place("level")))
