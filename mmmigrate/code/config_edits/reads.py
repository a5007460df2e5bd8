"""Expressions that read a config."""

from __future__ import annotations

import ast

from mmmigrate.code.config_edits.settings import BY_HAND, Settings
from mmmigrate.code.config_edits.spelling import spell_path
from mmmigrate.code.config_edits.trace import Part, Step
from mmmigrate.code.script import Script
from mmmigrate.config import keys
from mmmigrate.config.keys import ABSENT, value_at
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
_OF_WHOLE_CONFIG = ("dump", "pretty_text", "text", "filename")
_INSIDE_THE_FILE = "do this in the script itself, or with the keys of 3.x; `mmmigrate rules KEY` gives them"


def rewrite_read(settings: Settings, node: ast.expr, part: Part, step: Step) -> None:
    script, loaded, path = settings.script, settings.loaded, part.path
    call, is_stored = script.call_given(node), not isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
    is_harmless = node in step.followed or script.is_only_looked_at(node)
    if not path:
        is_harmless |= getattr(script.parents[node], "attr", "") in _OF_WHOLE_CONFIG or is_stored
        if not (is_harmless or script.calls(call, "init_detector", "train_detector")):
            script.leave(node, "what happens to the config from here on is not followed", _INSIDE_THE_FILE)
        return
    if is_stored or getattr(script.parents[node], "attr", "") in ("setdefault", "clear", "remove"):
        script.leave(node, "this form of edit is not followed", "write it as a plain assignment of one key")
        return
    is_harmless |= script.calls(call, "build_dataset", "build_detector")
    if path in _MODEL_CFGS and script.calls(call, "build_detector"):
        script.replace(node, "None")  # These are in the model now, and the old names are those of loops.
        return
    if path[0] == "model" and (loaded.is_assumed or (len(path) == 1 and is_harmless)):
        return
    tree = settings.tree(step.blocks)
    old, name = value_at(tree, path), keys.dotted(path)
    if path[0] not in V2_SETTINGS:
        if path[0] == "img_norm_cfg" or any(one.type for one in walk(old)):
            message = f"the migrated config may not have `{path[0]}`, or has it in the form of 3.x"
            script.leave(node, message, "read the setting itself, under its new key")
        return
    new = loaded.migrate(tree).config
    if path[0] in _KEPT and (path[0] not in loaded.tree or path[0] in new):
        return
    found = [at for at, added in keys.successors(loaded.config, tree, path, loaded.options) if not added]
    if not found:
        if path[0] != "model" or old is not ABSENT:
            script.leave(node, f"`{name}` has no key of its own in 3.x", BY_HAND)
        return
    # A dataset's file is also the evaluator's, and the first place is the one that is like the old.
    best = path if path in found else max(found, key=lambda at: ("dataset" in at, "train" in str(at[0])))
    is_in_list = any(isinstance(key, int) for key in best)
    settings.rests_on_guess |= is_in_list and loaded.is_guess(path)
    settings.rests_on_guess |= settings.config.is_guess and not script.calls(call)
    if best != path and path != part.variable:
        if part.root is None:
            script.leave(
                node, f"`{name}` has another key in 3.x, and its config is not at hand here", BY_HAND
            )
            return
        script.replace(node, spell_path(script.current(part.root), best))
    has_keys = bool(walk(old))
    may_be_changed = has_keys and path[0] != "model" and not _is_spread(script, node)
    if not (is_harmless and has_keys) and (may_be_changed or not _is_alike(old, value_at(new, best))):
        script.leave(node, f"`{name}` has another form in 3.x, and this use of it is not followed", BY_HAND)


def _is_spread(script: Script, node: ast.expr) -> bool:
    """Whether only its items are used."""
    user = script.parents[node]
    is_iterated = getattr(user, "iter", None) is node or isinstance(user, (ast.Starred, ast.Compare))
    return is_iterated or (isinstance(user, ast.keyword) and user.arg is None)


def _is_alike(old: object, new: object) -> bool:
    if isinstance(old, ConfigDict) and isinstance(new, ConfigDict):
        return all(key in new and _is_alike(value, new[key]) for key, value in old.items())
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return all(map(_is_alike, old, new))
    return isinstance(old, Opaque) or same(old, new)
