"""Whether a hook may reach into the model or the data, which then have to be those of 2.x."""

from __future__ import annotations

import ast
from typing import Iterator

from mmmigrate.knowledge.porting import Kind
from mmmigrate.python.flow import ANY, Flow
from mmmigrate.python.module import PythonFile
from mmmigrate.python.scopes import FUNCTIONS

_STAGES = ("before_", "after_")
_ASK_THE_RUNNER = ("every_n_", "end_of_epoch", "is_last_", *_STAGES)
# What a hook may take from each thing, with what that gives. These are the same in a stock part of 3.x.
_OF_ANY_MODULE = "parameters buffers requires_grad_ zero_grad train eval training weight bias momentum"
_SAFE: dict[str, dict[str, str | None]] = {
    "model": {
        **dict.fromkeys(_OF_ANY_MODULE.split()),
        **dict.fromkeys(("module", "backbone", "neck", "rpn_head", "roi_head", "bbox_head"), "model"),
        **dict.fromkeys(("modules", "children"), "models"),
    },
    "data": {"dataset": "data", "CLASSES": None, "batch_size": None},
}
_OF_RUNNER = {"model": "model", "data_loader": "data"}


def reached_by_hooks(file: PythonFile) -> dict[Kind, ast.AST]:
    """For each of the two, a place that may depend on its being of 2.x."""
    flow, scopes = Flow(file.scopes), file.scopes
    found: dict[Kind, ast.AST] = {}
    for node in scopes.parents:
        if isinstance(node, ast.Constant) and node.value == "best_score":
            found["data"] = node
        if isinstance(node, FUNCTIONS) and node.name.startswith(_STAGES):
            for runner in (*node.args.args[1:2], *filter(None, [node.args.vararg])):
                for read in scopes.reads.get(scopes.variable(runner), ()):
                    found.update(_through_runner(file, flow, read))
    return found


def _through_runner(file: PythonFile, flow: Flow, start: ast.AST) -> Iterator[tuple[Kind, ast.AST]]:
    for node, keys in flow.ends(start):
        user = file.scopes.parents[node]
        name = getattr(user, "attr", "") if not keys else ""
        if name in _OF_RUNNER:
            kind: Kind = "model" if _OF_RUNNER[name] == "model" else "data"
            yield from ((kind, one) for one in _unsafe(file, flow, user, kind, (), set()))
        elif name == "data_batch":
            yield from (("model", node), ("data", node))
        elif name == "log_buffer" and _reads_output(file, user):
            yield "data", user  # The metrics of 3.x have other keys and digits.
        elif not name and not _called(user).startswith((*_ASK_THE_RUNNER, "hasattr")):
            yield from (("model", node), ("data", node))


def _reads_output(file: PythonFile, buffer: ast.AST) -> bool:
    output = file.scopes.parents[buffer]
    user = file.scopes.parents[output]
    is_written = isinstance(getattr(user, "ctx", None), ast.Store) or getattr(user, "attr", "") == "update"
    return getattr(output, "attr", "") == "output" and not is_written


def _called(node: ast.AST) -> str:
    function = node.func if isinstance(node, ast.Call) else None
    return getattr(function, "id", None) or getattr(function, "attr", "")


def _unsafe(
    file: PythonFile, flow: Flow, start: ast.AST, kind: Kind, keys: tuple[object, ...], seen: set[ast.AST]
) -> Iterator[ast.AST]:
    seen.add(start)
    parents = file.scopes.parents
    for node, inside in flow.ends(start, ("train", "eval", "requires_grad_"), keys):
        user = parents[node]
        if isinstance(user, ast.Attribute) and not inside and user.attr in _SAFE[kind]:
            gives = _SAFE[kind][user.attr]
            if gives and not isinstance(user.ctx, ast.Load):
                yield user
            elif gives and user not in seen:
                is_list = gives == "models"
                yield from _unsafe(
                    file, flow, parents[user] if is_list else user, kind, (ANY,) * is_list, seen
                )
        elif _called(user) == "isinstance":
            names = (
                one.id for one in ast.walk(user) if isinstance(one, ast.Name) and one.id in file.bindings
            )
            yield from [user] * any(not file.bindings[name].module.startswith("torch") for name in names)
        elif not isinstance(user, ast.Expr) and _called(user) not in ("len", "is_module_wrapper"):
            yield node
