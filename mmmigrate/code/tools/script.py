"""A lightly edited copy of `tools/train.py` or `tools/test.py`, as a short script for 3.x."""

from __future__ import annotations

import ast
import builtins
import re
import textwrap
from typing import Callable, Iterator, Sequence

from mmmigrate.code.modules.obstacles import NOT_PORTED
from mmmigrate.code.script import NOT_REWRITTEN, todo
from mmmigrate.code.tools.stock import (
    Comparison,
    Statement,
    compare,
    declares_flag,
    flattened,
    names_in,
    outline,
    spelling,
)
from mmmigrate.findings import Finding
from mmmigrate.knowledge.scripts import IDLE_IN_TOOLS, TOOL_DEFAULTS, TOOLS
from mmmigrate.python.module import Import, PythonFile

_LEAST_OF_STOCK, _LEAST_OF_OWN = 0.75, 0.5
_LIGHT = re.compile(r"cfg\.work_dir|(args|logger|meta)\..*|timestamp|log_file|rank|distributed")
_DEFAULTS: dict[object, bool] = {"store_true": False, "store_false": True}
_OPENMMLAB = ("mmdet", "mmcv")
_STOPS = "the new script stops"
_FIX = "make this edit in the config or in a hook, and delete its lines in the new script"


class Tool:
    def __init__(self, file: PythonFile, name: str, comparison: Comparison) -> None:
        self.file, self.name, self._comparison = file, name, comparison
        self.switches, self._flags = comparison.switches, dict(_flags(file))
        self._read, self._variables = comparison.names(), comparison.names(ast.Store)

    @classmethod
    def of(cls, file: PythonFile) -> Tool | None:
        """None if the script is no such copy, or is more its author's than mmdet's."""
        for name, (call, _) in TOOLS.items():
            if call in file.text and not file.registrations:
                found = compare(f"tools/{name}", file.tree.body, flags=_lost_flags(file, name))
                size = sum(1 for _ in flattened(outline(file.tree.body)))
                if found.share >= _LEAST_OF_STOCK and len(found.stock) >= _LEAST_OF_OWN * size:
                    return cls(file, name, found)
        return None

    @property
    def replaced(self) -> list[str]:
        """The functions of mmdet and mmcv that the stock statements now take from somewhere else."""
        file, stock = self.file, {one.node for one in self._comparison.stock}
        calls = (node.func for one in stock for node in ast.walk(one) if isinstance(node, ast.Call))
        names = {one.id for one in calls if isinstance(one, ast.Name)} & self._read
        own = {name for name, node in file.definitions.items() if node not in stock}
        own.update(one.bound for one in file.imports if not _is_openmmlab(one))
        return sorted(names & own - IDLE_IN_TOOLS)

    def rewrite(
        self, is_moved: Callable[[Import], bool], followed: Sequence[str] = ()
    ) -> tuple[str, list[Finding]]:
        """`is_moved` tells the imports whose work the configs now do.

        `followed` is those of `replaced` that the caller has looked into.
        """
        file, entry = self.file, TOOLS[self.name][1]
        outside = [one for one in file.imports if not (_is_openmmlab(one) or is_moved(one))]
        free = {one.bound for one in outside} | {"__file__", *dir(builtins)}
        kept: list[ast.AST] = []
        findings: list[Finding] = []
        for edit in self._comparison.edits:
            if isinstance(edit.node, (ast.FunctionDef, ast.ClassDef)):
                continue  # What calls it is an edit too.
            if self._stands_alone(edit, free):
                kept.append(edit.node)
                free |= names_in(edit.node, ast.Store)
            else:
                findings.append(self._lost(edit.node, not self._is_harmless(edit, free)))
        for name in (name for name in self.replaced if name not in followed):
            findings.append(self._lost(file.definitions.get(name) or file.bindings[name].node, True))
        defaults = {}
        for flag, (node, value) in self._flags.items():
            if flag in TOOL_DEFAULTS[self.name] and value not in (None, TOOL_DEFAULTS[self.name][flag]):
                if isinstance(value, ast.AST):
                    findings.append(self._lost(node, True))
                else:
                    defaults[flag] = value
        if not (findings or self._comparison.is_whole):
            message = f"this leaves out a step of mmdet's tools/{self.name}.py, which the new script takes"
            at = file.place(file.definitions.get("main", file.tree))
            findings.append(NOT_PORTED.error(message, at, _FIX).about(_STOPS))
        findings += (self._lost(one.node, False) for one in self.switches)
        needed = {name for node in kept for name in names_in(node)}
        # An import that nothing uses is there for what it does.
        imports = [one for one in outside if one.bound in needed or not self._is_used(one)]
        parts = [(one.node.lineno, _import_line(one)) for one in imports]
        parts += [(getattr(node, "lineno", 0), f"\n{self._text(node)}\n") for node in kept]
        findings.sort(key=lambda one: one.line or 0)
        lines = [
            *re.findall(r"\A#!.*", file.text),
            f'"""Runs the installed mmdet\'s tools/{self.name}.py, and takes the flags of 2.x too."""\n',
            *dict.fromkeys(text for _, text in sorted(parts, key=lambda part: part[0])),
            f"\nfrom mmmigrate.scripting import {entry}\n",
            *(line for one in findings for line in self._reminder(one)),
            "if __name__ == '__main__':",
            f"    {entry}({', '.join(f'{name}={value!r}' for name, value in defaults.items())})\n",
        ]
        return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)), findings

    def _is_used(self, one: Import) -> bool:
        return one.bound in self.file.names or one.is_guarded or one.module == "__future__"

    def _text(self, node: ast.AST) -> str:
        return textwrap.dedent(ast.get_source_segment(self.file.text, node, padded=True) or "")

    def _lost(self, node: ast.AST, changes_result: bool) -> Finding:
        first = textwrap.shorten(self._text(node).partition("\n")[0], 90, placeholder=" ...")
        message = f"the new script does not keep this edit of mmdet's tools/{self.name}.py: `{first}`"
        code = NOT_PORTED if changes_result and self._concerns_configs(node) else NOT_REWRITTEN
        return code.error(message, self.file.place(node), _FIX).about(_STOPS * changes_result)

    def _concerns_configs(self, node: ast.AST) -> bool:
        """Whether a config gave another model, or trained otherwise, in a run with no flags."""
        outer = self.file.scopes.parents[node]
        if isinstance(outer, ast.If) and node in outer.body and self._flag_needed(outer.test):
            return False
        targets = (one for one in ast.walk(node) if isinstance(getattr(one, "ctx", None), ast.Store))
        changed = {spelling(one).partition(".")[0] for one in targets if isinstance(one, ast.expr)}
        return self.name == "train" or bool(changed & {"cfg", "model"})

    def _reminder(self, finding: Finding) -> Iterator[str]:
        yield f"{todo(finding)} (old line {finding.line})"
        if finding.subject == _STOPS:
            yield f"raise SystemExit('See the TODO in this script for old line {finding.line}.')"
        yield ""

    def _stands_alone(self, edit: Statement, free: set[str]) -> bool:
        """Whether it ran every time, needs nothing of the tool, and gives the tool nothing."""
        node = edit.node
        parent = self.file.scopes.parents[node]
        is_always_run = parent is self.file.tree or getattr(parent, "name", None) == "main"
        stored = names_in(node, ast.Store)
        leaves = any(isinstance(one, (ast.Return, ast.Import, ast.ImportFrom)) for one in ast.walk(node))
        # The runner seeds the generators, and joins the other processes, later than these lines would run.
        is_early = re.search(r"(?i)seed|dist|exit|cudnn\.(deterministic|benchmark)", self._text(node))
        return (
            is_always_run
            and not (leaves or is_early)
            and names_in(node) <= (free - self._variables) | stored
            and stored.isdisjoint(self._read)
        )

    def _is_harmless(self, edit: Statement, free: set[str]) -> bool:
        """Whether a run with the stock flags gives the same result without it."""
        node = edit.node
        if isinstance(node, ast.If) and not node.orelse:
            stock = compare(f"tools/{self.name}", node.body, edit.under)
            if names_in(node.test) == {"args"} and not stock.edits:
                return True
        if isinstance(node, ast.Assign) and [*map(spelling, node.targets)] == ["cfg.work_dir"]:
            return True
        imports = (one for one in ast.walk(node) if isinstance(one, ast.alias))
        known = free - self._variables | {one.asname or one.name for one in imports}
        known |= names_in(node, ast.Store) - self._read
        parents = self.file.scopes.parents
        for name in (one for one in ast.walk(node) if isinstance(one, ast.Name) and one.id not in known):
            whole: ast.expr = name
            while isinstance(outer := parents[whole], ast.Attribute):
                whole = outer
            if not (_LIGHT.fullmatch(spelling(whole)) and isinstance(getattr(whole, "ctx", 0), ast.Load)):
                return False
        return not re.search(r"(?i)seed|exit|return|cudnn", self._text(node))

    def _flag_needed(self, test: ast.expr) -> str | None:
        if isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.IsNot):
            test = test.left if getattr(test.comparators[0], "value", 0) is None else test
        holder, _, flag = spelling(test).partition(".")
        return flag if holder == "args" and flag in self._flags and not self._flags[flag][1] else None


