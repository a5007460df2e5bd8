"""Configs written for the fork of Swin's authors, from which many projects started."""

from __future__ import annotations

from mmmigrate.knowledge.components import SWIN_ARGUMENTS
from mmmigrate.rules.edits import is_off
from mmmigrate.rules.rule import BEHAVIOUR_DIFFERS, NO_EQUIVALENT, Migration, rule
from mmmigrate.source.tree import ConfigDict, is_int, offset, replacing

_THEIR_DROP_PATH_RATE = 0.2


@rule("swin-arguments", since="2.16", types={"SwinTransformer"})
def use_stock_swin(backbone: ConfigDict, migration: Migration) -> None:
    """mmdet's Swin has other arguments than that of its authors, and converts their ImageNet weights."""
    if backbone.keys().isdisjoint(SWIN_ARGUMENTS):
        return
    for old, new in SWIN_ARGUMENTS.items():
        backbone.rename(old, new)
    if not migration.is_static(backbone, "frozen_stages", "patch_size"):
        return
    backbone.setdefault("drop_path_rate", _THEIR_DROP_PATH_RATE)
    backbone.setdefault("convert_weights", True)
    if backbone.get("patch_size", 4) != 4:
        backbone.setdefault("strides", (backbone["patch_size"], 2, 2, 2))
    if is_int(backbone.get("frozen_stages")) and backbone["frozen_stages"] > 0:
        # They count the position embedding as a stage.
        backbone["frozen_stages"] = offset(backbone["frozen_stages"], -1)
    _report_differences(backbone, migration)


def _report_differences(backbone: ConfigDict, migration: Migration) -> None:
    fix = "train anew, or keep their backbone with `mmmigrate project`"
    if is_off(backbone.get("patch_norm")):
        message = "with patch_norm=False, mmdet's Swin also drops the norm between its stages"
        migration.report(BEHAVIOUR_DIFFERS.error(message, backbone.place("patch_norm"), fix))
    if backbone.get("use_abs_pos_embed"):
        message = "mmdet's Swin keeps its position embedding in another shape, so theirs does not load"
        migration.report(BEHAVIOUR_DIFFERS.error(message, backbone.place("use_abs_pos_embed"), fix))


@rule("swin-apex", since="2.16")
def replace_apex(config: ConfigDict, migration: Migration) -> None:
    """The runner and the optimizer hook of Swin's authors did with apex what mmdet's own do with torch."""
    runner, hook = config.dict_at("runner"), config.dict_at("optimizer_config")
    if runner is not None and runner.type == "EpochBasedRunnerAmp":
        runner["type"] = replacing(runner["type"], "EpochBasedRunner")
    if hook is None or hook.type != "DistOptimizerHook":
        return
    if not migration.is_static(hook, "use_fp16", "update_interval"):
        return
    is_mixed = hook.pop("use_fp16", False)
    hook.discard("coalesce", "bucket_size_mb")
    if hook.get("update_interval", 1) != 1:
        hook["type"] = replacing(hook["type"], f"GradientCumulative{'Fp16' if is_mixed else ''}OptimizerHook")
        hook.rename("update_interval", "cumulative_iters")
        hook.update({"loss_scale": "dynamic"} if is_mixed else {})
        return
    hook.discard("type", "update_interval")
    if is_mixed:
        config.put("fp16", dict(loss_scale="dynamic"), at="optimizer_config")


@rule("swin-mlp-ratio", since="3.0", types={"SwinTransformer"})
def make_mlp_ratio_whole(backbone: ConfigDict, migration: Migration) -> None:
    """3.x no longer rounds the width that `mlp_ratio` gives, and cannot build a layer from a float."""
    ratio = backbone.get("mlp_ratio")
    if isinstance(ratio, float) and ratio.is_integer():
        backbone["mlp_ratio"] = replacing(ratio, int(ratio))
    elif isinstance(ratio, float):
        message = f"3.x's Swin takes only a whole `mlp_ratio`, and raises a TypeError for {ratio}"
        fix = "train anew with a whole number, or stay with 2.28"
        migration.report(NO_EQUIVALENT.error(message, backbone.place("mlp_ratio"), fix))


RULES = (use_stock_swin, replace_apex, make_mlp_ratio_whole)
