"""Box geometry for 1.x models. `RULES` run last, on a config in the target's form, and `FIRST` before all."""

from __future__ import annotations

from mmmigrate.rules.geometry import choice, exact
from mmmigrate.rules.rule import Rule

FIRST: list[Rule] = [exact.reopen_exact_parts]
ON_V2: list[Rule] = [exact.pad_label_maps_with_zeros]
"""These run on the config in the form of 2.28."""
RULES: list[Rule] = [exact.use_exact_geometry, choice.explain_geometry]
