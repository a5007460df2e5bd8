"""Reads what OpenCV will make of an image file, decoding it only where its end is in doubt."""

from __future__ import annotations

import os
import stat
import warnings
import zlib
from typing import Any, Callable, Iterator, Literal, NamedTuple, Sequence

from mmmigrate.parallel import on_all_cores

State = Literal["fine", "missing", "empty", "unreadable", "cut off", "part missing", "unknown"]

_BATCH = 500
_HEAD, _TAIL = 2048, 256
_READ = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_ORIENTATION = 274
OPENCV_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM", "JPEG2000", "SUN")
_OPENCV_OBEYS_EXIF = ("JPEG", "MPO", "PNG")
# TIFF, OpenEXR and Radiance, of which OpenCV reads more kinds than Pillow.
_BEYOND_PILLOW = (b"II*\0", b"MM\0*", b"II+\0", b"v/1\x01", b"#?R")
_ENDINGS = {"JPEG": b"\xff\xd9", "MPO": b"\xff\xd9", "PNG": b"IEND\xaeB`\x82"}
_JFIF, _EXIF, _FRAMES = b"\xff\xd8\xff\xe0", 0xE1, (0xC0, 0xC1, 0xC2)


class Header(NamedTuple):
    state: State
    width: int = 0
    height: int = 0
    orientation: int = 1
    """EXIF's, where OpenCV obeys it. From 5 on it swaps the width and the height."""
    digest: int = 0
    """Equal for files with the same length, start and end."""


def read_headers(paths: Sequence[str], report: Callable[[int], None]) -> Iterator[Header]:
    """In order, on all cores where that pays. `report` gets the number that are done."""
    batches = [paths[start : start + _BATCH] for start in range(0, len(paths), _BATCH)]
    for index, headers in enumerate(on_all_cores(_read_batch, batches, 1)):
        if len(batches) > 1:
            report(index * _BATCH)
        yield from map(Header._make, headers)


def _read_batch(paths: Sequence[str]) -> list[tuple[Any, ...]]:
    """Plain tuples, which cross between processes several times faster."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Pillow's, about large images and damaged EXIF.
        return [tuple(read_header(path)) for path in paths]


def read_header(path: str) -> Header:
    try:
        status = os.stat(path)
    except PermissionError:
        return Header("unreadable")
    except (OSError, ValueError):
        return Header("missing")
    if not stat.S_ISREG(status.st_mode):
        return Header("missing")
    if not status.st_size:
        return Header("empty")
    try:
        file = os.open(path, _READ)
        try:
            head = os.read(file, _HEAD)
            os.lseek(file, max(status.st_size - _TAIL, 0), os.SEEK_SET)
            tail = os.read(file, _TAIL)
        finally:
            os.close(file)
    except OSError:
        return Header("unreadable")
    digest = status.st_size << 32 | zlib.crc32(head + tail)
    size = _plain_jpeg_size(head) if tail.endswith(_ENDINGS["JPEG"]) else None
    return Header("fine", *size, 1, digest) if size else _ask_pillow(path, head, tail)._replace(digest=digest)


def _plain_jpeg_size(head: bytes) -> tuple[int, int] | None:
    """The size of a JPEG without EXIF, several times faster than Pillow gives it."""
    at = 2
    while head.startswith(_JFIF) and at + 9 <= len(head) and head[at] == 0xFF and head[at + 1] != _EXIF:
        if head[at + 1] in _FRAMES:
            width, height = head[at + 7] << 8 | head[at + 8], head[at + 5] << 8 | head[at + 6]
            return (width, height) if width and height else None
        at += 2 + (head[at + 2] << 8 | head[at + 3])
    return None


def _ask_pillow(path: str, head: bytes, tail: bytes) -> Header:
    from PIL import Image

    try:
        image = Image.open(path, formats=OPENCV_FORMATS)
    except Image.DecompressionBombError:
        return Header("unknown")
    except Exception:  # Pillow's plugins raise errors of many types.
        return Header("unknown" if head.startswith(_BEYOND_PILLOW) else "unreadable")
    with image:
        kind = image.format or ""
        exif = image.info.get("exif") if kind in _OPENCV_OBEYS_EXIF else None
        header = Header("fine", *image.size, _orientation(exif) if exif else 1)
        if kind in _ENDINGS and tail.endswith(_ENDINGS[kind]):
            return header
        try:
            image.load()
            if kind == "PNG":
                with Image.open(path) as again:
                    again.verify()
        except Exception:
            return header._replace(state="part missing" if kind in ("JPEG", "MPO") else "cut off")
        return header


def _orientation(block: bytes) -> int:
    from PIL import Image

    exif = Image.Exif()
    try:
        exif.load(block)
        value = exif.get(_ORIENTATION)
    except Exception:
        return 1
    return value if isinstance(value, int) and 1 <= value <= 8 else 1
