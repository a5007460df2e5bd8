"""From upstream's 3.x to the maintained fork, onedl-mmdetection."""

from __future__ import annotations

from dataclasses import replace
from typing import Collection

from mmmigrate.rules.rule import NOT_STATIC, Migration, Rule, apply_rules
from mmmigrate.rules.v3_to_fork import arguments, behaviour
from mmmigrate.source.tree import clone, same

RULES: list[Rule] = [
    arguments.respell_temperature,
    arguments.make_channel_flags_boolean,
    arguments.mend_iou_thresholds,
    behaviour.mend_changed_parts,
    behaviour.mend_dino,
]


def migrate_from_v3(migration: Migration, skip: Collection[str], is_lazy: bool) -> None:
    """A config that is already written for 3.x needs these rules and no others."""
    if migration.source.is_fork:
        return
    rules = [rule for rule in RULES if rule.is_for(migration.target) and rule.id not in skip]
    if not is_lazy:
        apply_rules(rules, migration)
        return
    for rule in rules:
        trial = replace(migration, config=clone(migration.config), findings=[])
        apply_rules([rule], trial)
        if same(trial.config, migration.config):
            migration.findings += trial.findings
        else:
            message = f"a lazy-import config is not rewritten, and this one needs a change\n{rule.reason}"
            fix = f"make it by hand: `mmmigrate rules {rule.id}` shows how"
            migration.report(NOT_STATIC.error(message, migration.config.place("model"), fix))
