"""Arguments that the fork spells otherwise, or checks more strictly."""

from __future__ import annotations

from mmmigrate.rules.rule import Migration, rule
from mmmigrate.source.tree import ConfigDict, is_int


@rule("normed-temperature", since="3.4", types={"NormedLinear", "NormedConv2d"})
def respell_temperature(layer: ConfigDict, migration: Migration) -> None:
    """The fork corrects the spelling of `tempearture`."""
    layer.rename("tempearture", "temperature")


@rule("channel-flags", since="3.4", types={"DetDataPreprocessor"})
def make_channel_flags_boolean(preprocessor: ConfigDict, migration: Migration) -> None:
    """The fork takes only True or False for `bgr_to_rgb` and `rgb_to_bgr`."""
    for key in ("bgr_to_rgb", "rgb_to_bgr"):
        if key in preprocessor and (preprocessor[key] is None or is_int(preprocessor[key])):
            preprocessor[key] = bool(preprocessor[key])
