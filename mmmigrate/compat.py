"""Importing this module registers types such as `mmmigrate.SSDHead` with mmdet 3.x, and changes nothing else.

Each stands in for a stock type, and computes what the release that the config was written for did.
"""

from __future__ import annotations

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
