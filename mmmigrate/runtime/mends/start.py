"""Turns the mends on in a process."""

from __future__ import annotations

import sys
from functools import partial
from typing import Any, Mapping

from mmmigrate.runtime.mends.imports import MendingFinder
from mmmigrate.runtime.mends.stand_ins import StandInFinder
from mmmigrate.runtime.mends.table import MENDS, Mend


def start(settings: Mapping[str, Any]) -> None:
    """`settings` is what `mmmigrate.env.plan.Plan.settings` gives."""
    sys.path.extend(folder for folder in settings["folders"] if folder not in sys.path)
    apply = partial(_mend, settings["mmdet"])
    sys.meta_path.insert(0, MendingFinder(settings["packages"], {mend.after for mend in MENDS}, apply))
    sys.meta_path.append(StandInFinder(settings["mmdet"], settings["extensions"]))
    for name in dict.fromkeys(mend.after for mend in MENDS):
        if name in sys.modules:
            apply(name)


def _mend(mmdet: str, module: str) -> None:
    for mend in MENDS:
        if mend.after == module and _is_needed(mend, mmdet):
            mend.apply(sys.modules[module])


def _is_needed(mend: Mend, mmdet: str) -> bool:
    versions = {"python": "{}.{}".format(*sys.version_info), "mmdet": mmdet}
    for package, since, until in mend.needed_with:
        version = _numbers(versions.get(package) or __import__(package).__version__)
        if not since <= version < until:
            return False
    return True


def _numbers(version: str) -> tuple[int, ...]:
    import re  # Not at the top: most starts of Python never come here.

    return tuple(map(int, re.findall(r"\d+", version)[:3]))
