"""Assigners, proposals, the optimizer and evaluation."""

from __future__ import annotations

from mmmigrate.inspect.datasets import leaf_datasets
from mmmigrate.inspect.parts import proposal_settings
from mmmigrate.rules.edits import supersede
from mmmigrate.rules.rule import BEHAVIOUR_DIFFERS, Migration, rule
from mmmigrate.source.tree import ConfigDict, is_int, walk

_BIAS_FACTORS = {"bias_lr_mult": "lr_mult", "bias_decay_mult": "decay_mult"}


@rule("match-low-quality", since="2.0", types={"MaxIoUAssigner"})
def keep_low_quality_matches(assigner: ConfigDict, migration: Migration) -> None:
    """1.x always gave each object its best box, however poor. The configs of 2.x turn that off."""
    if migration.model_is_v1 and "match_low_quality" not in assigner:
        assigner.put("match_low_quality", True, at="ignore_iof_thr")


@rule("proposals-per-level", since="2.0")
def count_proposals_in_total(config: ConfigDict, migration: Migration) -> None:
    """RPNHead keeps the best proposals of all levels, where 1.x first cut each level to `nms_post`."""
    if not migration.model_is_v1 or config.find("model.rpn_head.type") != "RPNHead":
        return
    lost = []
    for settings in proposal_settings(config):
        per_level, total, candidates = (settings.get(key) for key in ("nms_post", "max_num", "nms_pre"))
        if settings.get("nms_across_levels"):
            lost.append((settings, "nms_across_levels"))
        if is_int(per_level) and is_int(total):
            cuts = not (is_int(candidates) and 0 < settings["nms_pre"] <= settings["nms_post"])
            if cuts and settings["nms_post"] < settings["max_num"]:
                lost.append((settings, "nms_post"))
        if "max_num" in settings and per_level != total:
            settings["nms_post"] = total
    if lost and not migration.becomes_exact:
        settings, key = lost[-1]
        message = f"RPNHead no longer applies `{key}` as 1.x did, so other proposals may be kept"
        migration.report(BEHAVIOUR_DIFFERS.warning(message, settings.place(key), "pass --geometry exact"))


@rule("paramwise-cfg", since="2.0")
def rename_paramwise_options(config: ConfigDict, migration: Migration) -> None:
    """The optimizer's `paramwise_options` is called `paramwise_cfg`."""
    for optimizer in config.dicts_at("optimizer"):
        supersede(migration, optimizer, "paramwise_options", "paramwise_cfg")


@rule("unnamed-norms", since="2.0")
def keep_factors_of_unnamed_norms(config: ConfigDict, migration: Migration) -> None:
    """1.x knew a norm layer by `bn` or `gn` in its name, and gave every other bias the factors for biases."""
    options, backbone = config.dict_at("optimizer.paramwise_cfg"), config.dict_at("model.backbone")
    if not (migration.model_is_v1 and options and backbone):
        return
    of_biases = {new: options[old] for old, new in _BIAS_FACTORS.items() if options.get(old, 1) != 1}
    keys = {}
    if of_biases and any("dcn" in part and part["dcn"] for part in walk(config["model"])):
        keys["conv_offset.bias"] = dict(of_biases)
    has_other_factors = of_biases or options.get("norm_decay_mult", 1) != 1
    if has_other_factors and backbone.find("norm_cfg.requires_grad", True):
        if backbone.type in ("ResNet", "ResNeXt"):
            keys.update({"downsample.1.weight": dict(decay_mult=1.0), "downsample.1.bias": dict(of_biases)})
        elif backbone.type == "HRNet":
            message = "1.x gave most of HRNet's norm layers the factors of other layers, and 2.x does not"
            fix = "name them in `custom_keys`, or accept the factors for norm layers"
            migration.report(
                BEHAVIOUR_DIFFERS.error(message, config["optimizer"].place("paramwise_cfg"), fix)
            )
    if keys and "custom_keys" not in options:
        options["custom_keys"] = keys


@rule("shared-parameters", since="2.0")
def bypass_shared_parameters(config: ConfigDict, migration: Migration) -> None:
    """RetinaSepBNHead shares its convolutions between levels, and the optimizer has to be told to take
    them only once."""
    options = config.dict_at("optimizer.paramwise_cfg")
    if options and config.find("model.bbox_head.type") == "RetinaSepBNHead":
        options.setdefault("bypass_duplicate", True)


@rule("allreduce-options", since="2.0")
def drop_allreduce_options(config: ConfigDict, migration: Migration) -> None:
    """PyTorch gathers the gradients itself, so only the fp16 hook still takes options for that."""
    hook = config.dict_at("optimizer_config")
    if hook and "type" not in hook and config.get("fp16") is None:
        hook.discard("coalesce", "bucket_size_mb")


@rule("evaluation-metric", since="2.0")
def name_evaluation_metrics(config: ConfigDict, migration: Migration) -> None:
    """1.x chose COCO's metrics by the model. 2.x reports box AP unless `evaluation` names others."""
    is_coco = any(
        dataset.type in ("CocoDataset", "CityscapesDataset") for dataset in leaf_datasets(config, "val")
    )
    evaluation = config.get("evaluation", ConfigDict())
    if (
        not (migration.model_is_v1 and is_coco and isinstance(evaluation, ConfigDict))
        or "metric" in evaluation
    ):
        return
    if config.find("model.type") == "RPN":
        evaluation["metric"] = "proposal_fast"
    elif config.find("model.roi_head.mask_head") or config.find("model.mask_head"):
        evaluation["metric"] = ["bbox", "segm"]
    else:
        return
    config.put("evaluation", evaluation, at="optimizer")
