"""Parts that the fork builds from the same settings, and runs otherwise."""

from __future__ import annotations

from mmmigrate.rules.rule import BEHAVIOUR_DIFFERS, Migration, rule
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
