"""Faults that a config had all along, and that a migration would otherwise pass over in silence."""

from __future__ import annotations

import ast
from dataclasses import replace
from typing import Iterator

from mmmigrate.config.options import PIPELINE_NAMES, spare_pipelines
from mmmigrate.config.training_faults import training_faults
from mmmigrate.config.unfollowed import findings_on_unfollowed_code
from mmmigrate.config.unimported import with_its_file
from mmmigrate.data.checks.config_only import check_config
from mmmigrate.data.checks.old_settings import MIXED_RELEASES, ignored_settings
from mmmigrate.findings import Code, Finding
from mmmigrate.inspect.versions import has_loop
from mmmigrate.knowledge.releases import V1
from mmmigrate.knowledge.settings import SETTINGS, V3_ONLY_SETTINGS
from mmmigrate.rules.audit_types import REMOVED_TYPE, UNKNOWN_ARGUMENT, audit_types
from mmmigrate.rules.rule import NOT_STATIC, Migration
from mmmigrate.source.read.config import Config
from mmmigrate.source.tree import ConfigDict, same

NEWER_THAN_TARGET = Code("newer-than-target", "The config is written for a later release than the target.")
NO_SCOPE = Code("no-default-scope", "A 3.x config does not tell the runner to look for types in mmdet.")
STRAY_COMMA = Code("stray-comma", "A comma after a top-level setting makes a tuple of it.")
UNUSED_VARIABLE = Code("unused-variable", "A variable looks like a setting, but nothing reads it.")

_WITHOUT_SETTINGS = ("math", "os", "os.path", "copy", "glob", "numpy")
_TAKE_TUPLES = (
    "workflow",
    "custom_hooks",
    "gpu_ids",
    "device_ids",
    "param_scheduler",
    "val_evaluator",
    "test_evaluator",
)


def findings_of(config: Config, migration: Migration) -> list[Finding]:
    """What the rules found, and these faults."""
    if migration.source.has_mmengine and migration.source > migration.target:
        written_for = migration.source if migration.source.is_fork else "3.x"
        message = f"this config is written for MMDetection {written_for}, and is left as it is"
        return [NEWER_THAN_TARGET.note(message, config.path)]
    return [
        *(with_its_file(finding, config.path, migration) for finding in migration.findings),
        *training_faults(config.tree, migration.source, migration.target),
        *check_config(config, V1 if migration.model_is_v1 else migration.source),
        *_stray_commas(config),
        *_unused_pipelines(config),
        *(_left_by_hand if migration.source.has_mmengine else _hidden_from_rules)(config, migration),
    ]


def _left_by_hand(config: Config, migration: Migration) -> Iterator[Finding]:
    """What is left of 2.x in a config that someone moved to 3.x. Only the fork's rules run on it."""
    yield from ignored_settings(config)
    yield from missing_scope(config)
    if config.tree.get("default_scope", "mmdet") != "mmdet":
        return  # mmyolo and its kin have other classes of the same names.
    for finding in audit_types(migration.config, migration):
        if finding.code in (REMOVED_TYPE.name, UNKNOWN_ARGUMENT.name) and finding.severity == "error":
            is_open = finding.fix is None or not finding.fix.startswith(("add _delete_", "move it"))
            other = "; if it is left from 2.x, migrate the 2.x config instead" if is_open else ""
            yield replace(finding, fix=f"{finding.fix}{other}")


def missing_scope(config: Config) -> Iterator[Finding]:
    """For a 3.x config."""
    tree, model = config.tree, config.tree.dict_at("model") or ConfigDict()
    is_whole = not {"train_dataloader", "test_dataloader"}.isdisjoint(tree)
    if (
        is_whole
        and model.type
        and "." not in model.type
        and "_scope_" not in model
        and "default_scope" not in tree
    ):
        message = (
            "there is no `default_scope`, so tools/train.py and tools/test.py find none of mmdet's types\n"
            f"KeyError: '{model.type} is not in the mmengine::model registry'"
        )
        yield NO_SCOPE.warning(message, model.place("type"), "add default_scope = 'mmdet'")


def _stray_commas(config: Config) -> Iterator[Finding]:
    for name, value in config.tree.items():
        if name in SETTINGS and name not in _TAKE_TUPLES and isinstance(value, tuple) and len(value) == 1:
            message = f"a comma makes `{name}` a tuple, which mmdet cannot use and which is not migrated"
            yield STRAY_COMMA.error(
                message, config.tree.place(name), "remove the comma after it, and migrate again"
            )


def _unused_pipelines(config: Config) -> Iterator[Finding]:
    for name in PIPELINE_NAMES if {"model", "data"} <= config.tree.keys() else ():
        if name in config.unused and name not in spare_pipelines(config):
            message = f"`{name}` is passed to no dataset, so it has no effect and is not migrated"
            fix = f"if it is meant to be used, add pipeline={name} to the dataset and migrate again"
            yield UNUSED_VARIABLE.note(message, config.tree.place(name), fix)


def _hidden_from_rules(config: Config, migration: Migration) -> Iterator[Finding]:
    yield from _settings_of_v3(config, migration)
    yield from _imported_settings(config)
    yield from findings_on_unfollowed_code(config, migration)


def _settings_of_v3(config: Config, migration: Migration) -> Iterator[Finding]:
    """A migration that was begun by hand, with the old settings left beside the new."""
    for name, new in migration.config.items():
        if name in V3_ONLY_SETTINGS and name in config.unused and not same(config.tree[name], new):
            message = f"2.x ignores `{name}`, so it is replaced by what the settings of 2.x say"
            advice = f"if its values were meant to count, set them in the new `{name}`"
            yield MIXED_RELEASES.error(message, config.tree.place(name), advice)
    if has_loop(config.tree):
        message = "`train_cfg` describes a loop of 3.x, but in this 2.x config it goes to the model"
        fix = "move its values into the 2.x settings, remove it, and migrate again"
        yield MIXED_RELEASES.error(message, config.tree.place("train_cfg"), fix)


def _imported_settings(config: Config) -> Iterator[Finding]:
    for effect in (effect for file in config.chain for effect in file.effects):
        if isinstance(effect.node, ast.ImportFrom):
            for name in (alias.asname or alias.name for alias in effect.node.names):
                if name in SETTINGS or (name == "*" and effect.node.module not in _WITHOUT_SETTINGS):
                    what = "any setting that it brings" if name == "*" else f"`{name}`"
                    yield NOT_STATIC.error(
                        f"an import is not followed, so {what} is not migrated",
                        effect.source.place(effect.node),
                        "inherit from that file through `_base_`, and migrate again",
                    )
