"""The compiled operators that a config may call, and that nothing stands in for."""

from __future__ import annotations

import ast
from typing import Iterator

from mmmigrate.code.modules.calls import Call, defined_by
from mmmigrate.code.modules.carry import COMPILED
from mmmigrate.code.modules.obstacles import COMPILED_OPERATOR
from mmmigrate.findings import Finding
from mmmigrate.project.install import Install
from mmmigrate.project.plan import Plan, Planner
from mmmigrate.python.codebase import Codebase, Symbol
from mmmigrate.source.tree import as_list, walk


def of_plan(planner: Planner, plan: Plan) -> Iterator[Finding]:
    install, codebase = planner.install, planner.install.codebase
    types = [defined_by(one.module, one.registration.definition) for one in plan.carried_types.values()]
    # Such a module is there for what the adapters call in it, or for what it changes.
    others = plan.seeds - {one.module for one in types if one.name}
    starts = [Symbol(one, name) for one in sorted(others) for name in codebase.file(one).definitions]
    values = (one for part in walk(planner.tree) for value in part.values() for one in as_list(value))
    strings = {one for one in values if isinstance(one, str)}
    for call in install.calls.of_unknown([*types, *starts], install.reach.of(plan.seeds), strings):
        yield _finding(install, call, strings)


def _arguments(codebase: Codebase, module: str, name: str | None) -> set[str]:
    """Those of a class's constructor."""
    members = getattr(codebase.file(module).definitions.get(name or ""), "body", ())
    methods = (one for one in members if isinstance(one, ast.FunctionDef) and one.name == "__init__")
    return {one.arg for method in methods for one in (*method.args.args[1:], *method.args.kwonlyargs)}


def _finding(install: Install, call: Call, strings: set[str]) -> Finding:
    codebase, inventory = install.codebase, install.inventory
    extension = install.extensions.in_module(call.module)[call.source]
    cause = "is compiled by the project"
    if extension.edited:
        cause = f"has a kernel in {inventory.name(str(extension.edited))} that stock mmdet lacks"
    message = f"`{extension.name}` {cause}, and mmmigrate has no PyTorch version of it"
    if names := [one.name for one in call.through if one.name]:
        message += f"\nIt is called through {', '.join(names[-3:])}."
    fix = f"build it for the new torch, and put it into {install.package.name}/{COMPILED}/"
    if found := install.calls.twin(call, strings):
        (module, name, _), replaced = found
        message += f"\nThe project has a PyTorch twin, {name}, in {codebase.file_name(module)}."
        step = f"write '{name}' for '{replaced}' in the old config" if replaced else "call that in its place"
        if lacking := sorted(_arguments(codebase, module, replaced) - _arguments(codebase, module, name)):
            step = f"let {name} take `{'`, `'.join(lacking)}` as {replaced} does, {step}"
        fix = f"{step}, and move again\nor {fix}"
    return COMPILED_OPERATOR.error(message, codebase.file(call.module).place(call.source.node), fix)
