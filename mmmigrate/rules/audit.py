"""What is left for a person after the rules have run."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Iterator

from mmmigrate.findings import Code, Finding
from mmmigrate.inspect.exact import unwrap, wrapped
from mmmigrate.inspect.parts import head_settings, proposal_settings
from mmmigrate.knowledge.components import is_stock
from mmmigrate.knowledge.successors import REPLACED_IN_V3
from mmmigrate.rules import within_v2
from mmmigrate.rules.audit_shapes import audit_shapes
from mmmigrate.rules.audit_types import audit_types
from mmmigrate.rules.rule import NOT_STATIC, Migration, apply_rules
from mmmigrate.source.tree import ConfigDict, Opaque, as_list, clone, walk

OLD_KEY = Code("old-key", "A setting of an older release is still in the config.")

# The keys under which rules look for dicts.
_STRUCTURE = re.compile(
    r"type|model|backbone|neck|\w+_(head|extractor|generator|coder)|roi_layer|(train|test)_cfg|rpn|rpn_proposal"
    r"|rcnn|nms|assigner|data|train|val|test|datasets?|pipeline|transforms|optimizer|lr_config"
)


def audit(migration: Migration) -> None:
    """Report what the target release would refuse or ignore, unless a rule has said so at that line."""
    config = _with_known_signatures(migration)
    said = {(finding.file, finding.line) for finding in migration.findings if finding.severity == "error"}
    for finding in (
        *_opaque(config, migration),
        *audit_shapes(migration.original, config),
        *audit_types(config, migration),
        *_old_keys(config, migration),
    ):
        is_repeat = finding.line and (finding.file, finding.line) in said and finding.code != "unknown-type"
        if not is_repeat and finding not in migration.findings:
            migration.report(finding)


def _with_known_signatures(migration: Migration) -> ConfigDict:
    """The config with its stock types, and for 2.28 if the target is an earlier 2.x.

    What later rules mend is still right for that target.
    """
    later = [rule for rule in within_v2.RULES if rule.since > migration.target]
    if not later and not wrapped(migration.config):
        return migration.config
    ahead = replace(migration, config=clone(migration.config), findings=[])
    unwrap(ahead.config)
    apply_rules(later, ahead)
    return ahead.config


def _opaque(config: ConfigDict, migration: Migration) -> Iterator[Finding]:
    for cfg in walk(config):
        for key, value in cfg.items():
            if any(isinstance(item, Opaque) for item in as_list(value)) and _STRUCTURE.fullmatch(str(key)):
                yield NOT_STATIC.finding(
                    "error" if migration.source < migration.target else "warning",
                    f"`{key}` is known in full only when the config runs, so it is not migrated or checked",
                    cfg.place(key),
                    "write the value out, or migrate this setting by hand",
                )


def _old_keys(config: ConfigDict, migration: Migration) -> Iterator[Finding]:
    for cfg, key, successor, is_read in _candidates(config, migration):
        if cfg.get(key) is not None:
            effect = "reads it only with a warning" if is_read else "no longer reads it"
            message = f"`{key}` is an old setting, and mmdet {migration.target} {effect}"
            yield OLD_KEY.finding(
                "warning" if is_read else "error", message, cfg.place(key), f"use {successor}"
            )


def _candidates(config: ConfigDict, migration: Migration) -> Iterator[tuple[ConfigDict, str, str, bool]]:
    """Where an old key could stand outside any signature, what replaced it, and whether it still works."""
    model = config.dict_at("model") or ConfigDict()
    if is_stock(model.find("rpn_head.type")):
        is_guided = model.find("rpn_head.type") == "GARPNHead"
        for settings in proposal_settings(config):
            yield settings, "nms_thr", "`nms`", is_guided
            yield settings, "max_num", "`max_per_img`", is_guided
    for settings in head_settings(config, "train_cfg") if "roi_head" in model else ():
        yield settings, "stage_loss_weights", "the `stage_loss_weights` of `roi_head`", False
    if migration.target.has_mmengine:
        if not migration.source.has_mmengine:
            yield from ((config, key, successor, False) for key, successor in REPLACED_IN_V3.items())
        return
    yield config, "total_epochs", "`runner`", True
    yield config.dict_at("data") or ConfigDict(), "imgs_per_gpu", "`samples_per_gpu`", True
    yield config.dict_at("optimizer") or ConfigDict(), "paramwise_options", "`paramwise_cfg`", False
    if model:
        yield from ((config, key, f"`model.{key}`", True) for key in ("train_cfg", "test_cfg"))
    if is_stock(model.type) and is_stock(model.find("backbone.type")):
        yield model, "pretrained", "the backbone's `init_cfg`", True
