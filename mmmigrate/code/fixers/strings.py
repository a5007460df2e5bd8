"""Commands, options and imports that a script keeps in strings are not followed."""

from __future__ import annotations

import ast

from mmmigrate.code.modules.obstacles import imports_by_string
from mmmigrate.code.script import Script, fixer
from mmmigrate.code.shell.commands import BY_HAND, old_argument


@fixer(since="3.0")
def fix(script: Script) -> None:
    for name in imports_by_string(script.file):
        script.leave(
            name, "a module that is imported by a string is not followed", "write an import statement"
        )
    for node, parent in script.parents.items():
        is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
        if is_text and not isinstance(parent, ast.Expr) and not script.is_only_looked_at(node):
            statement = script.text_of(script.scopes.statement(node))
            if (old := old_argument(str(getattr(node, "value", "")), statement)) and "help=" not in statement:
                script.leave(node, f"`{old}` is for the tools of 2.x", BY_HAND)
