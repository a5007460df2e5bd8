"""Findings on the code of a config that only running it would explain."""

from __future__ import annotations

from typing import Any, Iterator

from mmmigrate.findings import Finding
from mmmigrate.rules.rule import NOT_STATIC, Migration
from mmmigrate.source.read.config import NOT_FOLLOWED, Config, quoted
from mmmigrate.source.read.values import Unfollowed
from mmmigrate.source.tree import opaque_values, place, same


def findings_on_unfollowed_code(config: Config, migration: Migration) -> Iterator[Finding]:
    is_new_major = migration.source.major < migration.target.major
    for effect, names in config.doubted_settings.items():
        have_changed = any(not same(config.tree.get(name), migration.config.get(name)) for name in names)
        # A call within a definition seldom changes its arguments.
        is_likely = not (effect.is_followed and effect.definition)
        yield NOT_FOLLOWED.finding(
            "error" if is_likely and (have_changed or is_new_major) else "warning",
            f"only running this code would tell what it does to {quoted(names)}, so that is not migrated",
            effect.source.place(effect.node),
            "if it changes a setting, write it again for the new settings",
        )
    for key, at in (entry for file in config.chain for entry in file.unmerged):
        message = (
            f"mmcv merges `{key}` with that of the base, and one of them is known only when the config runs"
        )
        yield NOT_FOLLOWED.error(message, at, "write both values out, and migrate again")
    yield from _causes_of_unknown_settings(config, migration)


def _causes_of_unknown_settings(config: Config, migration: Migration) -> Iterator[Finding]:
    """A rule reports the setting that it could not read. The statement to change may be elsewhere."""
    reported = {(one.file, one.line) for one in migration.findings if one.code == NOT_STATIC.name}
    for value in opaque_values(config.tree) if reported else ():
        for variable in _variables_behind(value, set()) if place(value) in reported else ():
            if place(variable) not in reported:
                message = f"only running this code would tell `{variable.name}`, which a setting needs"
                yield NOT_FOLLOWED.warning(message, place(variable))


def _variables_behind(value: Any, seen: set[int]) -> Iterator[Unfollowed]:
    for one in opaque_values(value):
        if isinstance(one, Unfollowed):
            yield one
        elif id(one) not in seen:
            seen.add(id(one))
            yield from _variables_behind(one.inputs, seen)
