"""The hook's options. They come from the config as it is parsed, so they need no runner."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, Mapping

from mmmigrate.findings import BAD_OPTION
from mmmigrate.options import source_release
from mmmigrate.weights.match import KeyRules

SETTING = "mmmigrate_hook"


@dataclass(frozen=True)
class HookOptions:
    strict: bool = False
    rename: KeyRules = ()
    source: str | None = None
    allow_unfit: bool = False


_from_code = HookOptions()
_config: Any = {}


def configure(
    *, strict: bool = False, rename: KeyRules = (), source: str | None = None, allow_unfit: bool = False
) -> None:
    """Set the hook's options for this process. A config's `mmmigrate_hook` overrides them one by one.

    strict: stop unless every tensor of the module is loaded.
    rename: pairs of a regular expression and its replacement, for keys that do not fit as they are.
    source: the release that trained checkpoints which do not show it themselves.
    allow_unfit: go on even when most of a module is not loaded.
    """
    global _from_code
    _from_code = _checked(dict(strict=strict, rename=rename, source=source, allow_unfit=allow_unfit))


def notice_config(config: Any) -> None:
    """Follow the latest config that speaks of the hook. Others are a teacher's, or a checkpoint's."""
    global _config
    if SETTING in config or "mmmigrate.hook" in str(config.get("custom_imports")):
        _config = config


def current() -> HookOptions:
    # Read at each load, because --cfg-options changes a config after it is made.
    given = _config.get(SETTING) or {}
    if not isinstance(given, Mapping):
        raise BAD_OPTION.refusal(f"`{SETTING}` must be a dict", fix=f"write {SETTING} = dict(strict=True)")
    return _checked({**vars(_from_code), **given})


def _checked(given: dict[str, Any]) -> HookOptions:
    names = [field.name for field in fields(HookOptions)]
    for name, value in given.items():
        if name not in names:
            raise BAD_OPTION.refusal(f"the hook has no option `{name}`", fix=f"use {', '.join(names)}")
        if name in ("strict", "allow_unfit") and not isinstance(value, bool):
            raise BAD_OPTION.refusal(f"the hook's `{name}` must be True or False, not {value!r}")
    rules = given["rename"]
    rules = list(rules.items()) if isinstance(rules, Mapping) else rules
    if not isinstance(rules, (list, tuple)) or not all(map(_is_rule, rules)):
        fix = "write rename=[('^old[.]', 'new.')]"
        raise BAD_OPTION.refusal("the hook's `rename` must be a list of pairs of strings", fix=fix)
    source = None if given["source"] is None else str(given["source"])
    source_release(source)
    return HookOptions(**{**given, "rename": rules, "source": source})


def _is_rule(rule: Any) -> bool:
    return isinstance(rule, (list, tuple)) and len(rule) == 2 and all(isinstance(part, str) for part in rule)
