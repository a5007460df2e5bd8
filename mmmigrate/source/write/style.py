"""The habits of a config's author, which new text follows."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import Any

from mmmigrate.source.text import indent_of

_AFTER_OPENING = re.compile(r"^([ \t]*)[^\s#].*[(\[{]\n([ \t]+)\S", re.MULTILINE)
_COMMA_THEN_CLOSING = re.compile(r",\n[ \t]*[)}]")
_HUGGING = re.compile(r"\n[ \t]+[^\s)\]}#][^\n#]*[)}]\)")


@dataclass(frozen=True)
class Style:
    """The defaults are those of mmdet's own configs."""

    quote: str = "'"
    unit: str = "    "
    width: int = 79
    closes_on_own_line: bool = False
    uses_braces: bool = False

    @classmethod
    def of(cls, text: str) -> Style:
        code = [line for line in text.split("\n") if not line.lstrip().startswith("#")]
        lengths = sorted(len(line.partition("  #")[0]) for line in code)
        text = "\n".join(code)
        nested = _AFTER_OPENING.search(text)
        unit = indent_of(nested[2][len(nested[1]) :]) if nested else ""
        return cls(
            quote='"' if text.count('"') > text.count("'") else "'",
            unit=unit if 0 < len(unit) <= 4 else "    ",
            # A few long paths say nothing about the author's limit.
            width=min(max(79, *lengths[-6:-5], 0), 120),
            closes_on_own_line=len(_COMMA_THEN_CLOSING.findall(text)) > len(_HUGGING.findall(text)),
            uses_braces=len(re.findall(r"['\"]: ", text)) > text.count("="),
        )

    def literal(self, value: Any) -> str:
        """Source for a scalar."""
        if isinstance(value, str):
            # mmcv would take "{{" for one of its variables.
            text = repr(str(value)).replace("{{", "{\\x7b")
            return text if "'" in value or '"' in value else f"{self.quote}{text[1:-1]}{self.quote}"
        if isinstance(value, float) and not math.isfinite(value):
            return f"float({self.literal(repr(value))})"
        return repr(value)
