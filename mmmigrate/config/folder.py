"""Files and folders of configs, migrated with their `_base_` structure kept."""

from __future__ import annotations

import os
from typing import Mapping

from mmmigrate.config.family import Family
from mmmigrate.config.gather import is_within
from mmmigrate.config.options import Options, is_unchanged
from mmmigrate.config.single import MigratedConfig
from mmmigrate.files import finish_writing
from mmmigrate.findings import Code, Finding, Progress
from mmmigrate.parallel import on_all_cores
from mmmigrate.source.read.config import Config

BASE_NOT_NAMED = Code("base-not-named", "`--in-place` would have to change a base outside the paths named.")
UNFINISHED = Code("unfinished", "An earlier `--in-place` was stopped while it replaced the files.")

JOURNAL = ".mmmigrate-journal"
_CHUNK = 12


def migrate_family(
    places: Mapping[Config, str], options: Options, check: bool = False, progress: Progress | None = None
) -> list[MigratedConfig]:
    """The text of each config at its new place. With `check`, only whether it would change."""
    configs = list(places)
    family = Family(places, options)

    def migrate(config: Config) -> MigratedConfig:
        old = config.source
        if check:
            migration = family.migration(config)
            text, findings = old.text, family.findings(config, migration)
            changed = not is_unchanged(migration)
        else:
            _, text, findings = family.member(config)
            changed = text != old.text
        return MigratedConfig(
            config.path, old.with_line_ends(text), changed or old.is_tidied, tuple(findings)
        )

    results = []
    for result in on_all_cores(migrate, configs, _CHUNK):
        results.append(result)
        if progress and len(configs) > 2 * _CHUNK:
            progress("Migrating", len(results), len(configs))
    return results


def finish_earlier_run(journal: str, in_place: bool) -> list[Finding]:
    """Old children on new bases would be misread, so the files of the stopped run go in first."""
    if not os.path.exists(journal):
        return []
    message = "an earlier --in-place was stopped while it replaced the files"
    if not in_place:
        raise UNFINISHED.refusal(message, journal, "run that command again to finish it")
    finish_writing(journal)
    return [UNFINISHED.note(f"{message}; the rest are now replaced", journal)]


def refuse_other_bases(results: list[MigratedConfig], named: list[str]) -> None:
    others = [r.path for r in results if r.changed and not any(is_within(r.path, path) for path in named)]
    if others:
        more = f", like {len(others) - 1} more," if len(others) > 1 else ""
        raise BASE_NOT_NAMED.refusal(
            f"this base{more} has to change too, and other configs may inherit from it",
            others[0],
            "name the folder that holds the bases and all their children, or write a copy with -o",
        )
