"""The installed mmdet under one set of names. `v2` and `v3` each define all of them."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from mmmigrate.findings import Code
from mmmigrate.knowledge.releases import Target, parse_release

NEEDS_MMDET = Code("needs-mmdet", "The command runs a model, and mmdet 2.x or 3.x cannot be imported.")


def installed_release() -> Target:
    try:
        import mmdet
    except Exception as error:  # mmdet asserts on mmcv's version.
        fix = "run this where mmdet is installed; `mmmigrate doctor` checks an installation"
        raise NEEDS_MMDET.refusal(f"cannot import mmdet: {error}", fix=fix) from None
    release = parse_release(mmdet.__version__)
    if release is None or release.counts_background:
        raise NEEDS_MMDET.refusal(f"mmdet {mmdet.__version__} is installed, and this needs 2.x or 3.x")
    return Target(*release)


def adapter() -> Any:
    """The module for the installed release."""
    try:
        return import_module(f"{__name__}.v{installed_release().major}")
    except ImportError as error:
        raise NEEDS_MMDET.refusal(f"this needs mmcv 1.3 or later, or mmengine: {error}") from error


def tools() -> Any:
    """The module that does what the installed release's tools/train.py does."""
    return import_module(f"{adapter().__name__}_tools")
