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


def read_anew(settings: Settings, node: ast.expr, part: Part, step: Step) -> str | None:
    """The new text for an expression, if it needs one. What cannot be rewritten is reported."""
    script, path = settings.script, part.path
    call, attribute = script.call_given(node), getattr(script.parents[node], "attr", "")
    is_stored = not isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
    takers = ("build_dataset", "build_detector") if path else ("init_detector", "train_detector")
    is_followed = node in step.followed or script.is_only_looked_at(node) or script.calls(call, *takers)
    if not path:
        if not (is_followed or is_stored or attribute in _OF_WHOLE_CONFIG):
            script.leave(node, "what happens to the config from here on is not followed", _INSIDE_THE_FILE)
    elif is_stored or attribute in ("setdefault", "clear", "remove"):
        script.leave(node, "this form of edit is not followed", "write it as a plain assignment of one key")
    elif path in _MODEL_CFGS and script.calls(call, "build_detector"):
        return "None"  # These are in the model now, and the old names are those of loops.
    elif path[0] not in V2_SETTINGS:
        if path[0] == "img_norm_cfg" or any(
            one.type for one in walk(value_at(settings.tree(step.blocks), path))
        ):
            message = f"the migrated config may not have `{path[0]}`, or has it in the form of 3.x"
            script.leave(node, message, "read the setting itself, under its new key")
    elif path[0] != "model" or not (settings.loaded.is_assumed or (len(path) == 1 and is_followed)):
        return _setting(settings, node, part, settings.tree(step.blocks), is_followed)
    return None


def _setting(
    settings: Settings, node: ast.expr, part: Part, tree: ConfigDict, is_followed: bool
) -> str | None:
    script, loaded, path = settings.script, settings.loaded, part.path
    old, new, name = value_at(tree, path), loaded.migrate(tree).config, keys.dotted(path)
    if path[0] in _KEPT and (path[0] not in loaded.tree or path[0] in new):
        return None
    found = [at for at, added in keys.successors(loaded.config, tree, path, loaded.options) if not added]
    if not found:
        if path[0] != "model" or old is not ABSENT:
            script.leave(node, f"`{name}` has no key of its own in 3.x", BY_HAND)
        return None
    # A dataset's file is also the evaluator's, and the first place is the one that is like the old.
    best = path if path in found else max(found, key=lambda at: ("dataset" in at, "train" in str(at[0])))
    call, has_keys = script.call_given(node), bool(walk(old))
    settings.rests_on_guess |= any(isinstance(key, int) for key in best) and loaded.is_guess(path)
    settings.rests_on_guess |= settings.config.is_guess and not script.calls(call)
    may_be_changed = has_keys and path[0] != "model" and not _is_spread(script, node)
    if not (is_followed and has_keys) and (may_be_changed or not _is_alike(old, value_at(new, best))):
        script.leave(node, f"`{name}` has another form in 3.x, and this use of it is not followed", BY_HAND)
    text = None
    if best != path and path != part.variable:
        if part.root is None:
            script.leave(node, f"`{name}` has another key in 3.x, and its config is out of reach", BY_HAND)
            return None
        text = spell_path(script.text_of(part.root), best)
    if call and call.args == [node] and not call.keywords and script.calls(call, "build_dataset"):
        is_whole = any(one.get("test_mode") or not one.get("filter_empty_gt", True) for one in walk(old))
        if path[1:2] != ("train",) and not (is_whole or loaded.is_assumed):
            return f"{text or script.text_of(node)}, filtered=True"
    return text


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
