"""Importing this module makes mmdet load checkpoints whose keys or classes are laid out otherwise.

custom_imports = dict(imports=['mmmigrate.hook'], allow_failed_imports=False)
mmmigrate_hook = dict(strict=True)  # optional; the arguments of `configure`
"""

from __future__ import annotations

from mmmigrate.runtime.hook.options import configure
from mmmigrate.runtime.hook.patches import install as _install

__all__ = ["configure"]

_install()
