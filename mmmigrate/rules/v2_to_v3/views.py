"""`MultiScaleFlipAug`: one view for plain testing, and all of them for test-time augmentation."""

from __future__ import annotations

from typing import Any

from mmmigrate.inspect.datasets import datasets
from mmmigrate.knowledge.compat import ONE_STAGE_WITH_VIEWS, TWO_STAGES_WITH_VIEWS
from mmmigrate.knowledge.datasets import SPLITS
from mmmigrate.knowledge.heads import ROI_HEADS_WITH_VIEWS, TOP_K_HEADS
from mmmigrate.rules.rule import NO_EQUIVALENT, Migration, as_ours, rule
from mmmigrate.rules.v2_to_v3.packing import FLIP_META
from mmmigrate.rules.v2_to_v3.pipelines import Step
from mmmigrate.rules.v2_to_v3.resize import view_scales
from mmmigrate.source.tree import ConfigDict, as_list, clone

_MASK_HEADS = ("model.roi_head.mask_head", "model.mask_head", "model.panoptic_head")


@rule("test-time-augmentation", since="3.0")
def unwrap_test_pipelines(config: ConfigDict, migration: Migration) -> None:
    """A test pipeline makes one view. Only a subclass of the detector merges several as 2.x did."""
    for split in SPLITS:
        for dataset in datasets(config, split):
            pipeline = dataset.get("pipeline")
            if not isinstance(pipeline, list):
                continue
            for test_aug in dataset.dicts_at("pipeline"):
                if test_aug.type != "MultiScaleFlipAug" or not migration.is_static(test_aug, "transforms"):
                    continue
                step, inner = Step(test_aug, pipeline), as_list(test_aug.get("transforms"))
                kept = [
                    item for item in inner if not (isinstance(item, ConfigDict) and item.type == "RandomFlip")
                ]
                flips = (
                    migration.is_static(test_aug, "flip") and test_aug.get("flip") and len(kept) < len(inner)
                )
                if flips or len(view_scales(test_aug)[1]) > 1:
                    views = _views(test_aug, kept, bool(flips))
                    if merging := _merge_as_before(config, step, views, migration):
                        kept = merging
                    else:
                        _offer_tta(config, split, step, views)
                step.replace(*kept)


def _views(test_aug: ConfigDict, transforms: list[Any], flips: bool) -> list[list[Any]]:
    """For each step of the pipeline, its alternatives."""
    key, scales = view_scales(test_aug)
    stages: list[list[Any]] = []
    after_resize = 0
    for transform in clone(transforms):
        kind = transform.type if isinstance(transform, ConfigDict) else None
        stages.append([transform])
        if kind == "Resize":
            stages[-1] = [ConfigDict({**clone(transform), key: scale}) for scale in scales]
            after_resize = len(stages)
        elif kind == "PackDetInputs":
            transform["meta_keys"] = (*as_list(transform.get("meta_keys")), *FLIP_META)
    # Merging reads `flip` from every view, and flips boxes back as if no border had been added yet.
    mirrors = [dict(type="RandomFlip", prob=0.0)]
    for direction in as_list(test_aug.get("flip_direction", "horizontal")) if flips else ():
        mirrors.append(dict(type="RandomFlip", prob=1.0, direction=direction))
    stages.insert(after_resize, mirrors)
    return stages


def _can_merge(model: ConfigDict) -> bool:
    if model.type in ONE_STAGE_WITH_VIEWS:
        return model.find("bbox_head.type") in TOP_K_HEADS
    has_rpn = model.find("rpn_head.type") in ("RPNHead", "GARPNHead")
    is_two_stage = model.type in TWO_STAGES_WITH_VIEWS and model.find("roi_head.type") in ROI_HEADS_WITH_VIEWS
    return has_rpn and (is_two_stage or model.type == "RPN")


def _merge_as_before(
    config: ConfigDict, step: Step, views: list[list[Any]], migration: Migration
) -> list[ConfigDict]:
    """The steps that make all views, if the detector can be made to merge them."""
    at, model = (
        step.transform.place("flip" if step.transform.get("flip") else "img_scale"),
        config.dict_at("model"),
    )
    difference = "3.x tests at the first scale, unflipped; with --tta it merges the views otherwise than 2.x"
    if model is None or not _can_merge(model):
        fix = "test with one scale and flip=False; or, for boxes alone, run tools/test.py with --tta"
        migration.report(NO_EQUIVALENT.error(difference, at, fix))
    elif migration.mend(model, difference, at):
        as_ours(every_view := ConfigDict(type="TestTimeAug", transforms=views), migration)
        return [every_view]
    return []


def _offer_tta(config: ConfigDict, split: str, step: Step, views: list[list[Any]]) -> None:
    """What stock mmdet runs with `--tta`."""
    has_proposals = any(isinstance(item, ConfigDict) and item.type == "LoadProposals" for item in step.holder)
    if has_proposals or any(config.find(path) for path in _MASK_HEADS):
        return
    if split != "test" and "tta_pipeline" in config:
        return
    settings = config.dict_at("model.test_cfg.rcnn") or config.dict_at("model.test_cfg") or ConfigDict()
    merging = dict(
        nms=clone(settings.get("nms") or dict(type="nms", iou_threshold=0.5)),
        max_per_img=settings.get("max_per_img", 100),
    )
    config["tta_model"] = dict(type="DetTTAModel", tta_cfg=merging)
    config["tta_pipeline"] = [
        *clone(step.holder[: step.position]),
        dict(type="TestTimeAug", transforms=views),
    ]