def _flags(file: PythonFile) -> Iterator[tuple[str, tuple[ast.AST, object]]]:
    """Each flag with its default, which is left as syntax if it is no literal."""
    for node in filter(declares_flag, ast.walk(file.tree)):
        call = next(one for one in ast.walk(node) if isinstance(one, ast.Call))
        names = [str(getattr(one, "value", "")) for one in call.args]
        keywords = {one.arg: one.value for one in call.keywords}
        default: object = _DEFAULTS.get(getattr(keywords.get("action"), "value", None))
        if "default" in keywords:
            try:
                default = ast.literal_eval(keywords["default"])
            except (ValueError, TypeError):
                default = keywords["default"]
        for name in [name for name in names if name.startswith("--")][:1]:
            yield str(getattr(keywords.get("dest"), "value", name[2:].replace("-", "_"))), (node, default)


def _lost_flags(file: PythonFile, tool: str) -> dict[str, object]:
    """Those that the new script does not read, each with the value that it has when it is not given."""
    found = {}
    for flag, (node, default) in _flags(file):
        keywords = {one.arg: one.value for one in ast.walk(node) if isinstance(one, ast.keyword)}
        is_converted = isinstance(default, str) and getattr(keywords.get("type"), "id", "str") != "str"
        if not (isinstance(default, ast.AST) or is_converted or "required" in keywords):
            found[flag] = default
    return {flag: found[flag] for flag in found.keys() - TOOL_DEFAULTS[tool].keys() - {"launcher"}}


def _is_openmmlab(one: Import) -> bool:
    return not one.level and one.module.partition(".")[0] in _OPENMMLAB


def _import_line(one: Import) -> str:
    name = one.alias.name + (f" as {one.alias.asname}" if one.alias.asname else "")
    return f"from {'.' * one.level}{one.module} import {name}" if one.name else f"import {name}"
