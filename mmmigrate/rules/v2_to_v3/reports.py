"""How the rules for 3.x say that a setting is gone."""

from __future__ import annotations

from typing import Any

from mmmigrate.findings import Code, Severity
from mmmigrate.rules.rule import NO_EQUIVALENT, Migration
from mmmigrate.source.tree import ConfigDict, plain

HAD_NO_EFFECT = Code("had-no-effect", "A setting that 2.x ignored is removed, since 3.x would not ignore it.")
PARTIAL_CONFIG = Code("partial-config", "In 3.x a setting needs a part of the config that is not there.")


def quote(cfg: ConfigDict, key: str) -> str:
    return f"`{key}={plain(cfg.get(key))!r}`"


def drop_setting(
    migration: Migration,
    cfg: ConfigDict,
    key: str,
    consequence: str,
    *,
    harmless: tuple[Any, ...] = (None,),
    severity: Severity = "error",
    fix: str | None = None,
) -> None:
    """Remove a setting that 3.x lacks, and say so unless its value asked for what 3.x does anyway."""
    if key in cfg and cfg[key] not in harmless:
        message = f"{quote(cfg, key)} is dropped: {consequence}"
        migration.report(NO_EQUIVALENT.finding(severity, message, cfg.place(key), fix))
    cfg.discard(key)
