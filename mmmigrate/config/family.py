"""Configs that inherit from each other, migrated so that they still do.

`migrate(resolve(child))` is the truth. Each base is migrated on its own, and a child is given whatever
makes its merge with the new bases equal that truth.
"""

from __future__ import annotations

import os
from typing import Mapping, NamedTuple, Sequence

from mmmigrate.config.faults import findings_of
from mmmigrate.config.late_children import left_behind
from mmmigrate.config.options import Options, is_unchanged, names_to_rewrite
from mmmigrate.findings import Finding
from mmmigrate.knowledge.settings import SETTINGS
from mmmigrate.rules.rule import Migration
from mmmigrate.rules.run import settings_of
from mmmigrate.rules.v2_to_v3.reports import PARTIAL_CONFIG
from mmmigrate.source.marker import marked_release, with_marker
from mmmigrate.source.read.config import Config, ConfigReader
from mmmigrate.source.text import names_read
from mmmigrate.source.tree import ConfigDict
from mmmigrate.source.write.rewrite import Rewrite, rewrite

# A child cannot delete a top-level key. None does the same, except for these, which mmengine unpacks.
_AS_IF_ABSENT = {"randomness": dict(seed=None), "env_cfg": dict(dist_cfg=dict(backend="nccl"))}
_READ_ON_REQUEST = ("tta_model", "tta_pipeline")


class Member(NamedTuple):
    config: Config
    """The new config, as read back."""
    text: str
    findings: list[Finding]


class Family:
    def __init__(self, places: Mapping[Config, str], options: Options) -> None:
        """`places` has each config, and each of their bases, with the path of its new version."""
        self._places, self._options = places, options
        self._inherited = {base for config in places for base in config.bases}
        self._migrations: dict[Config, Migration] = {}
        self._members: dict[Config, Member] = {}
        self._withheld: dict[Config, set[str]] = {config: set() for config in places}
        for bases in dict.fromkeys(tuple(config.bases) for config in places if len(config.bases) > 1):
            self._share_out(bases)

    def migration(self, config: Config) -> Migration:
        if config in self._migrations:
            return self._migrations[config]
        migration = self._options.migrate(config)
        if config in self._inherited:
            self._migrations[config] = migration
        return migration

    def _stands_alone(self, config: Config) -> bool:
        return config not in self._inherited or {"model", "data"} <= config.tree.keys()

    def _names(self, config: Config, migration: Migration) -> set[str]:
        """The top-level settings that the new version has. A fragment leaves others' to its children."""
        names, owners = migration.config.keys() - self._withheld[config], self._options.owners
        if self._stands_alone(config) or migration.source.has_mmengine:
            return names
        return {
            name for name in names if name not in owners or not config.tree.keys().isdisjoint(owners[name])
        }

    def _share_out(self, bases: Sequence[Config]) -> None:
        """mmcv and mmengine refuse a key that two bases define, so all but one leave it to the child."""
        names = {base: self._names(base, self.migration(base)) for base in bases}
        for name in set().union(*names.values()):
            holders = [base for base in bases if name in names[base]]
            keeper = max(holders, key=lambda base: (self._stands_alone(base), name in base.tree))
            for config in (config for base in holders if base is not keeper for config in base.chain):
                self._withheld[config].add(name)

    def findings(self, config: Config, migration: Migration) -> list[Finding]:
        """A fragment's faults show in the configs that inherit it, where its gaps are filled."""
        if not self._stands_alone(config):
            return []
        is_base = config in self._inherited or "_base_" in os.path.dirname(config.path).split(os.sep)
        return [
            one for one in findings_of(config, migration) if not (is_base and one.code == PARTIAL_CONFIG.name)
        ]

    def member(self, config: Config) -> Member:
        if config in self._members:
            return self._members[config]
        member = self._migrate(config)
        if config in self._inherited:
            self._members[config] = member
        return member

    def _migrate(self, config: Config) -> Member:
        if finding := left_behind(config, self._options.source):
            return Member(config, config.source.text, [finding])
        migration, text = self.migration(config), config.source.text
        findings = self.findings(config, migration)
        bases = [self.member(base).config for base in config.bases]
        base_names = self._base_names(config)
        if bases != config.bases and base_names is None and marked_release(text) == self._options.target:
            # Its old bases were put back. It was written for the new ones, which it now gets again.
            config = ConfigReader().resolve(config.source, bases)
            return Member(config, text, [])
        means_the_same = is_unchanged(migration)
        stays = means_the_same and bases == config.bases and not self._withheld[config]
        if config.is_lazy or (stays and base_names is None and "{{" not in text):
            return Member(config, text, findings)
        names = names_to_rewrite(config, migration)
        wanted: ConfigDict = settings_of(migration.config, self._names(config, migration))
        for base in bases:
            for name in base.tree:
                is_new = name in SETTINGS and name not in config.tree and name not in _READ_ON_REQUEST
                if name in names or is_new:
                    wanted.setdefault(name, _AS_IF_ABSENT.get(name))
        options = self._options
        job = Rewrite(
            config,
            wanted,
            names,
            self._places[config],
            bases,
            base_names,
            options.owners,
            options.target.has_mmengine,
            options.target.has_base_references,
        )
        result, more = rewrite(job)
        if stays and result.source.text == text:
            return Member(config, text, findings)
        text = result.source.text
        # On a marked base, a config with no marker would be taken for one that was left behind.
        is_on_new_base = bases != config.bases and any(
            marked_release(self.member(b).text) for b in config.bases
        )
        if not means_the_same or is_on_new_base:
            text = with_marker(text, options.reached(config, migration))
        return Member(result, text, findings + more)

    def _base_names(self, config: Config) -> list[str] | None:
        """New names for `_base_`, if the old ones would not lead to the new bases."""
        statement = config.source.base_statement
        # mmengine evaluates that statement alone, so it may not read a variable.
        is_computed = self._options.target.has_mmengine and statement and names_read(statement)
        folder = os.path.dirname(self._places[config])
        names = [
            os.path.relpath(self._places[base], folder or ".").replace(os.sep, "/") for base in config.bases
        ]
        places = [os.path.abspath(os.path.join(folder, name)) for name in (*config.base_names, *names)]
        is_in_package = any("::" in name for name in config.base_names)
        lead_there = places[: len(names)] == places[len(names) :] and not is_computed
        return None if is_in_package or lead_there else names
