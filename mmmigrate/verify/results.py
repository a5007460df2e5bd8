"""What mmdet's detectors return, as `Detections`."""

from __future__ import annotations

from typing import Any

import msgspec

from mmmigrate.verify.detections import Detections


def from_installed(result: Any) -> Detections:
    """What an adapter's `predict` gives."""
    from mmmigrate.verify.recorder.detections import describe_v2, describe_v3

    return msgspec.convert(
        describe_v2(*result) if isinstance(result, tuple) else describe_v3(result), Detections
    )
