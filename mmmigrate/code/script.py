"""A script as a fixer sees it: its syntax, an editor, and a place for findings."""

from __future__ import annotations

import ast
from dataclasses import replace
from functools import cached_property
from typing import Callable, NamedTuple, Sequence

from mmmigrate.config.options import Options
from mmmigrate.findings import Code, Finding
from mmmigrate.knowledge.api import HELPERS
from mmmigrate.knowledge.releases import Release, parse_release
from mmmigrate.python.editor import Editor
from mmmigrate.python.flow import Flow, Holder
from mmmigrate.python.module import PythonFile

NOT_REWRITTEN = Code("not-rewritten", "A line of a script needs 2.x, and has to be changed by hand.")
CHECK_REWRITE = Code("check-rewrite", "A line of a script is rewritten, but may not do quite what it did.")

TODO = "# TODO(mmmigrate): "
OURS = ("mmdet.", "mmcv.", "mmengine.")


def todo(finding: Finding) -> str:
    """The comment for an error. Nothing else gets one, so a script that has one never gives exit code 0."""
    return TODO + finding.message.splitlines()[0]


class Context(NamedTuple):
    options: Options
    folders: Sequence[str]
    """Where the paths of its configs may start."""


class Script(Editor):
    def __init__(self, file: PythonFile, context: Context) -> None:
        super().__init__(file)
        self.context, self.scopes, self.parents = context, file.scopes, file.scopes.parents
        self.findings: list[Finding] = []
        self._needed: dict[str, ast.AST] = {}

    @cached_property
    def flow(self) -> Flow:
        return Flow(self.scopes)

    @cached_property
    def imported(self) -> dict[ast.AST, str]:
        """The dotted name that each expression stands for which comes from an import, also by a detour."""
        pending: list[tuple[ast.AST, str]] = [(use.nodes[0], use.source.dotted) for use in self.file.uses]
        found: dict[ast.AST, str] = {}
        for start, dotted in pending:  # It grows.
            found[start] = dotted
            for node, keys in self.flow.ends(start) if f"{dotted}.".startswith(OURS) else [Holder(start)]:
                parent = self.parents[node]
                if not keys and found.setdefault(node, dotted) and parent not in found:
                    pending += (
                        [(parent, f"{dotted}.{parent.attr}")] if isinstance(parent, ast.Attribute) else []
                    )
        return found

    def names(self, node: ast.AST | None, *endings: str) -> bool:
        """Whether this is one of these things of mmdet, mmcv or mmengine, or without `endings` any."""
        dotted = self.imported.get(node, "") if node else ""
        return dotted.startswith(OURS) and dotted.endswith(tuple(f".{one}" for one in endings) or "")

    def calls(self, node: ast.AST | None, *endings: str) -> bool:
        return isinstance(node, ast.Call) and self.names(node.func, *endings)

    def call_given(self, node: ast.AST) -> ast.Call | None:
        """The call that this is an argument of."""
        parent = self.parents[node]
        call = self.parents[parent] if isinstance(parent, ast.keyword) else parent
        return call if isinstance(call, ast.Call) and node is not call.func else None

    def hands_on(self, node: ast.AST) -> bool:
        """Whether this is an argument of a function from elsewhere."""
        return self.call_given(node) not in (None, *self.flow.callees)

    def is_only_looked_at(self, node: ast.AST) -> bool:
        """Whether this is printed, counted or tested for None, and goes nowhere."""
        parent, call = self.parents[node], self.call_given(node)
        if isinstance(parent, ast.Compare):
            return isinstance(parent.ops[0], (ast.Is, ast.IsNot))
        is_shown = isinstance(parent, (ast.Expr, ast.FormattedValue)) or getattr(parent, "test", None) is node
        return is_shown or bool(call and getattr(call.func, "id", "") in ("print", "len", "isinstance"))

    def comment_out(self, node: ast.stmt, reason: str) -> None:
        if self.shares_line(node):
            return self.restate(node, "pass")
        comment = f"\n{self.indent(node)}# ".join(f"# {reason}: {self.text_of(node)}".split("\n"))
        blocks = (getattr(self.parents[node], name, []) for name in ("body", "orelse", "finalbody"))
        is_last = any(block[-1:] == [node] for block in blocks)
        return self.replace(node, f"pass  {comment}" if is_last and node.col_offset else comment)

    def require(self, statement: str, node: ast.AST) -> None:
        """Have this import run before `node`."""
        earlier = self._needed.setdefault(statement, node)
        self._needed[statement] = min(earlier, node, key=lambda one: getattr(one, "lineno", 0))

    def helper(self, name: str, node: ast.AST) -> str:
        """The name under which `node` can call a function of `mmmigrate.scripting`."""
        is_taken = any(name == one.name for one in (*self.scopes.bindings, *self.scopes.reads))
        self.require(f"from {HELPERS} import {name}" + f" as mm_{name}" * is_taken, node)
        return f"mm_{name}" if is_taken else name

    def report(self, finding: Finding, node: ast.AST) -> None:
        self.findings.append(replace(finding, file=self.file.path, line=getattr(node, "lineno", None)))
        if finding.severity == "error":
            self.add_before(node, todo(finding))

    def leave(self, node: ast.AST, message: str, fix: str | None) -> None:
        self.report(NOT_REWRITTEN.error(message, fix=fix), node)

    def add_imports(self) -> None:
        """Write those that were required, beside an earlier import from mmdet or mmcv if there is one."""
        top = self.file.tree.body
        ours = [one.node for one in self.file.imports if one.module.startswith(("mmdet", "mmcv"))]
        for statement, node in sorted(self._needed.items()):
            holder = next(one for one in (node, *self.scopes.ancestors(node)) if one in top)
            earlier = [one for one in ours if one in top and top.index(one) < top.index(holder)]
            self.add_before(earlier[-1] if earlier else holder, statement)


SPELLS_OUT, CHANGES, REDIRECTS = range(3)
"""The stages of fixers. Imports go last, since the others know 2.x's functions by them."""


class Fixer(NamedTuple):
    apply: Callable[[Script], None]
    since: Release | None
    until: Release | None
    stage: int

    def is_for(self, target: Release) -> bool:
        return (self.since or target) <= target and (self.until is None or target < self.until)


def fixer(since: str, until: str = "", stage: int = CHANGES) -> Callable[[Callable[[Script], None]], Fixer]:
    """`since` is the first release that needs the change, and `until` the first that no longer does."""
    return lambda apply: Fixer(apply, parse_release(since), parse_release(until), stage)
