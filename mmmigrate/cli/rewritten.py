"""How `config` and `code` show a file that they rewrote."""

from __future__ import annotations

import re
from typing import Any, Protocol


class Rewritten(Protocol):
    @property
    def path(self) -> str: ...
    @property
    def text(self) -> str: ...
    @property
    def changed(self) -> bool: ...
    @property
    def output(self) -> str | None: ...


def json_entry(result: Rewritten, text: str | None) -> dict[str, Any]:
    entry = {"path": result.path, "output": result.output, "changed": result.changed}
    return entry if text is None else {**entry, "text": text}


def diff(result: Rewritten) -> str:
    import difflib

    with open(result.path, encoding="utf-8", errors="surrogateescape", newline="") as file:
        old, new = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (file.read(), result.text))
    lines = difflib.unified_diff(old, new, result.path, result.path)
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )
