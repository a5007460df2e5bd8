"""The pairing as a JSON file that people edit. Later versions must keep reading it.

    {"version": 1, "by_order_alone": [KEY, ...], "pairs": {KEY: [LAYER, BLOB] | [[LAYER, BLOB], ...] | null}}

The object under `pairs` is also read alone, or under a network's name, as hand-written tables have it.
"""

from __future__ import annotations

import json
import os
from typing import Any, Collection, Iterable, Mapping, Sequence

from mmmigrate.deploy.caffe.slots import Blob
from mmmigrate.files import read_bytes
from mmmigrate.findings import TOO_LARGE, Code, PathLike, Place
from mmmigrate.weights.match import COUNTER
from mmmigrate.weights.prefixes import unwrapped

BAD_TABLE = Code("bad-table", "A pairing table is malformed, or names what the checkpoint or network lacks.")

MAX_TABLE = 16 * 2**20
VERSION = 1


def as_json(blobs: Sequence[Blob]) -> Any:
    return [list(blob) for blob in blobs] if len(blobs) > 1 else list(blobs[0]) if blobs else None


def table_text(pairs: Mapping[str, Any], by_order: Iterable[str]) -> bytes:
    """One line for each tensor."""

    def dumps(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False)

    rows = ",\n".join(f"    {dumps(key)}: {dumps(place)}" for key, place in pairs.items())
    doubts = ",".join(f"\n    {dumps(key)}" for key in by_order)
    text = (
        f'{{\n  "version": {VERSION},\n  "pairs": {{\n{rows}\n  }},\n  "by_order_alone": [{doubts}\n  ]\n}}\n'
    )
    return text.encode("utf-8", "backslashreplace")


def read_table(path: PathLike, keys: Collection[str], blobs: Collection[Blob]) -> dict[str, list[Blob]]:
    """The blobs that each listed key goes into. Both must exist, and no blob may get two keys."""
    content = read_bytes(path, MAX_TABLE)
    text = content.decode(json.detect_encoding(content), "replace")

    def refusal(message: str, key: str) -> Exception:
        at = max(text.find(json.dumps(key, ensure_ascii=is_ascii) + ":") for is_ascii in (True, False))
        return BAD_TABLE.refusal(
            message, Place(os.fspath(path), text.count("\n", 0, at) + 1 if at >= 0 else None)
        )

    def unique(entries: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in entries:
            if found.setdefault(key, value) != value:
                raise refusal(
                    f"{key} is listed twice; for two blobs, write [[LAYER, BLOB], [LAYER, BLOB]]", key
                )
        return found

    try:
        document = json.loads(text, object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        raise BAD_TABLE.refusal(
            f"this is not valid JSON: {error.msg}", Place(os.fspath(path), error.lineno)
        ) from None
    except (RecursionError, ValueError):
        raise TOO_LARGE.refusal("the table is nested too deeply, or holds a huge number", path) from None
    names = {**{bare: key for key, bare in unwrapped(keys).items()}, **{key: key for key in keys}}
    table: dict[str, list[Blob]] = {}
    owners: dict[Blob, str] = {}
    for key, value in _pairs(document, names, path).items():
        if key.endswith(COUNTER):
            continue  # Tables send it to the blob that divides the mean and variance, which must be 1.
        places = _blobs(value)
        if places is None:
            raise refusal(f'{key} must have ["LAYER", BLOB NUMBER], a list of those, or null', key)
        if places and key not in names:
            raise refusal(f"the checkpoint has no {key}", key)
        for blob in places:
            if blob not in blobs:
                raise refusal(f"{key} goes to {blob}, and the network has no such blob to fill", key)
            if owners.setdefault(blob, key) != key:
                raise refusal(f"both {owners[blob]} and {key} go to {blob}", key)
        table[names.get(key, key)] = places
    return table


def _pairs(document: Any, names: Collection[str], path: PathLike) -> dict[str, Any]:
    if isinstance(document, dict) and isinstance(document.get("version"), (int, float, str)):
        if document["version"] not in (VERSION, str(VERSION)):
            message = f"this table is of version {str(document['version'])[:20]}, and only {VERSION} is known"
            raise BAD_TABLE.refusal(message, path, "use a newer mmmigrate")
        document = document.get("pairs")
    elif isinstance(document, dict) and document and all(isinstance(one, dict) for one in document.values()):
        shared = {name: sum(key in names for key in table) for name, table in document.items()}
        most = max(shared.values())
        best = [name for name in shared if shared[name] == most]
        if len(best) > 1:
            message = f"the tables {best[0]} and {best[1]} fit this checkpoint equally well"
            raise BAD_TABLE.refusal(message, path, "keep only one in the file")
        document = document[best[0]]
    if not isinstance(document, dict):
        raise BAD_TABLE.refusal(
            "this JSON is not a pairing table", path, "start from what --save-table writes"
        )
    return document


def _blobs(value: Any) -> list[Blob] | None:
    if value is None:
        return []
    if not isinstance(value, list):
        return None
    places = [value] if value and isinstance(value[0], str) else value
    is_valid = all(isinstance(place, list) and list(map(type, place)) == [str, int] for place in places)
    return [Blob(*place) for place in places] if is_valid else None
