"""The releases of mmdet, those that can be migrated to, and how their names are read."""

from __future__ import annotations

import re
from typing import NamedTuple


class Release(NamedTuple):
    major: int
    minor: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"

    @property
    def counts_background(self) -> bool:
        """`num_classes` includes the background, which is the first class."""
        return self.major < 2

    @property
    def has_mmengine(self) -> bool:
        """It runs on mmengine, and not on the runner of mmcv 1.x."""
        return self.major >= 3

    @property
    def is_fork(self) -> bool:
        """It is the maintained fork, which is installed under other names and runs on today's torch."""
        return self > V3


class Target(Release):
    """A release that something is migrated to. Ask what it has, rather than which one it is."""

    __slots__ = ()

    @property
    def has_cfgs_in_model(self) -> bool:
        """`train_cfg` and `test_cfg` are arguments of the model."""
        return self >= (2, 9)

    @property
    def has_init_cfg(self) -> bool:
        """Parts name their own first weights, and mmcv has the loader that the hook attaches to."""
        return self >= (2, 12)

    @property
    def has_base_references(self) -> bool:
        """Its mmcv reads `{{_base_.name}}` in a config."""
        return self >= (2, 15)

    @property
    def has_weights_only(self) -> bool:
        """Its checkpoints are read with `torch.load(weights_only=True)`."""
        return self.is_fork

    @property
    def has_exact_geometry(self) -> bool:
        return self >= V2


V0, V1, V2, V3 = Release(0, 6), Release(1, 2), Target(2, 28), Target(3, 3)
"""Upstream's last release of each major version, which is what `2.x` means."""

FORK = Target(3, 5)
"""The maintained fork, onedl-mmdetection."""

BACKGROUND_LAST, RPN_BACKGROUND_LAST = Release(2, 0), Release(2, 5)

_LAST = {release.major: release for release in (V0, V1, V2, V3)}
_LAST_PATCH = {(2, 2): 1, (2, 15): 1, (2, 18): 1, (2, 19): 1, (2, 24): 1, (2, 25): 3, (2, 28): 2, (3, 5): 1}
_NAME = re.compile(r"v?(\d)(?:\.x|\.(\d{1,3})(?:\.(?:\d+|x))?(?:\.?(?:rc|a|b|dev|post)\d+)*(?:\+\S*)?)?")


def parse_release(text: object) -> Release | None:
    """Reads what people type (`2.28`, `2.x`) and what packages and checkpoints state (`1.0rc1+4f2a9c1`)."""
    match = _NAME.fullmatch(text.strip().lower()) if isinstance(text, str) else None
    if match is None:
        return None
    return _LAST.get(int(match[1])) if match[2] is None else Release(int(match[1]), int(match[2]))


def target_for(installed: Release) -> Target:
    """What to migrate to, for this mmdet to run the result."""
    if not installed.has_mmengine:
        return Target(*installed)
    return FORK if installed.is_fork else V3


def was_released(release: Release) -> bool:
    return release.major in _LAST and (release <= _LAST[release.major] or V3 < release <= FORK)


def last_version(release: Release) -> str:
    """The release with the number of its last patch, as in `2.28.2`."""
    return f"{release}.{_LAST_PATCH.get(release, 0)}"
