"""Which version of mmdet a project's files name. Nothing is run."""

from __future__ import annotations

import re
from typing import Callable, Iterable

from packaging.version import Version

from mmmigrate.knowledge.requirements import parse_version

Read = Callable[[str], bytes]
"""Gives the content of a file by its path with forward slashes, or nothing if there is none."""

_STATED = re.compile(rb"""^__version__ *= *['"]([^'"]+)""", re.MULTILINE)
_IN_SETUP = re.compile(rb"^MAJOR = (\d)\s+MINOR = (\d+)(?:\s+PATCH = (\d+))?", re.MULTILINE)
_LEAST_MMCV = re.compile(rb"""^mmcv(?:_minimum_version *= *['"]|(?:-full)? *[>=]= *)([\d.]+)""", re.MULTILINE)
_PIN = re.compile(
    rb"mmdet(?:ection)?\W{0,3}(?:[=~]=|-b|v|version|tree/v)?\W{0,2}v?([123]\.\d+\.\d+)", re.IGNORECASE
)
_MAY_PIN = re.compile(
    r"(?i)(requirements.*\.(txt|in)|environment.*\.ya?ml|dockerfile.*|readme.*|install.*\.md)"
)


def _version(content: bytes) -> Version | None:
    return parse_version(content.decode("latin-1"))


def stated_version(read: Read) -> Version | None:
    """That of an mmdet, whose files are read from the folder that holds it."""
    if match := _STATED.search(read("mmdet/version.py")):
        return _version(match[1])
    # The first releases wrote that file when they were installed.
    if match := _IN_SETUP.search(read("setup.py")):
        return _version(b".".join(match.groups(b"0")))
    return _version(read("mmdet/VERSION"))


def least_mmcv(read: Read) -> Version | None:
    texts = map(read, ("mmdet/__init__.py", "requirements/runtime.txt", "requirements.txt"))
    match = next(filter(None, map(_LEAST_MMCV.search, texts)), None)
    return _version(match[1]) if match else None


def pinned_version(names: Iterable[str], read: Read) -> Version | None:
    """That which the requirements or the instructions among these files name."""
    wanted = [name for name in sorted(names) if _MAY_PIN.fullmatch(name.rpartition("/")[2])]
    for name in sorted(wanted, key=lambda name: (name.lower().endswith(".md"), "detect" not in name)):
        # PowerShell saves as UTF-16, whose every other byte is 0 in such a text.
        if match := _PIN.search(read(name).replace(b"\0", b"")):
            return _version(match[1])
    return None
