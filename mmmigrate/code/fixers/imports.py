"""Names of mmdet and mmcv are imported from their new places, under their old names."""

from __future__ import annotations

import re
from typing import Sequence

from mmmigrate.code.script import REDIRECTS, Script, fixer
from mmmigrate.inspect.checkpoints import HOOK
from mmmigrate.knowledge.api import GONE_MODULES, STILL_IN_MMDET, gone_module, is_lost, row_of, successor
from mmmigrate.python.imports import Successor, moved, redirect_imports
from mmmigrate.python.module import Import, ImportUse

_READS_SAMPLES = re.compile(r"\b(pred_instances|pred_panoptic_seg|add_datasample)\b")
_PACKAGES = ("mmcv", "mmdet", "mmdet.apis", "mmdet.datasets", "mmdet.models", "mmdet.utils")
_PORT_IT = "port this by hand; `mmmigrate project` can carry code that a config names in `custom_imports`"


@fixer(since="3.0", stage=REDIRECTS)
def fix(script: Script) -> None:
    redirect_imports(script, _Places(script))
    for one in script.file.imports:
        if one.name == "*" and one.module.startswith(("mmdet", "mmcv")):
            message = f"what `*` brings from {one.module} is not followed"
            script.leave(one.node, message, "import each name, and migrate again")
    reported = set()
    for use in script.file.uses:
        if script.names(use.nodes[-1], "load_checkpoint"):
            script.require(f"import {HOOK}  # noqa: F401  Loads the checkpoints of 2.x.", use.nodes[0])
        name = _lost_name(use)
        if name in _PACKAGES:
            script.leave(
                use.nodes[0], f"what is taken from `{name}` here is not followed", "import each name"
            )
        elif name and name not in reported:
            reported.add(name)
            advice = GONE_MODULES[module].advice if (module := gone_module(name)) else None
            script.leave(use.nodes[0], f"`{name}` of 2.x has no known successor in 3.x", advice or _PORT_IT)


def _is_lost(dotted: str) -> bool:
    """Little of mmdet is sure to mean what it did, and most of mmcv is."""
    if successor(dotted, "script") or dotted.startswith(STILL_IN_MMDET):
        return False
    return dotted.startswith("mmdet.") or dotted in GONE_MODULES or is_lost(dotted) or bool(row_of(dotted))


def _lost_name(use: ImportUse) -> str | None:
    if use.source.level or any(successor(name, "script") for name in use.names):
        return None
    name = next((one for one in use.names if one not in _PACKAGES and one not in GONE_MODULES), use.names[-1])
    return name if name in _PACKAGES or _is_lost(name) else None


class _Places:
    def __init__(self, script: Script) -> None:
        self._used = {use.source for use in script.file.uses}
        self._reads_samples = bool(_READS_SAMPLES.search(script.file.text))

    def of_attribute(self, dotted: str) -> Successor | None:
        return (
            None
            if dotted.endswith(".inference_detector") and self._reads_samples
            else moved(dotted, "script")
        )

    def of_import(self, one: Import) -> Sequence[Successor] | None:
        if one.level or one.name == "*":
            return None
        if one.dotted in GONE_MODULES or (one not in self._used and _is_lost(one.dotted)):
            return []
        new = self.of_attribute(one.dotted)
        return new and [new]

    def of_module(self, dotted: str) -> str | None:
        return None
