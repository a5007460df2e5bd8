"""Checkpoints that a config names, and that stock mmdet would load wrongly or not at all."""

from __future__ import annotations

import os

from mmmigrate.findings import Code, Finding, Place
from mmmigrate.inspect.checkpoints import HOOK, CheckpointFacts, has_hook, is_detector_by_name, is_v1_by_name
from mmmigrate.inspect.exact import EXACT_TYPE
from mmmigrate.knowledge.releases import V1
from mmmigrate.knowledge.tensors import RENAMES
from mmmigrate.rules.rule import Migration, rule
from mmmigrate.source.tree import ConfigDict, walk

DETECTOR_AS_PRETRAINED = Code("detector-as-pretrained", "A backbone is given a whole detector's checkpoint.")
OLD_CHECKPOINT = Code("old-checkpoint", "A config loads a checkpoint that the target lays out otherwise.")
CANNOT_RESUME = Code("not-resumable", "A config resumes from a checkpoint that holds only weights.")
CHECKPOINT_GEOMETRY = Code(
    "checkpoint-geometry", "Weights from 1.x meet a model with the box geometry of 2.x."
)


@rule("detector-as-pretrained", since="2.0")
def load_backbone_from_detector(config: ConfigDict, migration: Migration) -> None:
    """A backbone finds none of its keys in a whole detector's checkpoint, unless the hook strips them."""
    model = config.dict_at("model") or ConfigDict()
    backbone = model.dict_at("backbone") or ConfigDict()
    holders = [(model, "pretrained"), (backbone, "pretrained")]
    # Swin's own loader strips `backbone.`, unless it expects the keys of Swin's authors.
    if backbone.type != "SwinTransformer" or backbone.get("convert_weights"):
        holders += [
            (entry, "checkpoint") for entry in backbone.dicts_at("init_cfg") if not entry.get("prefix")
        ]
    for holder, key in holders:
        name = holder.get(key)
        if not isinstance(name, str) or has_hook(config):
            continue
        facts = _facts(name, migration)
        if facts.is_detector if facts else is_detector_by_name(name):
            cause = (
                f"{os.path.basename(name)} is a whole model, not a backbone\n"
                "Stock mmdet finds none of the backbone's keys in it, and trains from random weights."
            )
            other = "give the file as `load_from` instead, which loads the neck and heads too"
            _cure(migration, DETECTOR_AS_PRETRAINED, cause, holder.place(key), other)


@rule("old-checkpoint", since="2.0")
def load_old_checkpoint(config: ConfigDict, migration: Migration) -> None:
    """The checkpoint in `load_from` or `resume_from` keeps its old layout, which the hook converts."""
    # Resuming takes the place of `load_from`.
    key = "resume_from" if config.get("resume_from") else "load_from"
    name = config.get(key)
    if not isinstance(name, str) or not name:
        return
    facts = _facts(name, migration)
    if key == "resume_from" and facts and not facts.has_epoch:
        cause = (
            f"{os.path.basename(name)} names no epoch, so training cannot resume from it\n"
            "Published checkpoints hold only weights, and mmdet stops with KeyError: 'epoch' or 'meta'."
        )
        migration.report(
            CANNOT_RESUME.error(cause, config.place(key), "give the file as `load_from`, and do not resume")
        )
    if not migration.model_is_v1 and (finding := other_geometry(name, facts, migration.original)):
        migration.report(finding)
    if has_hook(config):
        return
    if facts.needs_mapping if facts else _is_old_by_name(name, migration):
        cause = (
            f"{os.path.basename(name)} is for an older release\n"
            "Stock mmdet would skip some of its tensors, or take their classes in the wrong order."
        )
        other = "name the result of `mmmigrate weights convert` as `load_from` instead"
        _cure(migration, OLD_CHECKPOINT, cause, config.place(key), other)
    elif key == "resume_from" and migration.target.has_mmengine:
        cause = f"stock 3.x cannot resume from {os.path.basename(name)}, which lacks the state of its runner"
        _cure(
            migration,
            OLD_CHECKPOINT,
            cause,
            config.place(key),
            "set `resume = False` to take only its weights",
        )


def other_geometry(name: str, facts: CheckpointFacts | None, config: ConfigDict) -> Finding | None:
    """A config that was moved to 2.x by hand loads its converted 1.x weights, and detects otherwise."""
    model = config.dict_at("model") or ConfigDict()
    coder = next((part for part in walk(model) if part.type == "DeltaXYWHBBoxCoder"), None)
    if coder is None or model.type == EXACT_TYPE:
        return None
    if not (facts.is_from_1x if facts else is_v1_by_name(name)):
        return None
    message = (
        f"{os.path.basename(name)} comes from 1.x, but this model measures boxes as 2.x does\n"
        "Its boxes and scores differ from the old ones. Further training adapts the weights to that."
    )
    fix = "for the old detections, migrate the 1.x config that trained it"
    return CHECKPOINT_GEOMETRY.warning(message, coder.place("type"), fix)


def _cure(migration: Migration, code: Code, cause: str, at: Place | None, other: str) -> None:
    if migration.stock or not migration.target.has_init_cfg:
        migration.report(code.error(cause, at, other))
        return
    migration.require_import(HOOK)
    added = f"'{HOOK}' is added to `custom_imports` to load it, so training needs mmmigrate installed."
    migration.report(code.warning(f"{cause}\n{added}", at, f"keep that line, or {other}"))


def _facts(name: str, migration: Migration) -> CheckpointFacts | None:
    return migration.read_checkpoint(name, migration.target) if migration.read_checkpoint else None


def _is_old_by_name(name: str, migration: Migration) -> bool:
    is_v1 = is_v1_by_name(name, migration.model_is_v1)
    model = migration.config.dict_at("model") or ConfigDict()
    trained, types = V1 if is_v1 else migration.source, {part.type for part in walk(model)}
    if any(trained < one.since <= migration.target and types.intersection(one.types) for one in RENAMES):
        return True
    heads = [head for key in ("bbox_head", "panoptic_head", "rpn_head") for head in model.dicts_at(key)]
    return is_v1 and ("roi_head" in model or any(map(_scores_background, heads)))


def _scores_background(head: ConfigDict) -> bool:
    return head.type == "SSDHead" or head.find("loss_cls.use_sigmoid") is False


RULES = (load_backbone_from_detector, load_old_checkpoint)
