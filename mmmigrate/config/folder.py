"""Files and folders of configs, migrated with their `_base_` structure kept."""

from __future__ import annotations

import os
from typing import Mapping, Sequence

from mmmigrate.config.family import Family
from mmmigrate.config.gather import is_within
from mmmigrate.config.late_children import left_behind
from mmmigrate.config.options import Options, is_unchanged
from mmmigrate.config.single import MigratedConfig
from mmmigrate.config.toolboxes import foreign_configs, left_alone
from mmmigrate.data.checks.old_settings import MIXED_RELEASES
from mmmigrate.findings import Code, MigrateError, Progress
from mmmigrate.parallel import on_all_cores
from mmmigrate.source.read.config import Config

BASE_NOT_NAMED = Code("base-not-named", "`--in-place` would have to change a base outside the paths named.")

_CHUNK = 12


def migrate_family(
    places: Mapping[Config, str], options: Options, check: bool = False, progress: Progress | None = None
) -> list[MigratedConfig]:
    """The text of each config at its new place. With `check`, only whether it would change."""
    foreign = foreign_configs(places)
    configs = [config for config in places if config not in foreign]
    family = Family({config: places[config] for config in configs}, options)

    def migrate(config: Config) -> MigratedConfig:
        old = config.source
        if check and (finding := left_behind(config, options.source)):
            text, findings, changed = old.text, [finding], True
        elif check:
            migration = family.migration(config)
            text, findings = old.text, family.findings(config, migration)
            changed = not is_unchanged(migration)
        else:
            _, text, findings = family.member(config)
            changed = text != old.text
        return MigratedConfig(
            config.path, old.with_line_ends(text), changed or old.is_tidied, tuple(findings)
        )

    results: dict[Config, MigratedConfig] = {}
    for index, result in enumerate(on_all_cores(migrate, configs, _CHUNK)):
        results[configs[index]] = result
        if progress and len(configs) > 2 * _CHUNK:
            progress("Migrating", len(results), len(configs))
    for config in foreign:
        changed_base = next(
            (base for base in config.chain if base in results and results[base].changed), None
        )
        text = config.source.with_line_ends(config.source.text)
        results[config] = MigratedConfig(config.path, text, False, (left_alone(config, changed_base),))
    return [results[config] for config in places]


def refuse_unsafe_changes(results: Mapping[Config, MigratedConfig], named: Sequence[str]) -> None:
    """What `--in-place` must not do."""
    _refuse_half_families(results)
    bases = {base for config in results for base in config.bases}
    real = [os.path.realpath(path) for path in named]

    def is_named(config: Config) -> bool:
        if config in bases:  # A link may lead to a checkout whose other configs inherit it too.
            return any(is_within(os.path.realpath(config.path), path) for path in real)
        return any(is_within(config.path, path) for path in named)

    if others := [
        config.path for config, result in results.items() if result.changed and not is_named(config)
    ]:
        more = f", like {len(others) - 1} more," if len(others) > 1 else ""
        raise BASE_NOT_NAMED.refusal(
            f"this base{more} has to change too, and other configs may inherit from it",
            others[0],
            "name the folder that holds the bases and all their children, or write a copy with -o",
        )
    texts: dict[str, MigratedConfig] = {}
    for result in results.values():
        if (twin := texts.setdefault(os.path.realpath(result.path), result)).text != result.text:
            message = f"this is the same file as {twin.path}, and its children there need it otherwise"
            raise BASE_NOT_NAMED.refusal(message, result.path, "write a copy with -o")


def _refuse_half_families(results: Mapping[Config, MigratedConfig]) -> None:
    """A config that cannot be migrated keeps its old bases."""
    for config, result in results.items():
        if not (result.changed or config.marked) and any(results[base].changed for base in config.chain):
            for finding in result.findings:
                if finding.code == MIXED_RELEASES.name:
                    raise MigrateError(finding)
