"""Reads text, lists and JSON as mmdet does, and says where it would fail."""

from __future__ import annotations

import codecs
import contextlib
import json
import mmap
import os
from typing import Any

from mmmigrate.data.faults import BUILD, Fault, Log, stops
from mmmigrate.files import CANNOT_READ, read_bytes
from mmmigrate.findings import TOO_LARGE, Code, MigrateError, Place

NOT_UTF8 = Code("data-not-utf8", "An annotation file or list is not plain UTF-8.")
BROKEN_FILE = Code("broken-annotation-file", "A JSON, XML or pickle file is malformed or cut off.")

MAX_ANNOTATION_BYTES = 16 * 2**30
MAX_LIST_BYTES = 256 * 2**20
_MAP_FROM = 2**24
_CHUNK = 2**16


class Unreadable(Exception):
    """mmdet cannot get through this file, and the log says why."""


def unreadable(log: Log, fault: Fault) -> Unreadable:
    log.add(fault)
    return Unreadable()


def read(path: str, limit: int, log: Log) -> bytes:
    try:
        return read_bytes(path, limit)
    except MigrateError as error:
        if error.finding.code != CANNOT_READ.name:
            raise
        fault = Fault(CANNOT_READ, "error", error.finding.message, stops(BUILD, "OSError"), None, at=path)
        raise unreadable(log, fault) from None


def view(path: str, log: Log) -> bytes | mmap.mmap:
    """An annotation file. A large one is mapped, which is faster than copying it."""
    with contextlib.suppress(OSError, ValueError), open(path, "rb") as file:
        if _MAP_FROM <= os.fstat(file.fileno()).st_size <= MAX_ANNOTATION_BYTES:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return read(path, MAX_ANNOTATION_BYTES, log)


def is_utf8(content: bytes | mmap.mmap) -> bool:
    """Without holding the text of a large file in memory."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        for start in range(0, len(content), _CHUNK):
            decoder.decode(content[start : start + _CHUNK], start + _CHUNK >= len(content))
    except UnicodeDecodeError:
        return False
    return True


def decode(content: bytes, path: str, log: Log) -> str:
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in content[:4]
    try:
        if not is_wide:
            return content.decode("utf-8")
        what, line = "the file is UTF-16, or not text", 1
    except UnicodeDecodeError as error:
        what = f"the file is not UTF-8: it has the byte {content[error.start]:#x}"
        line = content.count(b"\n", 0, error.start) + 1
    effect = stops(BUILD, "UnicodeDecodeError, which the registry turns into a TypeError")
    raise unreadable(log, Fault(NOT_UTF8, "error", what, effect, "save it as UTF-8", at=Place(path, line)))


def read_lines(path: str, log: Log) -> list[str]:
    """mmcv's `list_from_file`, which keeps blank lines, spaces and a byte order mark."""
    text = decode(read(path, MAX_LIST_BYTES, log), path, log)
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return lines if lines[-1] else lines[:-1]


def parse_json(content: bytes, path: str, log: Log) -> Any:
    text = decode(content, path, log)
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        what, fix = _diagnose(text, error)
        effect = stops(BUILD, f"JSONDecodeError: {error}")
        effect += "\n2.x shows that as a TypeError about JSONDecodeError's arguments 'doc' and 'pos'."
        at = Place(path, error.lineno)
        raise unreadable(log, Fault(BROKEN_FILE, "error", what, effect, fix, at=at)) from None
    except (RecursionError, ValueError):
        message = "the JSON is nested too deeply, or has a number too long, for Python and so for mmdet"
        raise TOO_LARGE.refusal(message, path) from None


def _diagnose(text: str, error: json.JSONDecodeError) -> tuple[str, str]:
    position = f"line {error.lineno}, column {error.colno}"
    if text.startswith("\ufeff"):
        return "the JSON starts with a byte order mark", "save it as UTF-8 without BOM"
    if not text.strip():
        return "the file is empty", "export or copy it again"
    if text.startswith("version https://git-lfs"):
        return "the file is a Git LFS pointer", "run `git lfs pull`"
    if error.msg == "Extra data":
        return f"the JSON ends at {position}, and more follows", "keep one JSON object in the file"
    rest = text[error.pos :].strip()
    if error.pos and (not rest or ("\n" not in rest and not rest.endswith(("}", "]")))):
        return f"the JSON is cut off at {position}", "export or copy the file again"
    near = text[max(error.pos - 20, 0) : error.pos + 20]
    return f"the JSON is malformed at {position}, near {near!r}", "correct it there"
