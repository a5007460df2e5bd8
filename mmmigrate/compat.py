"""Importing this module registers types such as `mmmigrate.SSDHead` with mmdet, and changes nothing else.

Each stands in for a stock type, and computes what the release that the config was written for did.
"""

from __future__ import annotations

from mmmigrate.runtime.adapters import installed_release as _installed_release
from mmmigrate.runtime.compat import candidates  # noqa: F401

if _installed_release().has_mmengine:
    from mmmigrate.runtime.compat import (  # noqa: F401
        batches,
        datasets,
        fork,
        heads,
        hooks,
        loops,
        metrics,
        mixing,
        optimizers,
        schedules,
        transforms,
        views,
        warps,
    )

__all__: list[str] = []
