"""`${name}` in a string, which the tools of 2.x filled in from the config."""

from __future__ import annotations

import re
from typing import Any

from mmmigrate.rules.rule import Migration, rule
from mmmigrate.source.tree import ConfigDict, Opaque, clone, place, replacing

_REFERENCE = re.compile(r"\$\{([a-zA-Z\d_.]+)\}")
_ABSENT = object()


@rule("config-variables", since="3.0")
def fill_in_variables(config: ConfigDict, migration: Migration) -> None:
    """The tools of 3.x neither replace `${name}` with that setting, nor `model` with `model_wrapper`."""
    if migration.original.dict_at("model_wrapper") is not None:
        config["model"] = clone(migration.original["model_wrapper"])
    _filled(config, migration)


def _filled(value: Any, migration: Migration) -> Any:
    if isinstance(value, str):
        return _filled_text(value, migration) if "${" in value else value
    if isinstance(value, tuple):
        items = [_filled(item, migration) for item in value]
        return value if all(new is old for new, old in zip(items, value)) else replacing(value, tuple(items))
    if isinstance(value, (dict, list)):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            value[key] = _filled(value[key], migration)
    return value


def _filled_text(text: str, migration: Migration) -> Any:
    values = {name: migration.original.find(name, _ABSENT) for name in _REFERENCE.findall(text)}
    if not values or any(value is _ABSENT for value in values.values()):
        return text  # The tools of 2.x stopped at such a name, so this text is meant for something else.
    if whole := _REFERENCE.fullmatch(text):
        return clone(values[whole[1]])
    unknown = [name for name, value in values.items() if isinstance(value, (Opaque, dict, list, tuple))]
    if unknown:
        migration.report_opaque(f"${{{unknown[0]}}}", place(text))
        return text
    return replacing(text, _REFERENCE.sub(lambda match: str(values[match[1]]), text))
