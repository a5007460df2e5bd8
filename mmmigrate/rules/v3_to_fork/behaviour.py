"""Parts that the fork builds from the same settings, and runs otherwise."""

from __future__ import annotations

from mmmigrate.inspect.checkpoints import HOOK, has_hook
from mmmigrate.rules.checkpoints import OLD_CHECKPOINT
from mmmigrate.rules.rule import BEHAVIOUR_DIFFERS, NO_EQUIVALENT, Migration, rule
from mmmigrate.source.tree import ConfigDict, type_of, walk

_GLIP = (
    "the fork's GLIP head enlarges features by the nearest pixel, where 3.3 interpolated\n"
    "The same weights give other scores and boxes.",
    "evaluate the checkpoint again, and fine-tune it if it has lost accuracy",
)
_RTMDET_INS = (
    "the fork's RTMDet-Ins scales a mask's height by the image's vertical factor, where 3.3 swapped the two\n"
    "Boxes and scores stay. Masks move by about a pixel, or by more if the image was resized out of ratio.",
    None,
)
_ALBU = (
    "the fork's Albu needs albumentations 1.4.11 or later, which has renamed and removed transforms",
    'pip install "albumentations>=1.4.11,<2", and run `mmmigrate verify --train-steps 2`',
)
_CHANGED = {
    "ATSSVLFusionHead": _GLIP,
    "RTMDetInsHead": _RTMDET_INS,
    "RTMDetInsSepBNHead": _RTMDET_INS,
    "Albu": _ALBU,
}


@rule("fork-behaviour", since="3.4")
def report_changed_parts(config: ConfigDict, migration: Migration) -> None:
    """The fork computes otherwise in GLIP and RTMDet-Ins, and needs a later albumentations."""
    parts = {type_of(part): part for part in reversed(walk(config))}
    for name, (message, fix) in _CHANGED.items():
        if name in parts:
            migration.report(BEHAVIOUR_DIFFERS.warning(message, parts[name].place("type"), fix))


@rule("dino-positions", since="3.4")
def report_dino(config: ConfigDict, migration: Migration) -> None:
    """The fork's DINO encodes a box in twice as many numbers. Its Grounding DINO does not follow suit."""
    for model in walk(config.get("model")):
        if type_of(model) == "GroundingDINO":
            message = (
                "the fork builds Grounding DINO, but its decoder stops on the first image with a RuntimeError"
            )
            migration.report(NO_EQUIVALENT.error(message, model.place("type"), "stay with 3.3"))
        elif type_of(model) == "DINO" and not has_hook(config):
            message = (
                "the fork's DINO has a wider `ref_point_head` than that of 3.3\n"
                "Stock mmdet only warns of an old checkpoint's layer, and leaves it random."
            )
            fix = f"run `mmmigrate weights convert --to 3.5` on each checkpoint, or import '{HOOK}'"
            if config.get("load_from") and not migration.stock:
                migration.require_import(HOOK)
                message += f"\n'{HOOK}' is added to `custom_imports` to convert it, exactly, as it loads."
                fix = "keep that line, or give `load_from` the result of `mmmigrate weights convert`"
            migration.report(OLD_CHECKPOINT.warning(message, model.place("type"), fix))
