"""Settings that dense heads ignored in 2.x and obey in 3.x."""

from __future__ import annotations

from mmmigrate.knowledge.heads import ANY_SIZE_HEADS, FOCAL_LOSSES, SAMPLING_HEADS, UNSAMPLED_HEADS
from mmmigrate.rules.edits import is_off
from mmmigrate.rules.rule import Migration, rule
from mmmigrate.rules.v2_to_v3.reports import HAD_NO_EFFECT, quote
from mmmigrate.source.tree import ConfigDict, explained, replacing

_NO_LIMIT = 10_000_000


@rule("unused-sampler", since="3.0")
def remove_unused_samplers(config: ConfigDict, migration: Migration) -> None:
    """Dense heads now use any sampler that they are given. Those with a focal loss used to ignore it."""
    model = config.dict_at("model") or ConfigDict()
    pairs = [(head, model.dict_at("train_cfg")) for head in model.dicts_at("bbox_head")]
    pairs += [(head, model.dict_at("train_cfg.rpn")) for head in model.dicts_at("rpn_head")]
    stages, settings = model.dicts_at("rpn_head.stages"), model.dicts_at("train_cfg.rpn")
    pairs += [
        (stage, settings[index] if index < len(settings) else None) for index, stage in enumerate(stages)
    ]
    for head, train_cfg in pairs:
        if head.type == "StageCascadeRPNHead":
            ignored = is_off(head.pop("sampling", True))
        else:
            is_focal = head.find("loss_cls.type") in FOCAL_LOSSES
            ignored = head.type in UNSAMPLED_HEADS or (is_focal and head.type in SAMPLING_HEADS)
        if ignored and train_cfg and train_cfg.find("sampler.type") not in (None, "PseudoSampler"):
            message = f"the sampler is dropped: 2.x's {head.type} trained on all anchors here"
            migration.report(HAD_NO_EFFECT.note(message, train_cfg.place("sampler")))
            train_cfg["sampler"] = replacing(train_cfg["sampler"], dict(type="PseudoSampler"))


@rule("min-bbox-size", since="3.0")
def keep_small_boxes(config: ConfigDict, migration: Migration) -> None:
    """One-stage detectors used to ignore `min_bbox_size`. Now even 0 drops boxes, and -1 keeps them all."""
    settings = config.dict_at("model.test_cfg") or ConfigDict()
    size = settings.get("min_bbox_size", -1)
    if size == -1 or config.find("model.bbox_head.type") not in ANY_SIZE_HEADS:
        return
    if size != 0:
        message = f"{quote(settings, 'min_bbox_size')} is now -1: 2.x kept boxes of every size"
        migration.report(HAD_NO_EFFECT.note(message, settings.place("min_bbox_size")))
    settings["min_bbox_size"] = explained(replacing(size, -1), "Even 0 would drop boxes that 2.x kept.")


@rule("yolov3-candidates", since="3.0")
def keep_all_yolo_candidates(config: ConfigDict, migration: Migration) -> None:
    """YOLOv3 used to ignore `nms_pre`. It now picks that many boxes before it looks at their objectness."""
    settings = config.dict_at("model.test_cfg")
    if settings is not None and config.find("model.bbox_head.type") == "YOLOV3Head":
        # -1 would lose the last candidate.
        settings["nms_pre"] = explained(replacing(settings.get("nms_pre"), _NO_LIMIT), "No limit, as in 2.x.")


@rule("ssd-head", since="3.0", types={"SSDHead", "PISASSDHead"})
def mend_ssd_head(head: ConfigDict, migration: Migration) -> None:
    """SSD raises an AttributeError when it predicts on 3.x. A subclass mends that."""
    migration.mend(head, "SSD raises an AttributeError when it predicts on 3.x")
