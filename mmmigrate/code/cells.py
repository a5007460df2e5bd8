"""The cells of a notebook as one Python text, with IPython's own lines set aside, and back."""

from __future__ import annotations

import ast
import re
import warnings
from dataclasses import dataclass, field
from typing import Sequence

_BORDER = "# mmmigrate: next cell\n"
_STAND_IN = re.compile(r"([ \t]*)_mmmigrate_line_(\d+)_(?:; |(?:\n# mmmigrate: continued)*)")
_TIMED = re.compile(r"^([ \t]*)(%(?:time|timeit|prun)(?: +-[nr] *\d+| +-\w)* +)(?=\S)", re.MULTILINE)
_MAGIC = r"(?:[\w, ]+=[ \t]*(?=[!%][^=\s]))?[!%](?!=)(?:.*\\\n)*.*"
_IPYTHON_LINE = re.compile(rf"^([ \t]*)({_MAGIC}|\??[\w.]+\?\??|(?:cd|ls|pip|pwd) .*|ls|pwd)$", re.MULTILINE)
_PYTHON_MAGICS = ("%%time", "%%capture", "%%prun")


def parses(text: str) -> bool:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Of escapes in its strings.
            ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


@dataclass
class Cells:
    text: str = ""
    """Has a line for each line of the cells, and one before each cell."""
    aside: list[tuple[int, str]] = field(default_factory=list)
    """What is not Python, with its line in `text`. It may be changed before `split`."""
    unread: list[tuple[int, str]] = field(default_factory=list)
    """The cells that are neither Python nor shell commands."""
    _starts: list[int] = field(default_factory=list)

    @classmethod
    def join(cls, sources: Sequence[str]) -> Cells:
        cells = cls()
        for source in sources:
            cells.text += _BORDER
            cells._starts.append(cells.text.count("\n"))
            cells.text += cells._as_python(source, cells._starts[-1] + 1) + "\n"
        return cells

    def _as_python(self, source: str, first_line: int) -> str:
        def set_aside(text: str, line: int) -> str:
            self.aside.append((line, text))
            return f"_mmmigrate_line_{len(self.aside) - 1}_" + "\n# mmmigrate: continued" * text.count("\n")

        def of_line(found: re.Match[str]) -> str:
            return found[1] + set_aside(found[2], first_line + source.count("\n", 0, found.start()))

        if parses(source):
            return source
        is_foreign = source.lstrip().startswith("%%") and not source.lstrip().startswith(_PYTHON_MAGICS)
        if not is_foreign and parses(_IPYTHON_LINE.sub(r"\1_", _TIMED.sub(r"\1_; ", source))):
            # What such a magic runs is Python like any other.
            source = _TIMED.sub(lambda found: f"{of_line(found)}; ", source)
            return _IPYTHON_LINE.sub(of_line, source)
        if not re.match(r"\s*%%(bash|sh)\b", source):
            self.unread.append((first_line, source))
        return set_aside(source, first_line)

    def split(self, text: str) -> list[str]:

        def restore(found: re.Match[str]) -> str:
            indent, new = found[1], self.aside[int(found[2])][1]
            lines = re.split(r"(?<!\\)\n", new) if indent else [new]
            is_empty = indent and all(line.startswith("#") for line in lines)
            return "\n".join(indent + line for line in lines + ["pass"] * bool(is_empty))

        return [_STAND_IN.sub(restore, piece[:-1]) for piece in text.split(_BORDER)[1:]]

    def place(self, line: int) -> tuple[int, int]:
        """The index of the cell, and the line in it."""
        index = max(sum(start < line for start in self._starts) - 1, 0)
        return index, line - self._starts[index]
