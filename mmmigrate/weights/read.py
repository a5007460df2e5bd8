"""Reads the names and shapes of a checkpoint, or of a JSON list of keys. Needs no torch."""

from __future__ import annotations

import json
import math
import os
import re
from dataclasses import replace
from typing import Any, Literal

from mmmigrate.files import read_bytes
from mmmigrate.findings import TOO_LARGE, Code, PathLike, Place
from mmmigrate.weights.formats import MAX_EXPANSION, NOT_A_CHECKPOINT, open_archive
from mmmigrate.weights.state import Shape, StateInfo, find_state, meta_of, shapes_of
from mmmigrate.weights.unpickle import MAX_BROADCAST, are_sizes
from mmmigrate.weights.upgraded_ssd import may_be_upgraded

BAD_KEY_LIST = Code("bad-key-list", "A JSON file does not hold the keys of a checkpoint or model.")

MAX_KEY_LIST = 64 * 2**20
MAX_KEY = 1000
Side = Literal["checkpoint", "model"]
# Where a JSON object keeps each side's keys. `missing` and `unexpected` are the lists in torch's error.
_LISTS = {
    "checkpoint": ("checkpoint_keys", "unexpected", "unexpected_keys", "shapes", "keys", "state_dict"),
    "model": ("model_keys", "missing", "missing_keys", "shapes", "keys", "state_dict"),
}
_JSON_START = re.compile(rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*[\[{]")


def read_state_info(path: PathLike, side: Side = "checkpoint") -> StateInfo:
    if is_key_list(path):
        info = StateInfo(_key_list(path, side), os.fspath(path))
    else:
        with open_archive(path) as archive:
            info = state_info_of(archive.content, path)
            info = replace(
                info, may_be_upgraded=may_be_upgraded(archive.content, archive.is_zip, archive.vector)
            )
    if max(map(len, info.shapes)) > MAX_KEY:
        raise NOT_A_CHECKPOINT.refusal(f"a key is longer than the limit of {MAX_KEY} characters", path)
    return info


def state_info_of(checkpoint: Any, path: PathLike) -> StateInfo:
    state = find_state(checkpoint)[1] if isinstance(checkpoint, dict) else {}
    if not state:
        fix = "save `model.state_dict()`, alone or under the key `state_dict`"
        raise NOT_A_CHECKPOINT.refusal("the file holds no dict of named tensors", path, fix)
    shapes = shapes_of(state)
    claimed = sum(math.prod(shape or ()) for shape in shapes.values())
    if claimed > MAX_EXPANSION * os.path.getsize(path) + MAX_BROADCAST:
        raise TOO_LARGE.refusal(f"the tensors claim {claimed:,} values, far more than the file holds", path)
    return StateInfo(shapes, os.fspath(path), meta_of(checkpoint))


def is_key_list(path: PathLike) -> bool:
    try:
        with open(path, "rb") as file:
            head = file.read(256)
    except (OSError, ValueError):
        return False
    if os.fspath(path).lower().endswith(".json"):
        return True
    # A safetensors file starts with a length, whose first byte can be that of a bracket.
    return bool(_JSON_START.match(head)) and head[5:8] != bytes(3)


def _key_list(path: PathLike, side: Side) -> dict[str, Shape]:
    try:
        content = json.loads(read_bytes(path, MAX_KEY_LIST))
    except json.JSONDecodeError as error:
        at = Place(os.fspath(path), error.lineno)
        raise BAD_KEY_LIST.refusal(f"this is not valid JSON: {error.msg}", at) from None
    except (ValueError, RecursionError) as error:
        raise BAD_KEY_LIST.refusal(f"this is not valid JSON: {error}", path) from None
    if isinstance(content, dict):
        content = next((content[name] for name in _LISTS[side] if name in content), content)
    if isinstance(content, list) and all(isinstance(key, str) for key in content):
        content = dict.fromkeys(content)
    fix = 'write ["conv.weight", ...] or {"conv.weight": [64, 3, 7, 7], ...}'
    if not content or not isinstance(content, dict):
        raise BAD_KEY_LIST.refusal("this JSON holds neither a list of keys nor shapes by key", path, fix)
    for key, shape in content.items():
        if not _is_shape(shape):
            raise BAD_KEY_LIST.refusal(f"the shape of {key[:MAX_KEY]} is not a list of integers", path, fix)
    return {key: None if shape is None else tuple(shape) for key, shape in content.items()}


def _is_shape(value: Any) -> bool:
    return value is None or (isinstance(value, list) and are_sizes(value))
