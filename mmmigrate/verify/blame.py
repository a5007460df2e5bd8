"""Finds the line of a config that an exception inside mmdet goes back to."""

from __future__ import annotations

import re
import traceback
from types import FrameType
from typing import Any, Mapping

from mmmigrate.findings import Code, Finding, Place
from mmmigrate.inspect.exact import EXACT_TYPE
from mmmigrate.source.tree import ConfigDict, plain, type_of, walk

FAILS_IN_MMDET = Code("fails-in-mmdet", "The installed mmdet raises an error with this config.")
NOT_VERIFIED = Code("not-verified", "`verify` had to leave out a part of a config.")

_FIXES = (
    (
        r"is not in the .* registry",
        "check the name, or list the module that registers it in `custom_imports`",
    ),
    (r"unexpected keyword argument", "remove the argument, or run `mmmigrate config` on this file"),
    (
        r"for device cpu not found|CPU inference with|not compiled with|no NVIDIA driver",
        "run this where mmcv has a GPU",
    ),
    (r"Failed to import|No module named", "install that module, or run from the folder that holds it"),
)


def failure(
    doing: str, error: BaseException, tree: ConfigDict, key: str, path: str, model: Any = None
) -> Finding:
    """`key` is the dotted path of the setting in use, or empty for any. `path` is the config's file."""
    chain = _chain(error)
    frames = [frame for one in chain for frame, _ in traceback.walk_tb(one.__traceback__)]
    cause, text = _root_cause(chain)
    settings = [setting for holder in (tree.dicts_at(key) if key else [tree]) for setting in walk(holder)]
    guesses = (_culprit(frame, settings, tree, model) for frame in reversed(frames))
    setting = next((guess for guess in guesses if guess is not None), None)
    if "'ConfigDict' object has no attribute" in text and key == "model":
        setting = _settings_in_use(frames, tree) or setting
    at = _line(setting, text) if setting is not None else _line_of(tree, key)
    fix = next((fix for pattern, fix in _FIXES if re.search(pattern, text)), None)
    name = setting.get("of" if setting.type == EXACT_TYPE else "type") if setting is not None else None
    message = f"cannot {doing}" + (f": {name} fails" if isinstance(name, str) else "")
    return FAILS_IN_MMDET.error(f"{message}\n{type(cause).__name__}: {text}", at or path, fix)


def _root_cause(chain: list[BaseException]) -> tuple[BaseException, str]:
    cause = chain[-1] if str(chain[-1]) or not str(chain[0]) else chain[0]
    text = str(cause.args[0] if isinstance(cause, KeyError) and cause.args else cause).strip()
    if not text:  # A bare assert says nothing, but its source does.
        text = traceback.extract_tb(chain[-1].__traceback__)[-1].line or ""
    return cause, " ".join(text.split()).split(". Please check whether")[0][:500]


def _chain(error: BaseException) -> list[BaseException]:
    """The error and those that led to it. mmcv raises anew at each level of a config."""
    chain = [error]
    while (earlier := chain[-1].__cause__ or chain[-1].__context__) and earlier not in chain:
        if isinstance(chain[-1], AttributeError) and isinstance(earlier, KeyError):
            break  # A config's missing key: the first error names only the key.
        chain.append(earlier)
    return chain


def _culprit(frame: FrameType, settings: list[ConfigDict], tree: ConfigDict, model: Any) -> ConfigDict | None:
    """The dict that this frame was building or running."""
    cfg, part = frame.f_locals.get("cfg"), frame.f_locals.get("self")
    if frame.f_code.co_name.startswith("build_") and isinstance(cfg, Mapping) and "type" in cfg:
        alike = [setting for setting in settings if setting.get("type") == cfg["type"]]
        return max(alike, key=lambda setting: _likeness(setting, cfg), default=None)
    if part is None or frame.f_code.co_name == "__init__":
        return None
    name = next((name for name, one in model.named_modules() if one is part), None) if model else None
    if name is not None:
        return _setting_of_module(tree, name)
    kind = type(part).__name__
    return next((setting for setting in settings if kind in (type_of(setting), setting.get("of"))), None)


def _likeness(setting: ConfigDict, cfg: Mapping[str, Any]) -> int:
    return sum(1 if key in cfg and cfg[key] == plain(value) else -1 for key, value in setting.items())


def _setting_of_module(tree: ConfigDict, name: str) -> ConfigDict | None:
    """A module's attributes mostly have the names of its arguments."""
    value = setting = tree.dict_at("model")
    for step in name.split("."):
        inner: Any = value
        if isinstance(inner, list) and step.isdigit() and int(step) < len(inner):
            value = inner[int(step)]
        elif isinstance(inner, ConfigDict) and step in inner:
            value = inner[step]
        else:
            break
        setting = value if isinstance(value, ConfigDict) else setting
    return setting


def _settings_in_use(frames: list[FrameType], tree: ConfigDict) -> ConfigDict | None:
    """The part of `train_cfg` or `test_cfg` in which mmdet missed a key."""
    asked = next((frame.f_locals["self"] for frame in frames if frame.f_code.co_name == "__getattr__"), None)
    holders = [tree.find(f"{prefix}{name}_cfg") for prefix in ("model.", "") for name in ("test", "train")]
    keys = set(asked) if isinstance(asked, Mapping) else None
    return next((setting for setting in walk(holders) if set(setting) == keys), None)


def _line(setting: ConfigDict, text: str) -> Place | None:
    """Of the argument that the message names, else of the type."""
    for word in re.findall(r"\w+", text):
        if word in setting and word not in ("type", "of"):
            return setting.place(word)
    for key, value in setting.items():
        if isinstance(value, str) and len(value) > 2 and key != "type" and value in text:
            return setting.place(key)
    return setting.place("type")


def _line_of(tree: ConfigDict, key: str) -> Place | None:
    holder, _, last = key.rpartition(".")
    setting = tree.dict_at(holder) if holder else tree
    return setting.place(last) if setting is not None and last in setting else None
