"""A project's edits to the training and testing code, whose work the loops of 3.x take over."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from typing import Any, Iterable, Iterator

from mmmigrate.code.modules.obstacles import NOT_PORTED
from mmmigrate.code.tools.stock import AT_IMPORT, at_import, compare, is_training_code
from mmmigrate.code.tools.switches import Switch
from mmmigrate.findings import Code, Finding, Place
from mmmigrate.knowledge.training import TRAINING_ENTRIES, WITH_WHOLE_CONFIG
from mmmigrate.project.result import OWN_TRAINING
from mmmigrate.python.codebase import Codebase
from mmmigrate.source.tree import ConfigDict

OWN_SETTING = Code("own-setting", "Only the project's own training code reads a setting.")
REDO_SETTING = "do what that code did in a hook or in the model, or remove the setting"

_FIX = "redo the edit in a hook; `mmmigrate verify --against` shows whether it matters"


@dataclass
class LostEdits:
    findings: list[Finding] = field(default_factory=list)
    """These concern every config."""
    switches: dict[Place, Switch] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    """What the fork wrote into its code, by dotted keys. The configs say it now."""

    def switched_on(self, tree: ConfigDict) -> Iterator[Finding]:
        for at, switch in self.switches.items():
            if key := switch.turned_by(tree):
                message = f"`{key}` turns on the project's own training code at {at.file}:{at.line}"
                yield OWN_SETTING.error(message, tree.place(key), REDO_SETTING).about(OWN_TRAINING)


def of_fork(codebase: Codebase) -> LostEdits:
    starts = [(f"{codebase.mmdet}/{part}", one) for part, names in TRAINING_ENTRIES.items() for one in names]
    return lost_edits(codebase, starts)


def lost_edits(codebase: Codebase, starts: Iterable[tuple[str, str]]) -> LostEdits:
    """In what these names of these modules stand for, and in the training code that it calls."""
    pending, seen, lost = list(starts), set(), LostEdits()
    for module, name in pending:  # It grows.
        found = codebase.definition(module, ast.Name(name, ast.Load())) if is_training_code(name) else None
        if found is None or found.is_outside or not found.name or found in seen:
            continue
        seen.add(found)
        file = codebase.file(found.module)
        node = file.definitions.get(found.name) or file.assigned.get(found.name)
        if node is None:
            continue
        takes_settings = name in WITH_WHOLE_CONFIG and codebase.in_mmdet(found.module)
        comparison = compare(name, [node], takes_settings=takes_settings)
        lost.settings.update(comparison.settings)
        pending += [(found.module, one) for one in sorted(comparison.names())]
        places = [one.node for one in comparison.edits] or [node] * (not comparison.is_whole)
        if places and codebase.is_edited(found.module):
            what = "is edited here" if comparison.edits else "lacks a step that it had"
            lines = ", ".join(str(file.place(one).line) for one in places[1:])
            message = f"mmdet's `{name}` {what}, and the new release does that job with its own code"
            message += f"\nFurther edits are on line {lines}." * bool(lines)
            lost.findings.append(NOT_PORTED.error(message, file.place(places[0]), _FIX).about(OWN_TRAINING))
        for switch in comparison.switches if codebase.is_edited(found.module) else ():
            lost.switches[file.place(switch.node)] = switch
            message = "the new release has no such `if`, so the settings that it reads do nothing there"
            lost.findings.append(NOT_PORTED.warning(message, file.place(switch.node)))
    for module in sorted({one.module for one in seen if codebase.in_mmdet(one.module)}):
        file = codebase.file(module)
        edits = compare(AT_IMPORT, at_import(file.tree)).edits if codebase.is_edited(module) else []
        for edit in edits[:1]:
            message = "this line ran with mmdet's training code, whose job the new release does with its own"
            fix = "move it into a module in `custom_imports`"
            lost.findings.append(NOT_PORTED.error(message, file.place(edit.node), fix).about(OWN_TRAINING))
    return lost
