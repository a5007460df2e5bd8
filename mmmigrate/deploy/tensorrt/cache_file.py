"""TensorRT's INT8 calibration cache: a header, then lines of `name: hex`, the bits of a float32 scale."""

from __future__ import annotations

import json
import os
import re
import struct
from dataclasses import dataclass
from typing import Mapping, NamedTuple

from mmmigrate.files import read_bytes
from mmmigrate.findings import Code, PathLike, Place

BAD_CACHE = Code("bad-cache", "A file is not a TensorRT calibration cache, or has a malformed line.")

MAX_CACHE = 16 * 2**20
# TensorRT 4 and older wrote a bare number.
_HEADER = re.compile(r"TRT-(\w{1,20})-(\w{1,60})|\d")
# TensorRT writes no leading zeros.
_BITS = re.compile(r"[0-9a-fA-F]{1,8}")
_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")


class Entry(NamedTuple):
    name: str
    bits: str
    line: int

    @property
    def scale(self) -> float:
        return float(struct.unpack(">f", int(self.bits, 16).to_bytes(4, "big"))[0])


@dataclass(frozen=True)
class Cache:
    path: str
    version: str | None
    algorithm: str | None
    entries: list[Entry]
    lines: list[str]
    """As they were, with their ends."""
    encoding: str
    """Set if a byte order mark names one."""

    def renamed(self, names: Mapping[str, str]) -> bytes:
        """The file again, changed in nothing but these names and a byte order mark."""
        lines = list(self.lines)
        for name, _, line in self.entries:
            lines[line - 1] = names.get(name, name) + lines[line - 1][len(name) :]
        return "".join(lines).encode("utf-8", "surrogateescape")


def looks_like_cache(content: bytes) -> bool:
    start = content[:200].decode(json.detect_encoding(content), "replace")
    return bool(re.match(r"\s*(TRT-|\d\s*[\r\n])", start))


def read_cache(path: PathLike) -> Cache:
    name, content = os.fspath(path), read_bytes(path, MAX_CACHE)
    encoding = json.detect_encoding(content)
    try:
        text = content.decode(encoding, "surrogateescape")
    except UnicodeError as error:
        raise BAD_CACHE.refusal(f"the file is not text, or is cut off: {error}", name) from None
    lines = _LINE.findall(text)
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip(" \t\r\n\0")]
    if not filled:
        raise BAD_CACHE.refusal(
            "the file is empty", name, "calibrate again: TensorRT writes it when it has finished"
        )
    header = _HEADER.fullmatch(filled[0][1].strip())
    if not header:
        message = f"a cache starts like TRT-8601-EntropyCalibration2, and this with {_excerpt(filled[0][1])}"
        raise BAD_CACHE.refusal(message, Place(name, filled[0][0]))
    entries = [_entry(line, Place(name, number)) for number, line in filled[1:]]
    if not entries:
        raise BAD_CACHE.refusal("the cache has a header and no scales", Place(name, filled[0][0]))
    return Cache(name, header[1], header[2], entries, lines, encoding)


def _entry(line: str, at: Place) -> Entry:
    name, _, value = line.rpartition(": ")
    bits = value.rstrip(" \t\r\n\0")
    if not name or not at.line:
        raise BAD_CACHE.refusal(f"expected `name: hex digits`, and found {_excerpt(line)}", at)
    if not _BITS.fullmatch(bits):
        raise BAD_CACHE.refusal(f"the scale of {name[:200]} is not up to 8 hex digits: {_excerpt(value)}", at)
    if len(bits) < 7 and int(bits, 16):
        raise BAD_CACHE.refusal(f"the scale of {name[:200]} is cut off: {bits}", at)
    return Entry(name, bits, at.line)


def _excerpt(line: str) -> str:
    return repr(line.rstrip("\r\n")[:60])
