"""The comment by which a migrated config names its release. Later versions must keep reading it."""

from __future__ import annotations

import re

from mmmigrate.knowledge.releases import Release

_MARKER = re.compile(r"^# Migrated to MMDetection (\d{1,4})\.(\d{1,4}) by mmmigrate\b.*\n?", re.MULTILINE)
# Python honours these only on the first two lines.
_PREAMBLE = re.compile(r"(?:#!.*\n)?(?:(?:#.*\n)??[ \t\f]*#.*coding[:=].*\n)?")


def marked_release(text: str) -> Release | None:
    match = _MARKER.search(text)
    return Release(int(match[1]), int(match[2])) if match else None


def with_marker(text: str, release: Release) -> str:
    text = _MARKER.sub("", text)
    start = _PREAMBLE.match(text).end()  # type: ignore[union-attr]
    return f"{text[:start]}# Migrated to MMDetection {release} by mmmigrate.\n{text[start:]}"
