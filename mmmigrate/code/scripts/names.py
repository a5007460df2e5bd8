"""The functions, classes and attributes that a script takes from mmdet and mmcv."""

from __future__ import annotations

import ast
import re
from typing import Sequence

from mmmigrate.code.modules.imports import redirect_imports
from mmmigrate.code.modules.names import Successor, in_gone_module, is_gone, moved
from mmmigrate.code.scripts.edits import Script
from mmmigrate.inspect.checkpoints import HOOK
from mmmigrate.inspect.python_file import Import
from mmmigrate.knowledge.porting import GONE_IN_V3, MMCV_ADAPTED
from mmmigrate.knowledge.scripts import HELPERS, LOAD_CHECKPOINTS, OLD_ATTRIBUTES, SAME_IN_MMDET, SCRIPT_NAMES

_READS_SAMPLES = re.compile(r"\b(pred_instances|pred_panoptic_seg|add_datasample)\b")
_PORT_IT = "port this by hand; `mmmigrate project` can carry code that a config names in `custom_imports`"


def successor(dotted: str) -> Successor | None:
    """Where a name of 2.x now is, be that the same place."""
    name = dotted.rpartition(".")[2]
    if dotted.startswith(("mmdet.", "mmcv.")) and name in SCRIPT_NAMES:
        return Successor.at(SCRIPT_NAMES[name])
    new = moved(dotted)
    return None if new and in_gone_module(new.module) else new


def _is_lost(dotted: str) -> bool:
    if dotted.startswith("mmdet."):
        return dotted not in SAME_IN_MMDET and not dotted.startswith("mmdet.registry")
    return dotted.startswith("mmcv.") and (is_gone(dotted) or dotted.rpartition(".")[2] in MMCV_ADAPTED)


class _Places:
    def __init__(self, script: Script) -> None:
        self._used = {use.source.bound for use in script.file.uses}
        self._reads_samples = bool(_READS_SAMPLES.search(script.file.text))

    def of_attribute(self, dotted: str) -> Successor | None:
        new = successor(dotted)
        stays = dotted.endswith(".inference_detector") and self._reads_samples
        return None if new is None or stays or f"{new.module}.{new.name}" == dotted else new

    def of_import(self, one: Import) -> Sequence[Successor] | None:
        if one.level or one.name == "*":
            return None
        if one.bound not in self._used and (_is_lost(one.dotted) or self.of_attribute(one.dotted)):
            return []
        new = self.of_attribute(one.dotted)
        return new and [new]

    def of_module(self, dotted: str) -> str | None:
        return None


def rewrite_names(script: Script) -> None:
    redirect_imports(script.file, _Places(script), script, renames=True)
    reported = set()
    for one in script.file.imports:
        is_old = one.module.startswith(GONE_IN_V3) or in_gone_module(one.module)
        if one.name == "*" and one.module.startswith(("mmdet", "mmcv")):
            message = f"what `*` brings from {one.module} is not followed"
            script.leave(one.node, message, "import each name, and migrate again")
        elif not one.name and is_old and one.module.startswith("mmdet"):
            script.leave(one.node, f"3.x has no {one.module}", _PORT_IT)
    for use in script.file.uses:
        names = [script.imported_name(node) for node in use.nodes]
        known = next((name for name in names if successor(name)), None)
        if known and known.endswith(LOAD_CHECKPOINTS):
            script.require(f"import {HOOK}  # noqa: F401  Loads the checkpoints of 2.x.", use.nodes[0])
        is_free = use.source.name and names[0] not in SAME_IN_MMDET and not in_gone_module(names[0])
        name = names[0] if is_free else names[-1]
        if not known and not use.source.level and _is_lost(name) and name not in reported:
            reported.add(name)
            script.leave(use.nodes[0], f"`{name}` of 2.x has no known successor in 3.x", _PORT_IT)


