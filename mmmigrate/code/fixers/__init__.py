"""The changes that a script needs, one in each file. Each file defines `fix`, and is found by that."""

from __future__ import annotations

import pkgutil
from dataclasses import replace
from importlib import import_module

from mmmigrate.code.script import SPELLS_OUT, Context, Fixer, Script
from mmmigrate.findings import Finding
from mmmigrate.python.module import PythonFile

_ROUNDS = 3
"""Spelling out a statement may uncover another, as with a loop in a loop."""


def fixers() -> dict[str, Fixer]:
    return {one.name: import_module(f"{__name__}.{one.name}").fix for one in pkgutil.iter_modules(__path__)}


def apply_fixers(file: PythonFile, context: Context) -> tuple[str, list[Finding]]:
    """Each fixer reads what the one before it wrote. The findings have the lines of `file`."""
    chosen = [one for one in fixers().values() if one.is_for(context.options.target)]
    first = [one for one in chosen if one.stage == SPELLS_OUT]
    script, findings = Script(file, context), []
    lines = list(range(1, file.text.count("\n") + 2))
    for one in first * (_ROUNDS - 1) + sorted(chosen, key=lambda one: one.stage):
        one.apply(script)
        script.add_imports()
        findings += [replace(found, line=lines[(found.line or 1) - 1]) for found in script.findings]
        script.findings.clear()
        if (text := script.new_text()) != script.file.text:
            lines = [lines[line - 1] for line in script.old_lines()]
            script = Script(PythonFile(file.path, text.encode()), context)
            assert not script.file.fault, f"{one.apply.__module__} broke the syntax: {script.file.fault}"
    return script.file.text, findings
