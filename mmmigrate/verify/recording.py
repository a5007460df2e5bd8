"""The file that the recorder writes in the old install."""

from __future__ import annotations

import json
import os
from typing import Any, Dict, Mapping, NamedTuple

import msgspec

from mmmigrate.files import read_bytes
from mmmigrate.findings import Code, PathLike, Place
from mmmigrate.verify.detections import Detections, checked
from mmmigrate.verify.training.format import Training, check_training

BAD_RECORDING = Code("bad-recording", "The file of `verify --expect` is not a recording of detections.")

FORMAT = 2
MAX_RECORDING_BYTES = 2**28
_RECORD_AGAIN = "record it with the script that `mmmigrate verify --recorder` prints"


class Recording(NamedTuple):
    detections: dict[str, Detections]
    """By the name of the image."""
    training: Training
    not_recorded: Mapping[str, str]
    """The error that kept each missing part of the training out."""


def read_recording(path: PathLike) -> Recording:
    content = _read_json(path)
    # Format 1 is the detections alone, with the format's number in each entry.
    whole = content if isinstance(content, dict) and isinstance(content.get("format"), int) else None
    entries = whole.get("detections") if whole else content
    _require_format(whole, FORMAT, path)
    if not isinstance(entries, dict) or not entries:
        raise BAD_RECORDING.refusal("this file maps no image's name to detections", path, _RECORD_AGAIN)
    where, detections = "", {}
    try:
        for name, entry in entries.items():
            where = f"in the entry {name!r}"
            _require_format(entry, 1, path)
            detections[name] = checked(msgspec.convert(entry, Detections))
        where = "in `training`"
        training = msgspec.convert((whole or {}).get("training", {}), Training)
        check_training(training)
        where = "in `not_recorded`"
        return Recording(
            detections, training, msgspec.convert((whole or {}).get("not_recorded", {}), Dict[str, str])
        )
    except (msgspec.ValidationError, ValueError) as error:
        raise BAD_RECORDING.refusal(f"{where}: {error}", path, _RECORD_AGAIN) from None


def _read_json(path: PathLike) -> Any:
    content = read_bytes(path, MAX_RECORDING_BYTES)
    try:
        return json.loads(content, parse_constant=_refuse)
    except (ValueError, RecursionError) as error:
        at = Place(os.fspath(path), getattr(error, "lineno", None))
        raise BAD_RECORDING.refusal(f"this is not JSON: {getattr(error, 'msg', error)}", at) from None


def _refuse(constant: str) -> float:
    raise ValueError(f"it holds {constant}")


def _require_format(holder: Any, number: int, path: PathLike) -> None:
    if isinstance(holder, dict) and holder.get("format", number) != number:
        message = (
            f"this recording has format {holder['format']!r} in a form that this mmmigrate does not read"
        )
        raise BAD_RECORDING.refusal(message, path, "upgrade mmmigrate")
