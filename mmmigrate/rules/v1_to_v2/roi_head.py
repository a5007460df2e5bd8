"""The second stage, which 1.x built into its detectors."""

from __future__ import annotations

from typing import NamedTuple

from mmmigrate.inspect.parts import TWO_STAGE_ROI_PARTS, head_settings
from mmmigrate.rules.edits import merge, supersede
from mmmigrate.rules.rule import NO_EQUIVALENT, Migration, rule
from mmmigrate.source.tree import ConfigDict, is_int, replacing


class RoIHead(NamedTuple):
    """The type that took over a detector's second stage, and the arguments that only it takes."""

    type: str
    arguments: tuple[str, ...] = ()


_STANDARD = RoIHead("StandardRoIHead")
_HTC_ARGUMENTS = (
    "semantic_roi_extractor",
    "semantic_head",
    "semantic_fusion",
    "interleaved",
    "mask_info_flow",
)
ROI_HEADS = {
    "TwoStageDetector": _STANDARD,
    "FastRCNN": _STANDARD,
    "FasterRCNN": _STANDARD,
    "MaskRCNN": _STANDARD,
    "CascadeRCNN": RoIHead("CascadeRoIHead", ("num_stages",)),
    "HybridTaskCascade": RoIHead("HybridTaskCascadeRoIHead", ("num_stages", *_HTC_ARGUMENTS)),
    "GridRCNN": RoIHead("GridRoIHead", ("grid_roi_extractor", "grid_head")),
    "MaskScoringRCNN": RoIHead("MaskScoringRoIHead", ("mask_iou_head",)),
    "DoubleHeadRCNN": RoIHead("DoubleHeadRoIHead", ("reg_roi_scale_factor",)),
}


@rule("shared-fc-head", since="2.0", types={"SharedFCBBoxHead", "Shared2FCBBoxHead"})
def rename_shared_fc_head(head: ConfigDict, migration: Migration) -> None:
    """SharedFCBBoxHead is Shared2FCBBoxHead, or ConvFCBBoxHead if it has other than two layers."""
    if head.get("num_fcs", 2) == 2:
        head.discard("num_fcs")
        if head.type == "SharedFCBBoxHead":
            head["type"] = replacing(head["type"], "Shared2FCBBoxHead")
    else:
        head.rename("num_fcs", "num_shared_fcs")
        head["type"] = replacing(head["type"], "ConvFCBBoxHead")


@rule("roi-head", since="2.0")
def make_roi_head(config: ConfigDict, migration: Migration) -> None:
    """The RoI extractors and the heads that follow them are parts of the detector's `roi_head`."""
    model = config.dict_at("model") or ConfigDict()
    kind = ROI_HEADS.get(model.type or "")
    if kind is None:
        return
    keys = [key for key in model if key in TWO_STAGE_ROI_PARTS or key in kind.arguments]
    if (keys or model.dict_at("roi_head")) and migration.is_static(model, "roi_head"):
        if model.dict_at("roi_head") is None:
            model.put("roi_head", {}, at=next((key for key in keys if key in TWO_STAGE_ROI_PARTS), keys[0]))
        roi_head = model["roi_head"]
        roi_head.put("type", roi_head.get("type", kind.type), at=next(iter(roi_head), None))
        for key in keys:
            merge(migration, model, roi_head, key)
    if model.type == "DoubleHeadRCNN":
        model["type"] = replacing(model["type"], "FasterRCNN")
    if "num_stages" in kind.arguments and model.dict_at("roi_head"):
        _complete_cascade(config, model["roi_head"], migration)


def _complete_cascade(config: ConfigDict, roi_head: ConfigDict, migration: Migration) -> None:
    is_new = "stage_loss_weights" not in roi_head
    for settings in head_settings(config, "train_cfg"):
        supersede(migration, settings, "stage_loss_weights", "stage_loss_weights", roi_head)
    if migration.model_is_v1 and is_int(roi_head.get("num_stages")) and roi_head["num_stages"] < 100:
        roi_head.setdefault("stage_loss_weights", [1] * roi_head["num_stages"])
    first_part = next((key for key in roi_head if key in TWO_STAGE_ROI_PARTS), None)
    if is_new and "stage_loss_weights" in roi_head:
        roi_head.put("stage_loss_weights", roi_head.pop("stage_loss_weights"), at=first_part)
    if roi_head.get("shared_head") is not None and roi_head.type in {
        kind.type for kind in ROI_HEADS.values()
    }:
        message = f"{roi_head.type} refuses a `shared_head`: mmdet dropped the C4 cascades in 2.0"
        fix = "train the FPN form of this model, or keep it on 1.x"
        migration.report(NO_EQUIVALENT.error(message, roi_head.place("shared_head"), fix))


@rule("keep-all-stages", since="2.0")
def drop_keep_all_stages(config: ConfigDict, migration: Migration) -> None:
    """A cascade returns the ensemble of its stages, and cannot be asked for each stage's detections."""
    for settings in head_settings(config, "test_cfg"):
        if settings.get("keep_all_stages"):
            message = "`keep_all_stages` is dropped: only what 1.x returned under 'ensemble' is returned"
            migration.report(NO_EQUIVALENT.error(message, settings.place("keep_all_stages")))
        settings.discard("keep_all_stages")
