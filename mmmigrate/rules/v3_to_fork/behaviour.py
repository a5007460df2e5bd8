"""Parts that the fork builds from the same settings, and runs otherwise."""

from __future__ import annotations

from mmmigrate.rules.rule import BEHAVIOUR_DIFFERS, Migration, rule
from mmmigrate.source.tree import ConfigDict, type_of, walk

_RTMDET_INS = "the fork's RTMDet-Ins reads the two scale factors in the other order than 3.3, so masks move"
_CHANGED = {
    "ATSSVLFusionHead": "the fork's GLIP head enlarges features by the nearest pixel, where 3.3 interpolated",
    "RTMDetInsHead": _RTMDET_INS,
    "RTMDetInsSepBNHead": _RTMDET_INS,
}
_POSITIONS = {
    "DINO": "the fork's DINO has a wider `ref_point_head` than that of 3.3, which loads and trains otherwise",
    "GroundingDINO": "the fork's Grounding DINO stops on the first image with a RuntimeError",
}


def _mend(config: ConfigDict, differences: dict[str, str], migration: Migration) -> None:
    for part in walk(config.get("model")):
        name = type_of(part)
        if name in differences and not str(part["type"]).startswith("mmmigrate."):
            part["type"] = part["type"] if part.type else name  # A lazy-import config names the class itself.
            migration.mend(part, differences[name])


@rule("fork-behaviour", since="3.4")
def mend_changed_parts(config: ConfigDict, migration: Migration) -> None:
    """The fork computes otherwise in GLIP and RTMDet-Ins, and needs a later albumentations."""
    _mend(config, _CHANGED, migration)
    for albu in [part for part in walk(config) if type_of(part) == "Albu"][:1]:
        message = (
            "the fork's Albu needs albumentations 1.4.11 or later, which has renamed and removed transforms"
        )
        fix = 'pip install "albumentations>=1.4.11,<2", and compare with `mmmigrate verify --expect`'
        migration.report(BEHAVIOUR_DIFFERS.error(message, albu.place("type"), fix))


@rule("dino-positions", since="3.4")
def mend_dino(config: ConfigDict, migration: Migration) -> None:
    """The fork's DINO encodes a box in twice as many numbers. Its Grounding DINO does not follow suit."""
    _mend(config, _POSITIONS, migration)
