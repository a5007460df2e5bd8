"""Text as HTML."""

from __future__ import annotations

import html
import re

from mmmigrate.findings import printable

# A name from the data stands in quotes, and keeps any backticks that it has.
_CODE = re.compile(r"(?<!\w)&#x27;[^\n]*?&#x27;(?!\w)|`([^`\n]+)`")


def text(plain: object) -> str:
    return html.escape(printable(str(plain)))


def message(plain: str) -> str:
    """A finding's text, with what it has in backticks set as code."""
    return _CODE.sub(lambda found: f"<code>{found[1]}</code>" if found[1] else found[0], text(plain))
