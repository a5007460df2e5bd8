"""The edit that mends an argument or a type which the target refuses."""

from __future__ import annotations

from dataclasses import replace
from difflib import get_close_matches

from mmmigrate.inspect.datasets import is_wrapper
from mmmigrate.inspect.misplaced import move_inside
from mmmigrate.knowledge.components import Signature, signature
from mmmigrate.knowledge.datasets import ARGUMENTS
from mmmigrate.knowledge.releases import V2
from mmmigrate.rules import v2_to_v3
from mmmigrate.rules.rule import Migration, apply_rules
from mmmigrate.rules.v2_to_v3.pipelines import FORMATTERS
from mmmigrate.source.tree import ConfigDict, clone, plain


def argument_fix(cfg: ConfigDict, key: str, stock: Signature, migration: Migration) -> str:
    if is_wrapper(cfg) and any(key in arguments for arguments in ARGUMENTS.values()):
        return move_inside(cfg, key)
    old = signature(cfg.type or "", V2)
    if migration.target.has_mmengine and old and key in old.takes and (new := _migrated_step(cfg, migration)):
        return f"write {new} in place of this step"
    near = get_close_matches(key, [other for other in stock.takes if other not in cfg], 1, 0.75)
    if near:
        return f"write `{near[0]}`, if that is what you mean"
    return "remove it, or port the code that read it"


def removed_type_fix(name: str, migration: Migration) -> str:
    if migration.target.has_mmengine and name in FORMATTERS:
        return "remove it: PackDetInputs does its work at the end of the pipeline"
    if migration.target.has_mmengine and name == "Collect":
        return "write dict(type='PackDetInputs') in place of this step"
    return "replace it, or port its class"


def _migrated_step(step: ConfigDict, migration: Migration) -> str | None:
    """What the rules make of a transform of 2.x that stands where they do not look. None for other types."""
    old = signature(step.type or "", V2)
    if old is None or not step.keys() <= {"type", *old.takes}:
        return None
    config = ConfigDict(data=dict(train=dict(type="CocoDataset", ann_file="", pipeline=[clone(step)])))
    trial = replace(migration, config=config, original=clone(config), source=V2, findings=[])
    apply_rules(v2_to_v3.RULES, trial)
    steps = config.dicts_at("train_dataloader.dataset.pipeline")
    for new in steps:
        stock = signature(new.type or "", migration.target)
        if stock is None or (stock.others != "unknown" and not new.keys() <= {"type", *stock.takes}):
            return None
    return ", ".join(map(_spelled, steps)) or None


def _spelled(cfg: ConfigDict) -> str:
    return f"dict({', '.join(f'{key}={plain(value)!r}' for key, value in cfg.items())})"
