"""`AutoAugment` and the transforms that were written for it."""

from __future__ import annotations

import math

from mmmigrate.rules.rule import Migration, rule
from mmmigrate.rules.v2_to_v3.pipelines import Step, steps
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
    has_label_maps = any(loader.transform.get("with_seg") for loader in steps(config, "LoadAnnotations"))
    for step in steps(config, "AutoAugment", *_COLOURS, *_LIMITS):
        transform, kind = step.transform, step.transform["type"]
        if kind == "AutoAugment":
            migration.is_static(transform, "policies")
            transform["type"] = replacing(kind, "RandomChoice")
            transform.rename("policies", "transforms")
        elif kind in _COLOURS:
            transform.setdefault("prob", 0.5)
            transform["type"] = replacing(kind, _COLOURS[kind])
            if _has_numbers(transform, migration, "level") and "level" in transform:
                _adapt_colours(transform, migration)
        elif _has_numbers(transform, migration, "level", "random_negative_prob", _LIMITS[kind][0]):
            difference = _difference(transform, has_label_maps)
            if not (difference and migration.mend(transform, difference)):
                _adapt_geometric(step, migration)


def _has_numbers(transform: ConfigDict, migration: Migration, *keys: str) -> bool:
    return migration.is_static(transform, *keys) and all(is_number(transform.get(key, 0)) for key in keys)


def _rounding(name: str, magnitude: float) -> str | None:
    is_rounded = abs(round(magnitude, 1) - magnitude) > 1e-9
    return f"3.x rounds the magnitude of {name} from {magnitude:g} to {magnitude:.1f}" if is_rounded else None


def _adapt_colours(transform: ConfigDict, migration: Migration) -> None:
    magnitude = transform["level"] * 0.18 + 0.1
    if not isinstance(transform["level"], int):
        transform.update(level=10, max_mag=round(magnitude, 9))
    if difference := _rounding(transform["type"], magnitude):
        migration.mend(transform, difference, transform.place("level"))


def _magnitude(transform: ConfigDict) -> float:
    """In the unit of 3.x, but for `Translate`, which has none for pixels."""
    magnitude: float = transform.get("level", 10) / 10 * transform.get(*_LIMITS[transform["type"]])
    return math.degrees(math.atan(magnitude)) if transform.type == "Shear" else magnitude


def _difference(transform: ConfigDict, has_label_maps: bool) -> str | None:
    if transform.type == "Translate":
        return "3.x translates by tenths of the image's size, where 2.x counted pixels"
    if transform.get("scale", 1) != 1 or transform.get("center") is not None:
        return "3.x's Rotate has no `scale` and no `center`"
    if has_label_maps:
        return f"3.x's {transform.type} keeps the labels of a label map, where 2.x blended neighbours"
    return _rounding(transform["type"], _magnitude(transform))


def _adapt_geometric(step: Step, migration: Migration) -> None:
    transform, kind, magnitude = step.transform, step.transform["type"], _magnitude(step.transform)
    transform.setdefault("prob", 0.5)
    # 2.x removed the boxes that left the image. 3.x clips them to nothing and keeps them.
    least = transform.pop("min_size", 0)
    step.replace(
        transform, ConfigDict(type="FilterAnnotations", min_gt_bbox_wh=(least, least), keep_empty=False)
    )
    limit = transform.pop(*_LIMITS[kind])
    transform.rename("img_fill_val", "img_border_value")
    if "random_negative_prob" in transform:
        # 3.x reverses the magnitude when its draw is above this.
        transform["reversal_prob"] = round(1.0 - transform.pop("random_negative_prob"), 12)
    transform.discard("scale", "center")
    if kind != "Rotate":
        migration.is_static(transform, "direction")
        axis = "Y" if transform.pop("direction", None) == "vertical" else "X"
        transform["type"] = replacing(kind, kind + axis)
    if kind == "Translate":
        magnitude = min(1.0, max(magnitude / _ASSUMED_SIDE, 0.1 if magnitude else 0.0))
    if kind != "Rotate" or not isinstance(transform.get("level"), int):
        transform.update(level=10, max_mag=round(magnitude, 1))
    elif limit != 30:
        transform["max_mag"] = float(limit)
