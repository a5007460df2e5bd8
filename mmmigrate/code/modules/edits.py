"""Changes to a module that leave the rest of its text as it was."""

from __future__ import annotations

import ast
import io
import tokenize
from itertools import accumulate
from typing import Mapping, Sequence

import libcst

from mmmigrate.inspect.python_file import PythonFile


class Edits:
    def __init__(self, file: PythonFile) -> None:
        self._file = file
        # The columns of `ast` count the bytes of UTF-8.
        self._bytes = file.text.encode()
        self._lines = self._bytes.split(b"\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self._lines)]
        self._changes: list[tuple[int, int, str]] = []

    def _span(self, node: ast.stmt | ast.expr) -> tuple[int, int]:
        last_line, last_column = node.end_lineno or node.lineno, node.end_col_offset or 0
        return self._starts[node.lineno - 1] + node.col_offset, self._starts[last_line - 1] + last_column

    def text_of(self, node: ast.stmt | ast.expr) -> str:
        start, end = self._span(node)
        return self._bytes[start:end].decode()

    def _before(self, node: ast.stmt | ast.expr) -> str:
        return self._lines[node.lineno - 1][: node.col_offset].decode()

    def replace(self, node: ast.stmt | ast.expr, text: str) -> None:
        self._changes.append((*self._span(node), text))

    def replace_statement(self, node: ast.stmt, statements: Sequence[str]) -> None:
        before, (_, end) = self._before(node), self._span(node)
        after = self._bytes[end : self._starts[node.end_lineno or node.lineno]].strip()
        if statements or before or after.startswith(b";"):
            self.replace(node, ("; " if before.strip() else f"\n{before}").join(statements or ["pass"]))
        else:
            self.remove_lines(node)

    def remove_lines(self, node: ast.stmt | ast.expr) -> None:
        self._changes.append(
            (self._starts[node.lineno - 1], self._starts[node.end_lineno or node.lineno], "")
        )

    def add_after(self, node: ast.stmt, statement: str) -> None:
        end = self._starts[node.end_lineno or node.lineno] - 1
        self._changes.append((end, end, f"\n{self._before(node)}{statement}"))

    def append(self, text: str) -> None:
        self._changes.append((len(self._bytes) + 1, len(self._bytes) + 1, text))

    def result(self) -> bytes:
        """The new content, in the encoding and with the line ends of the old."""
        if not self._changes:
            return self._file.content
        parts, position = [], 0
        for start, end, text in sorted(self._changes, key=lambda change: (change[0], -change[1])):
            if start >= position:  # A change inside another is overruled by it.
                parts += [self._bytes[position:start].decode(), text]
                position = end
        text = "".join(parts) + self._bytes[position:].decode()
        encoding, _ = tokenize.detect_encoding(io.BytesIO(self._file.content).readline)
        return (text.replace("\n", "\r\n") if b"\r\n" in self._file.content else text).encode(encoding)


def restate_import(text: str, module: str | None, kept: Mapping[int, str | None]) -> str:
    """A `from` import with another module, and only the names at these positions, some of them renamed."""
    line = libcst.parse_statement(text)
    node = libcst.ensure_type(libcst.ensure_type(line, libcst.SimpleStatementLine).body[0], libcst.ImportFrom)
    if module is not None:
        node = node.with_changes(module=libcst.parse_expression(module), relative=())
    if not isinstance(node.names, libcst.ImportStar):
        names = [node.names[index] for index in kept]
        for position, name in enumerate(kept.values()):
            if name:
                new, _, alias = name.partition(" as ")
                asname = libcst.AsName(libcst.Name(alias)) if alias else None
                names[position] = names[position].with_changes(name=libcst.Name(new), asname=asname)
        if "#" not in libcst.Module([]).code_for_node(names[-1]):
            names[-1] = names[-1].with_changes(comma=node.names[-1].comma)
        node = node.with_changes(names=names)
    return libcst.Module([]).code_for_node(node)
