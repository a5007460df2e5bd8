"""Runs the rules between two releases on a resolved config."""

from __future__ import annotations

import difflib
from typing import TYPE_CHECKING, Collection, Iterable

from mmmigrate.findings import BAD_OPTION, MigrateError
from mmmigrate.inspect.checkpoints import CheckpointReader
from mmmigrate.inspect.class_counts import assumption
from mmmigrate.inspect.exact import needs_mmmigrate
from mmmigrate.inspect.versions import infer
from mmmigrate.knowledge.releases import V2, Release, Target
from mmmigrate.knowledge.settings import SETTINGS, V2_SETTINGS
from mmmigrate.rules import checkpoints, geometry, swin, v1_to_v2, v2_to_v3, v3_to_fork, within_v2
from mmmigrate.rules.audit import audit
from mmmigrate.rules.rule import Geometry, Migration, Rule
from mmmigrate.rules.unknown_values import apply_without_guessing
from mmmigrate.source.merge import DELETE
from mmmigrate.source.tree import ConfigDict, clone, walk

if TYPE_CHECKING:
    from mmmigrate.source.read.config import Config

RULES: list[Rule] = [
    *v2_to_v3.FIRST,
    *geometry.FIRST,
    *v1_to_v2.RULES,
    *swin.RULES,
    *within_v2.RULES,
    *geometry.ON_V2,
    *checkpoints.RULES,
    *v2_to_v3.RULES,
    *v3_to_fork.RULES,
    *geometry.RULES,
    *v2_to_v3.LAST,
]


def require_rules(names: Iterable[str]) -> None:
    ids = [rule.id for rule in RULES]
    for name in names:
        if name not in ids:
            near = difflib.get_close_matches(name, ids, 1)
            fix = f"did you mean {near[0]}?" if near else "`mmmigrate rules` lists them"
            raise BAD_OPTION.refusal(f"there is no rule {name!r}", fix=fix)


def settings_of(tree: ConfigDict, names: Collection[str] = SETTINGS) -> ConfigDict:
    """The part of a tree that mmdet reads. It shares its containers with `tree`."""
    settings = ConfigDict({name: value for name, value in tree.items() if name in names})
    settings.origins.update({name: tree.origins[name] for name in settings if name in tree.origins})
    return settings


def migrate_tree(
    config: Config,
    target: Target = V2,
    source: Release | None = None,
    geometry: Geometry | None = None,
    skip: Collection[str] = (),
    read_checkpoint: CheckpointReader | None = None,
    stock: bool = False,
) -> Migration:
    versions = infer(config, source)
    if versions.ambiguous:
        raise MigrateError(versions.ambiguous)
    is_v3 = versions.source.has_mmengine
    tree = clone(settings_of(config.tree, SETTINGS if is_v3 else V2_SETTINGS))
    migration = Migration(tree, config.tree, versions.source, target, geometry, versions.model_is_v1)
    migration.inherits = {file.path: file.files for file in config.chain}
    migration.read_checkpoint = read_checkpoint
    migration.stock, migration.is_source_named = stock, source is not None
    if is_v3:
        v3_to_fork.migrate_from_v3(migration, skip, config.is_lazy)
        _report_our_modules(migration)
        return migration
    # 1.x had no `_base_`, so a model of 2.x that has one was not made from a model of 1.x by hand.
    is_settled = source or config.marked or (config.bases and not versions.model_is_v1)
    if not is_settled and (doubt := assumption(config.tree, versions.model_is_v1)):
        migration.report(doubt)
    for cfg in walk(tree):
        cfg.discard(DELETE)  # mmcv leaves it where there was nothing to delete, and constructors refuse it.
    apply_without_guessing([rule for rule in RULES if rule.is_for(target) and rule.id not in skip], migration)
    audit(migration)
    _report_our_modules(migration)
    migration.findings[:] = dict.fromkeys(migration.findings)
    return migration


def _report_our_modules(migration: Migration) -> None:
    """With `--stock`, for a config that an earlier run or its author gave a part of ours."""
    if migration.stock and needs_mmmigrate(migration.config):
        at = migration.config.place("custom_imports")
        migration.may_use_ours("this config imports a module of mmmigrate, so it is not pure stock", at)
