"""Changes to a module that leave the rest of its text as it was."""

from __future__ import annotations

import ast
import io
import tokenize
from bisect import bisect
from itertools import accumulate
from typing import Iterator, Mapping, NamedTuple, Sequence

import libcst

from mmmigrate.python.module import PythonFile
from mmmigrate.source.text import Node, comments_in, indent_of, last_line, with_line_ends


class _Change(NamedTuple):
    start: int
    end: int
    text: str
    lines: Sequence[int] = ()
    """The old line that each line of `text` stands for, where that is not the one at `start`."""


class Editor:
    """A change inside another is overruled by it, and so is an earlier change of the same node."""

    def __init__(self, file: PythonFile) -> None:
        self.file = file
        # The columns of `ast` count the bytes of UTF-8.
        self._bytes = file.text.encode()
        self._lines = self._bytes.split(b"\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self._lines)]
        self._changes: list[_Change] = []

    def _span(self, node: Node) -> tuple[int, int]:
        end = self._starts[last_line(node) - 1] + (node.end_col_offset or 0)
        return self._starts[node.lineno - 1] + node.col_offset, end

    def text_of(self, node: Node) -> str:
        return self._bytes[slice(*self._span(node))].decode()

    def current(self, node: Node) -> str:
        """The text of a node, with the changes made inside it so far."""
        return "".join(piece.text for piece in self._pieces(*self._span(node)))

    def indent(self, node: Node) -> str:
        return indent_of(self._lines[node.lineno - 1].decode())

    def shares_line(self, node: ast.stmt) -> bool:
        rest = self._bytes[self._span(node)[1] : self._starts[last_line(node)]].strip()
        return bool(self._lines[node.lineno - 1][: node.col_offset].strip()) or rest.startswith(b";")

    def replace(self, node: Node, text: str, lines: Sequence[int] = ()) -> None:
        self._changes.append(_Change(*self._span(node), text, lines))

    def restate(self, node: Node, text: str) -> None:
        """Replace a node. The comments inside it that the new text lacks go above."""
        for comment in comments_in(self.text_of(node)):
            if comment not in text:
                self.add_before(node, comment)
        self.replace(node, text)

    def replace_statement(self, node: ast.stmt, statements: Sequence[str]) -> None:
        if self.shares_line(node):
            self.restate(node, "; ".join(statements) or "pass")
        elif statements or node.col_offset:
            self.restate(node, f"\n{self.indent(node)}".join(statements or ["pass"]))
        else:
            self.remove_lines(node)

    def remove_lines(self, node: Node) -> None:
        self._changes.append(_Change(self._starts[node.lineno - 1], self._starts[last_line(node)], ""))

    def add_before(self, node: ast.AST, line: str) -> None:
        """Put a line above the statement that holds `node`."""
        statement = self.file.scopes.statement(node)
        first = min(one.lineno for one in (statement, *getattr(statement, "decorator_list", ())))
        while first > 1 and self._lines[first - 2].endswith(b"\\"):
            first -= 1
        start = self._starts[first - 1]
        change = _Change(start, start, f"{indent_of(self._lines[first - 1].decode())}{line}\n")
        self._changes += [change] * (change not in self._changes)

    def add_after(self, node: ast.stmt, statement: str) -> None:
        end = self._starts[last_line(node)] - 1
        separator = "; " if self.shares_line(node) else f"\n{self.indent(node)}"
        at = self._span(node)[1] if self.shares_line(node) else end
        self._changes.append(_Change(at, at, separator + statement))

    def append(self, text: str) -> None:
        self._changes.append(_Change(self._starts[-1], self._starts[-1], text))

    def _pieces(self, start: int, stop: int) -> Iterator[_Change]:
        """The new text between two places of the old: what is kept and what is changed, in turn."""

        def rank(numbered: tuple[int, _Change]) -> tuple[int, ...]:
            order, (first, last, *_) = numbered
            return (first, 0, order) if first == last else (first, 1, -last, -order)

        def kept(first: int, last: int) -> _Change:
            text, line = self._bytes[first:last].decode(), bisect(self._starts, first)
            return _Change(first, last, text, range(line, line + text.count("\n") + 1))

        position = start
        for _, change in sorted(enumerate(self._changes), key=rank):
            is_beside = (
                change.start == change.end and change.start in (start, stop) and stop < self._starts[-1]
            )
            if position <= change.start and change.end <= stop and not is_beside:
                yield from (kept(position, change.start), change)
                position = change.end
        yield kept(position, stop)

    def new_text(self) -> str:
        return "".join(piece.text for piece in self._pieces(0, self._starts[-1]))

    def old_lines(self) -> list[int]:
        """For each line of the new text, the line that it comes from."""
        found = [0]
        for start, _, text, lines in self._pieces(0, self._starts[-1]):
            for index, part in enumerate(text.split("\n")):
                found += [0] * bool(index)
                if part.strip() and not found[-1]:
                    found[-1] = lines[index] if lines else bisect(self._starts, start)
        return list(accumulate(found, _unless_blank))

    def result(self) -> bytes:
        """The new content, in the encoding and with the line ends of the old."""
        if not self._changes:
            return self.file.content
        encoding, _ = tokenize.detect_encoding(io.BytesIO(self.file.content).readline)
        return with_line_ends(self.file.content.decode(encoding), self.new_text()).encode(encoding)


def _unless_blank(above: int, line: int) -> int:
    return line or above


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
