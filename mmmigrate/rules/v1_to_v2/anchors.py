"""Anchor generators and box coders, which 1.x built into its heads."""

from __future__ import annotations

from typing import Any, NamedTuple

from mmmigrate.inspect.parts import proposal_settings
from mmmigrate.knowledge.heads import ROI_BBOX_HEADS
from mmmigrate.rules.edits import supersede
from mmmigrate.rules.rule import Migration, rule
from mmmigrate.source.tree import ConfigDict, clone, explained, is_int, offset, replacing, walk


class Argument(NamedTuple):
    """A head's argument in 1.x, its name in the part that takes it now, and 1.x's default."""

    old: str
    new: str
    default: Any = None


_RATIOS = Argument("anchor_ratios", "ratios", [0.5, 1.0, 2.0])
_LEVELS = (
    Argument("anchor_strides", "strides", [4, 8, 16, 32, 64]),
    Argument("anchor_base_sizes", "base_sizes"),
)


def _octaves(base_scale: int, per_octave: int) -> tuple[Argument, ...]:
    return (
        Argument("octave_base_scale", "octave_base_scale", base_scale),
        Argument("scales_per_octave", "scales_per_octave", per_octave),
    )


_PLAIN = (Argument("anchor_scales", "scales", [8, 16, 32]), _RATIOS, *_LEVELS)
_RETINA = (*_octaves(4, 3), _RATIOS, *_LEVELS)
_GUIDED = (*_octaves(8, 3), _RATIOS._replace(old="octave_ratios"), *_LEVELS)
_SSD = (
    Argument("input_size", "input_size", 300),
    Argument("basesize_ratio_range", "basesize_ratio_range", (0.1, 0.9)),
    Argument("anchor_strides", "strides", [8, 16, 32, 64, 100, 300]),
    Argument("anchor_ratios", "ratios", [[2], [2, 3], [2, 3], [2, 3], [2], [2]]),
)
ANCHOR_ARGUMENTS = {
    "AnchorHead": _PLAIN,
    "RPNHead": _PLAIN,
    "RetinaHead": _RETINA,
    "RetinaSepBNHead": _RETINA,
    "FreeAnchorRetinaHead": _RETINA,
    "ATSSHead": (*_octaves(4, 1), _RATIOS, *_LEVELS),
    "SSDHead": _SSD,
    "GuidedAnchorHead": _GUIDED,
    "GARPNHead": _GUIDED,
    "GARetinaHead": _GUIDED,
}
_LEGACY_TYPES = {"AnchorGenerator", "SSDAnchorGenerator", "DeltaXYWHBBoxCoder"}


@rule("anchor-generator", since="2.0", types=ANCHOR_ARGUMENTS)
def make_anchor_generator(head: ConfigDict, migration: Migration) -> None:
    """The sizes, ratios and strides of a head's anchors are arguments of its `anchor_generator`."""
    arguments = ANCHOR_ARGUMENTS[head["type"]]
    if head.get("anchor_base_sizes") is None:
        head.discard("anchor_base_sizes")
    if arguments is _SSD:
        _gather(head, "anchor_generator", arguments, migration, type="SSDAnchorGenerator", scale_major=False)
    elif arguments is not _GUIDED:
        _gather(head, "anchor_generator", arguments, migration, type="AnchorGenerator")
    elif _gather(head, "approx_anchor_generator", arguments, migration, type="AnchorGenerator"):
        approx = head["approx_anchor_generator"]
        square = ConfigDict(type="AnchorGenerator", ratios=[1.0], scales=[approx.get("octave_base_scale", 8)])
        square.update({key: clone(approx[key]) for key in ("strides", "base_sizes") if key in approx})
        keys = [*head, None]
        head.put("square_anchor_generator", square, at=keys[keys.index("approx_anchor_generator") + 1])


@rule("bbox-coder", since="2.0", types={*ANCHOR_ARGUMENTS, *ROI_BBOX_HEADS})
def make_bbox_coder(head: ConfigDict, migration: Migration) -> None:
    """`target_means` and `target_stds` are arguments of a head's `bbox_coder`."""
    stds = [0.1, 0.1, 0.2, 0.2] if head.type in ROI_BBOX_HEADS else [1.0] * 4
    coders = {"bbox_coder": "target"}
    if ANCHOR_ARGUMENTS.get(head["type"]) is _GUIDED:
        coders["anchor_coder"] = "anchoring"
    for key, prefix in coders.items():
        arguments = (
            Argument(f"{prefix}_means", "target_means", [0.0] * 4),
            Argument(f"{prefix}_stds", "target_stds", stds),
        )
        _gather(head, key, arguments, migration, type="DeltaXYWHBBoxCoder")


def _gather(
    head: ConfigDict, key: str, arguments: tuple[Argument, ...], migration: Migration, **fixed: Any
) -> bool:
    """Move `arguments` into the part `key`. True if there was work.

    A part that is new, or of which a child wrote only some arguments, gets its type and 1.x's defaults too.
    """
    names = {argument.old for argument in arguments}
    first = next((name for name in head if name in names), None)
    is_new = "type" not in (head.dict_at(key) or ())
    if not (first or (migration.model_is_v1 and key not in head)) or not migration.is_static(head, key):
        return False
    if is_new:
        head.put(key, head.dict_at(key) or {}, at=first)
        written = next(iter(head[key]), None)
        for name, value in fixed.items():
            head[key].put(name, head[key].get(name, value), at=written)
    for old, new, default in arguments:
        supersede(migration, head, old, new, head[key])
        if is_new and default is not None:
            head[key].setdefault(new, default)
    return True


@rule("legacy-geometry", since="2.0")
def use_legacy_geometry(config: ConfigDict, migration: Migration) -> None:
    """1.x counted a box's last pixel as inside it. mmdet keeps that in its legacy generators and coder
    and in `aligned=False`, so that old checkpoints stay usable."""
    if not migration.model_is_v1 or migration.geometry == "modern":
        return
    for part in walk(config.get("model")):
        if part.type == "AnchorGenerator":
            part.put("center_offset", 0.5, at=next((key for key in part if key != "type"), None))
        if part.type in _LEGACY_TYPES:
            part["type"] = replacing(part["type"], f"Legacy{part.type}")
        elif part.type == "RoIAlign":
            part.setdefault("aligned", False)
    for settings in proposal_settings(config):
        # mmdet measures a proposal one pixel smaller than 1.x did, and drops it if it is not larger.
        size = settings.get("min_bbox_size")
        if is_int(size) and settings["min_bbox_size"] >= 0:
            settings["min_bbox_size"] = explained(offset(size, -1), "1.x measured boxes one pixel larger.")
