"""Tells class names that were meant to be the same."""

from __future__ import annotations

import difflib
import re
import unicodedata
from typing import Any, Sequence

_MAX_COMPARISONS = 100_000
_MAX_LENGTH = 100


def same_but_for_form(found: Sequence[Any], wanted: Sequence[Any]) -> dict[Any, Any]:
    """Each found name that is a wanted one but for letter case, spaces, punctuation or type."""
    forms = {_plain_form(name): name for name in wanted}
    return {name: forms[_plain_form(name)] for name in found if _plain_form(name) in forms}


def near_names(found: Sequence[Any], wanted: Sequence[Any]) -> dict[Any, Any]:
    """The same, and also the names that a slip of the keys would explain."""
    near = same_but_for_form(found, wanted)
    forms = {_plain_form(name)[:_MAX_LENGTH]: name for name in wanted}
    for name in found if len(found) * len(forms) <= _MAX_COMPARISONS else ():
        form = _plain_form(name)[:_MAX_LENGTH]
        for close in difflib.get_close_matches(form, forms, 1, 0.65):
            if _is_slip(form, close):
                near.setdefault(name, forms[close])
    return near


def _plain_form(name: Any) -> str:
    return re.sub(r"[\s_\-\ufeff\u200b\"',;]+", "", unicodedata.normalize("NFKC", str(name))).casefold()


def _is_slip(one: str, other: str) -> bool:
    if re.sub(r"\d", "", one) == re.sub(r"\d", "", other):
        return False  # 'class1' and 'class2'.
    return sorted(one) == sorted(other) or difflib.SequenceMatcher(None, one, other).ratio() >= 0.8