def rewrite_attributes(script: Script, own_datasets: Sequence[ast.ClassDef]) -> None:
    """Inner nodes come first, so that an outer change takes theirs in."""
    for node in reversed(list(script.parents)):
        if not isinstance(node, ast.expr) or any(one in own_datasets for one in script.ancestors(node)):
            continue
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") not in ("self", "cls"):
            _rewrite_attribute(script, node)
        elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
            if found := re.fullmatch(r"""(.+)\[['"]meta['"]\]\[['"]CLASSES['"]\]""", script.current(node)):
                script.replace(node, f"{_helper(script, 'class_names', node)}({found[1]})")
        elif isinstance(node, ast.Call):
            _rewrite_call(script, node)


def _helper(script: Script, name: str, node: ast.AST) -> str:
    """The name under which the script can call a helper."""
    is_taken = name in script.file.names or name in script.file.definitions or name in script.bindings
    alias = f"mm_{name}" if is_taken else name
    script.require(f"from {HELPERS} import {name}" + f" as {alias}" * is_taken, node)
    return alias


def _rewrite_attribute(script: Script, node: ast.Attribute) -> None:
    owner, statement = script.current(node.value), script.parents[node]
    has_middle_format = "CustomDataset" in script.file.names and node.attr in ("data_infos", "get_ann_info")
    if node.attr in OLD_ATTRIBUTES and not has_middle_format:
        script.leave(node, f"3.x has no `{node.attr}`", OLD_ATTRIBUTES[node.attr])
    elif node.attr != "CLASSES" or owner in script.file.definitions:
        return
    elif isinstance(node.ctx, ast.Load):
        script.replace(node, f"{_helper(script, 'class_names', node)}({owner})")
    elif isinstance(statement, ast.Assign) and _is_model(script, owner) and len(statement.targets) == 1:
        value = statement.value
        script.replace_later(
            statement, lambda: f"{owner}.dataset_meta = dict(classes={script.current(value)})"
        )
    else:
        message = f"3.x does not read `{owner}.CLASSES`, so setting it does nothing"
        script.leave(node, message, "give the dataset metainfo=dict(classes=...) in the config")


def _is_model(script: Script, name: str) -> bool:
    is_built = script.calls(script.definitions.get(name), ".build_detector", ".init_detector")
    return is_built or bool(re.search("model|detector|net", name, re.IGNORECASE))


def _rewrite_call(script: Script, call: ast.Call) -> None:
    keywords = {keyword.arg: keyword.value for keyword in call.keywords}
    if "return_loss" in keywords:
        fix = "use `model.test_step(batch)` or `model.train_step(batch, optim_wrapper)`"
        script.leave(call, "a model of 3.x takes no `return_loss`", fix)
    if script.calls(call, ".init_detector"):
        if len(call.args) > 2 and not isinstance(call.args[2], ast.Starred):
            # 3.x has a palette in the third place.
            for name, argument in zip(("device", "cfg_options"), call.args[2:]):
                script.replace(argument, f"{name}={script.current(argument)}")
        if "cfg_options" in keywords or len(call.args) > 3:
            script.leave(call, "`cfg_options` needs the keys of 3.x", "see `mmmigrate rules KEY`", "warning")
    if not isinstance(call.func, ast.Attribute) or script.imported_name(call.func):
        return
    owner = script.current(call.func.value)
    if call.func.attr == "show_result" and owner != "self":
        name = "draw_detections"
    elif call.func.attr == "evaluate" and script.calls(
        script.latest_value(call.func.value), ".build_dataset"
    ):
        name = "evaluate_detections"
    elif call.func.attr == "evaluate" and call.args and ("data" in owner.lower() or "metric" in keywords):
        return script.leave(call, "a dataset of 3.x has no `evaluate`", f"use {HELPERS}.evaluate_detections")
    else:
        return
    helper, method = _helper(script, name, call), call.func
    script.replace(method, helper)
    opening = script.text_of(call).index("(", len(script.text_of(method))) + 1
    script.insert(call, opening, f"{owner}," + " " * (script.text_of(call)[opening] != "\n"))
