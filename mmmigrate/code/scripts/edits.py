"""The changes to one script, which may lie inside each other, and its findings."""

from __future__ import annotations

import ast
from collections import Counter
from functools import cached_property
from typing import Callable, Iterator, Sequence

from mmmigrate.code.modules.edits import Edits
from mmmigrate.findings import Code, Finding, Severity
from mmmigrate.inspect.python_file import PythonFile, chain_of
from mmmigrate.source.text import comments_in, indent_of

NOT_REWRITTEN = Code("not-rewritten", "A line of a script needs 2.x, and has to be changed by hand.")
CHECK_REWRITE = Code("check-rewrite", "A line of a script is rewritten, but may not do quite what it did.")


def todo(finding: Finding) -> str:
    return f"# TODO(mmmigrate): {finding.message.splitlines()[0]}"


class Script(Edits):
    def __init__(self, file: PythonFile) -> None:
        super().__init__(file)
        self.file = file
        self.findings: list[Finding] = []
        self.parents = {child: node for node in ast.walk(file.tree) for child in ast.iter_child_nodes(node)}
        self._later: dict[int, Callable[[], str]] = {}
        self._needed: dict[str, ast.AST] = {}

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            yield (node := self.parents[node])

    @cached_property
    def bindings(self) -> Counter[str]:
        """How often each name is bound, in whichever scope."""
        names = [node for node in self.parents if isinstance(node, ast.Name)]
        arguments = [node.arg for node in self.parents if isinstance(node, ast.arg)]
        return Counter([node.id for node in names if not isinstance(node.ctx, ast.Load)] + arguments)

    @cached_property
    def definitions(self) -> dict[str, ast.expr]:
        """The value of each variable that is assigned once."""
        assignments = (node for node in self.parents if isinstance(node, ast.Assign))
        pairs = ((getattr(node.targets[0], "id", ""), node.value) for node in assignments)
        return {name: value for name, value in pairs if self.bindings[name] == 1}

    def latest_value(self, node: ast.expr) -> ast.expr | None:
        """What the nearest assignment above gives to this variable."""
        assignments = (
            one for one in self.parents if isinstance(one, ast.Assign) and one.lineno < node.lineno
        )
        values = [one.value for one in assignments if self.text_of(one.targets[0]) == self.text_of(node)]
        return max(values, key=lambda one: one.lineno, default=None)

    def imported_name(self, node: ast.expr) -> str:
        """The dotted name that an expression stands for, if it comes from an import."""
        root, *attributes = chain_of(node)
        source = self.file.bindings.get(getattr(root, "id", ""))
        return ".".join([source.dotted, *(getattr(one, "attr", "") for one in attributes)]) if source else ""

    def calls(self, node: ast.AST | None, *names: str) -> bool:
        """Whether this calls one of these functions of mmdet, mmcv or mmengine."""
        called = self.imported_name(node.func) if isinstance(node, ast.Call) else ""
        return called.startswith(("mmdet.", "mmcv.", "mmengine.")) and called.endswith(names)

    def current(self, node: ast.stmt | ast.expr) -> str:
        """The text of a node, with the changes made inside it so far."""
        return self._between(*self._span(node))

    def replace_later(self, node: ast.stmt | ast.expr, text: Callable[[], str]) -> None:
        """For new text around parts of the node that may still change."""
        self._later[len(self._changes)] = text
        self.replace(node, "")

    def _between(self, start: int, stop: int) -> str:
        parts, position = [], start
        # What is inserted goes first, and a change inside another, or an earlier one, is overruled.
        ranked = sorted(enumerate(self._changes), key=lambda one: _rank(*one))
        for order, (first, last, text) in ranked:
            is_beside = first == last and first in (start, stop) and stop <= len(self._bytes)
            if position <= first and last <= stop and not is_beside:
                parts += [
                    self._bytes[position:first].decode(),
                    self._later[order]() if order in self._later else text,
                ]
                position = last
        return "".join(parts) + self._bytes[position:stop].decode()

    def insert(self, node: ast.expr, position: int, text: str) -> None:
        """`position` counts the characters of the node's old text."""
        at = self._span(node)[0] + len(self.text_of(node)[:position].encode())
        self._changes.append((at, at, text))

    def indent(self, node: ast.stmt | ast.expr) -> str:
        return indent_of(self._lines[node.lineno - 1].decode())

    def add_before(self, node: ast.AST, line: str) -> None:
        """Put a line above the statement that holds `node`."""
        holders = [one for one in (node, *self.ancestors(node)) if isinstance(one, ast.stmt)]
        first = min(one.lineno for one in (holders[0], *getattr(holders[0], "decorator_list", ())))
        while first > 1 and self._lines[first - 2].endswith(b"\\"):
            first -= 1
        start = self._starts[first - 1]
        change = (start, start, f"{indent_of(self._lines[first - 1].decode())}{line}\n")
        self._changes += [change] * (change not in self._changes)

    def restate(self, node: ast.stmt | ast.expr, text: str) -> None:
        """Replace a node. The comments inside it that the new text lacks go above."""
        for comment in comments_in(self.text_of(node)):
            if comment not in text:
                self.add_before(node, comment)
        self.replace(node, text)

    def restate_statement(self, node: ast.stmt, lines: Sequence[str], reason: str) -> None:
        """With no lines, the statement stays as a comment that gives the `reason`."""
        rest = self._bytes[self._span(node)[1] : self._starts[node.end_lineno or node.lineno]].strip()
        if self._before(node).strip() or rest.startswith(b";"):
            self.restate(node, "; ".join(lines) or "pass")
        elif lines:
            self.restate(node, f"\n{self.indent(node)}".join(lines))
        else:
            first, *others = self.text_of(node).split("\n")
            comment = f"\n{self.indent(node)}# ".join([f"# {reason}: {first}", *others])
            is_last = any(block[-1:] == [node] for block in _blocks(self.parents[node]))
            self.replace(node, f"pass  {comment}" if is_last and node.col_offset else comment)

    def require(self, statement: str, node: ast.AST) -> None:
        """Have this import run before `node`."""
        earlier = self._needed.setdefault(statement, node)
        self._needed[statement] = min(earlier, node, key=lambda one: getattr(one, "lineno", 0))

    def report(self, finding: Finding, node: ast.AST) -> None:
        line = getattr(node, "lineno", None)
        placed = Finding(finding.code, finding.severity, finding.message, self.file.path, line, finding.fix)
        self.findings.append(placed)
        if finding.severity != "note":
            self.add_before(node, todo(finding))

    def leave(self, node: ast.AST, message: str, fix: str | None, severity: Severity = "error") -> None:
        self.report(NOT_REWRITTEN.finding(severity, message, fix=fix), node)

    def new_text(self) -> str:
        top = self.file.tree.body
        ours = [one.node for one in self.file.imports if one.module.startswith(("mmdet", "mmcv"))]
        for statement, node in sorted(self._needed.items()):
            holder = next(one for one in (node, *self.ancestors(node)) if one in top)
            earlier = [one for one in ours if one in top and top.index(one) < top.index(holder)]
            self.add_before(earlier[-1] if earlier else holder, statement)
        return self._between(0, len(self._bytes) + 1)


def _rank(order: int, change: tuple[int, int, str]) -> tuple[int, ...]:
    start, end, _ = change
    return (start, 0, order) if start == end else (start, 1, -end, -order)


def _blocks(node: ast.AST) -> list[list[ast.stmt]]:
    return [getattr(node, name, []) for name in ("body", "orelse", "finalbody")]
