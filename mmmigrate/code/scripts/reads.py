"""Expressions that read a config."""

from __future__ import annotations

import ast
from typing import Any

from mmmigrate.code.scripts.edits import Script
from mmmigrate.code.scripts.settings import BY_HAND, Settings
from mmmigrate.code.scripts.spelling import spell_path
from mmmigrate.config import keys
from mmmigrate.config.keys import ABSENT, Path, value_at
from mmmigrate.knowledge.settings import V2_SETTINGS
from mmmigrate.source.tree import ConfigDict, Opaque, same, walk

_MODEL_CFGS = (("train_cfg",), ("test_cfg",))
_KEPT = (
    "device",
    "gpu_ids",
    "work_dir",
    "load_from",
    "log_level",
    "custom_imports",
    "find_unused_parameters",
)


def rewrite_read(settings: Settings, node: ast.expr, path: Path) -> None:
    script, loaded = settings.script, settings.loaded
    if path in _MODEL_CFGS and script.calls(_call_around(script, node), ".build_detector"):
        # These are in the model now, and the old names are those of loops.
        call: Any = _call_around(script, node)
        if len(call.args) == 1 and all(
            script.text_of(one.value).startswith(settings.root) for one in call.keywords
        ):
            script.replace_later(call, lambda: f"{script.current(call.func)}({script.current(call.args[0])})")
        script.replace(node, "None")
        return
    if path[0] in _KEPT or (path[0] == "model" and (loaded.is_assumed or len(path) == 1)):
        return
    tree = settings.tree(node)
    old = value_at(tree, path)
    if path[0] not in V2_SETTINGS:
        if path[0] == "img_norm_cfg" or any(part.type for part in walk(old)):
            message = f"the migrated config may not have `{path[0]}`, or has it in the form of 3.x"
            script.leave(node, message, "read the setting itself, under its new key", "warning")
        return
    new = loaded.migrate(tree).config
    found = [at for at, added in keys.successors(loaded.config, tree, path, loaded.options) if not added]
    if not found:
        if path[0] != "model" or old is not ABSENT:
            script.leave(node, f"`{keys.dotted(path)}` has no key of its own in 3.x", BY_HAND)
        return
    # A dataset's file is also the evaluator's, and the first place is the one that is like the old.
    best = path if path in found else max(found, key=lambda at: ("dataset" in at, "train" in str(at[0])))
    if not isinstance(getattr(node, "ctx", ast.Load()), ast.Load) and len(found) > 1:
        script.leave(node, f"`{keys.dotted(path)}` has several keys in 3.x, and each has to change", BY_HAND)
    if best != path:
        settings.has_new_keys = True
        script.replace(node, spell_path(settings.root, best))
    if not _is_alike(old, value_at(new, best)) and not _is_passed_whole(script, node):
        message = f"`{keys.dotted(path)}` has other keys inside it in 3.x, and this use of it is not followed"
        script.leave(node, message, BY_HAND)


def _is_alike(old: object, new: object) -> bool:
    if isinstance(old, ConfigDict) and isinstance(new, ConfigDict):
        return all(key in new and _is_alike(value, new[key]) for key, value in old.items())
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return all(map(_is_alike, old, new))
    return isinstance(old, Opaque) or same(old, new)


def _call_around(script: Script, node: ast.AST) -> ast.AST:
    parent = script.parents[node]
    return script.parents[parent] if isinstance(parent, ast.keyword) else parent


def _is_passed_whole(script: Script, node: ast.expr) -> bool:
    """Whether it goes where the new form is what is wanted, or to a variable whose uses are followed."""
    user = _call_around(script, node)
    is_printed = (
        isinstance(user, ast.FormattedValue) or getattr(getattr(user, "func", None), "id", "") == "print"
    )
    return is_printed or script.calls(user, ".build_dataset") or node in script.definitions.values()
