"""Where a child can refer to a value of its bases, and need not repeat it."""

from __future__ import annotations

from typing import Any

from mmmigrate.source.tree import ConfigDict, Opaque, same


def inherited_path(value: Any, base: ConfigDict) -> str | None:
    """The shortest dotted path to an equal pipeline or unknown value. mmcv's paths cannot enter lists."""
    is_pipeline = isinstance(value, list) and len(value) > 1 and all(isinstance(one, dict) for one in value)
    pending = [("", base)] if is_pipeline or isinstance(value, Opaque) else []
    for prefix, cfg in pending:
        for key, item in cfg.items():
            if isinstance(key, str) and key.isidentifier() and not hasattr(dict, key):
                if isinstance(item, ConfigDict):
                    pending.append((f"{prefix}{key}.", item))
                elif same(item, value) and not getattr(item, "may_be_unset", False):
                    return prefix + key
    return None
