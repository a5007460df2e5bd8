"""The config and class names in a converted checkpoint, from which 3.x runs it with no other file."""

from __future__ import annotations

import os
from typing import Any

from mmmigrate.config.embedded import read_chain, saved_text
from mmmigrate.config.options import Options
from mmmigrate.config.single import migrate_alone
from mmmigrate.findings import Code, Finding, MigrateError, PathLike
from mmmigrate.inspect.datasets import leaves
from mmmigrate.inspect.versions import infer
from mmmigrate.knowledge.releases import Target, parse_release
from mmmigrate.rules import checkpoints
from mmmigrate.rules.v3_to_fork.arguments import mend_iou_thresholds
from mmmigrate.rules.v3_to_fork.behaviour import mend_dino
from mmmigrate.source.read.config import Config, ConfigReader, read_config, read_text
from mmmigrate.source.tree import plain
from mmmigrate.weights.match import LoadPlan
from mmmigrate.weights.unpickle import as_dict

SAVED_CONFIG = Code("saved-config", "A converted checkpoint holds no config that the target runs as it is.")

# They are about training and evaluating, and would make the checkpoint need mmmigrate to detect.
_SKIPPED = frozenset(rule.id for rule in (*checkpoints.RULES, mend_dino, mend_iou_thresholds))


def describe_for_v3(
    checkpoint: dict[Any, Any], plan: LoadPlan, config: PathLike | None, target: Target
) -> list[Finding]:
    """Give `checkpoint` the entries that `DetInferencer` and `init_detector` read."""
    meta = checkpoint["meta"]
    text, findings = _migrated_config(meta, plan.source.name or "", config, target)
    if text:
        meta["cfg"] = text
        runtime_info = as_dict((as_dict(checkpoint.get("message_hub")) or {}).get("runtime_info"))
        if runtime_info and "cfg" in runtime_info:
            runtime_info["cfg"] = text  # It is read in preference.
    # Heads that do not fit are to be trained for the config's classes.
    names = (None if plan.misfits else _names(meta.get("CLASSES"))) or _configured_names(text)
    if names and (plan.misfits or "dataset_meta" not in meta):
        meta["dataset_meta"] = {"classes": names}
    return findings


def _migrated_config(
    meta: dict[str, Any], file: str, path: PathLike | None, target: Target
) -> tuple[str | None, list[Finding]]:
    saved = saved_text(meta)
    if path is None and not saved:
        return None, []
    fix = "give mmdet the migrated config beside the checkpoint"
    try:
        config = read_chain(saved, f"{file}#config", ConfigReader()) if path is None else read_config(path)
        source = (
            parse_release(meta.get("mmdet_version")) if path is None and infer(config).ambiguous else None
        )
        result = migrate_alone(config, _elsewhere(config), Options(target, source, skip=_SKIPPED))
    except MigrateError as error:
        cause = error.finding.message.partition("\n")[0]
        return None, [SAVED_CONFIG.note(f"no migrated config is saved in `meta`: {cause}", file, fix)]
    if config.is_lazy:
        return None, [SAVED_CONFIG.note("a lazy-import config is not saved in `meta`", file, fix)]
    errors = [finding for finding in result.findings if finding.severity == "error"]
    if not errors:
        return result.text, []
    cause = errors[0].message.partition("\n")[0]
    fix = f"see `mmmigrate config {path or file} --to {target}`, and give the mended config as --config"
    return result.text, [SAVED_CONFIG.note(f"the config in `meta` needs mending: {cause}", file, fix)]


def _elsewhere(config: Config) -> str:
    """Written to another folder, even a 3.x config takes its bases in."""
    return os.path.join(config.path, "cfg.py")


def _configured_names(text: str | None) -> tuple[str, ...] | None:
    tree = read_text(text or "", "cfg.py").tree
    datasets = leaves([tree.find(f"{split}_dataloader.dataset") for split in ("train", "test")])
    given = (dataset.find("metainfo.classes") for dataset in datasets)
    return next(filter(None, (_names(plain(one)) for one in given if not isinstance(one, str))), None)


def _names(value: Any) -> tuple[str, ...] | None:
    """`CLASSES = ('table')` is one class."""
    names = [value] if isinstance(value, str) else value
    is_names = isinstance(names, (list, tuple)) and all(isinstance(name, str) for name in names)
    return tuple(names) if is_names else None
