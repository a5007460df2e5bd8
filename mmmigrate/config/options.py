"""What the user asks of a migration, and the stages that every output form shares."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Collection, Iterable, Mapping, Sequence, cast, get_args

from mmmigrate.config.own_code import migrate_beside_own_code
from mmmigrate.findings import BAD_OPTION, Finding, Place
from mmmigrate.inspect.datasets import datasets
from mmmigrate.knowledge.releases import V0, V3, Release, Target, target_for
from mmmigrate.knowledge.settings import SETTINGS, V2_SETTINGS
from mmmigrate.options import source_release, target_release
from mmmigrate.rules.rule import BEHAVIOUR_DIFFERS, NEEDS_MMMIGRATE, Geometry, Migration
from mmmigrate.rules.run import migrate_tree, require_rules, settings_of
from mmmigrate.rules.v2_to_v3.owners import OWNERS
from mmmigrate.source.read.config import Config
from mmmigrate.source.text import NOT_A_CONFIG
from mmmigrate.source.tree import same, walk
from mmmigrate.weights.facts import checkpoint_facts

# mmdet's own configs define these as helpers, so people expect a new value to take effect.
PIPELINE_NAMES = ("train_pipeline", "test_pipeline", "val_pipeline")
_ONCE_IN_A_FILE = (BEHAVIOUR_DIFFERS.name, NEEDS_MMMIGRATE.name)


@dataclass(frozen=True)
class Options:
    target: Target
    source: Release | None = None
    geometry: Geometry | None = None
    """None asks for the results of the old release, which for 0.6 and 1.x takes exact geometry."""
    skip: Collection[str] = ()
    stock: bool = False
    """The result names no part of mmmigrate. Where it would need one, there is an error."""

    @classmethod
    def of(
        cls,
        to: str,
        source: str | None,
        geometry: str | None = None,
        skip: Iterable[str] = (),
        stock: bool = False,
    ) -> Options:
        target = target_release(to)
        if target != target_for(target):
            raise BAD_OPTION.refusal(f"cannot migrate to {to}: the targets are 2.0 to 2.28, 3.3 and 3.5")
        named = source_release(source)
        if named and named > target:
            raise BAD_OPTION.refusal(f"cannot migrate from {source} back to {to}")
        if geometry not in (None, *get_args(Geometry)):
            raise BAD_OPTION.refusal(f"the geometry is exact, legacy or modern, not {geometry!r}")
        if stock and geometry == "exact":
            raise BAD_OPTION.refusal(
                "stock mmdet has no exact geometry", fix="leave out one of the two options"
            )
        skip = [skip] if isinstance(skip, str) else list(skip)
        require_rules(skip)
        return cls(target, named, cast("Geometry | None", geometry), frozenset(skip), stock)

    @property
    def owners(self) -> Mapping[str, Sequence[str]]:
        """For a top-level key, those that a `_base_` fragment must have had to keep it."""
        if self.target.has_mmengine:
            return OWNERS
        return {"train_cfg": ("model",), "test_cfg": ("model",)} if self.target.has_cfgs_in_model else {}

    def reached(self, config: Config, migration: Migration) -> Release:
        """The release that the result is written for. Nothing is migrated backwards."""
        return max(self.target, V3 if migration.source.has_mmengine else self.target, config.marked or V0)

    def migrate(self, config: Config) -> Migration:
        return migrate_beside_own_code(config, self.apply_rules)

    def apply_rules(self, config: Config) -> Migration:
        return migrate_tree(
            config, self.target, self.source, self.geometry, self.skip, checkpoint_facts, self.stock
        )


def require_config(config: Config) -> None:
    if SETTINGS.isdisjoint(config.tree):
        message = "this is not an MMDetection config: it sets none of model, data, optimizer and their kin"
        raise NOT_A_CONFIG.refusal(message, Place(config.path, 1))


def setting_names(migration: Migration) -> frozenset[str]:
    """The names that the migration answers for. A 2.x config may use those of 3.x for its own ends."""
    return SETTINGS if migration.source.has_mmengine else V2_SETTINGS | migration.config.keys()


def spare_pipelines(config: Config) -> set[str]:
    """The helpers that only repeat a dataset's pipeline, as they do in a config that mmcv has dumped."""
    used = [dataset.get("pipeline") for dataset in datasets(config.tree)]
    names = config.unused.intersection(PIPELINE_NAMES) if not config.bases else ()
    return {name for name in names if any(same(config.tree[name], pipeline) for pipeline in used)}


def names_to_rewrite(config: Config, migration: Migration) -> frozenset[str]:
    """Afterwards these exist only if they are settings. A spare pipeline would stay in its old form."""
    now = [part.get("pipeline") for part in walk(migration.config)] if spare_pipelines(config) else []
    outdated = {
        name for name in spare_pipelines(config) if not any(same(config.tree[name], one) for one in now)
    }
    return setting_names(migration) | outdated


def is_unchanged(migration: Migration) -> bool:
    return same(migration.config, settings_of(migration.original, setting_names(migration)))


def in_reading_order(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """A difference in behaviour stands once for a file, though it may come up for each split."""
    kept: dict[Finding, Finding] = {}
    for one in sorted(findings, key=lambda one: (one.file is None, one.file or "", one.line or 0)):
        kept.setdefault(replace(one, line=None) if one.code in _ONCE_IN_A_FILE else one, one)
    return tuple(kept.values())
