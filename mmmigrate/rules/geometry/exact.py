"""Exact geometry: which parts are built through `mmmigrate.Exact`."""

from __future__ import annotations

from typing import Iterator

from mmmigrate.findings import Code
from mmmigrate.inspect.checkpoints import HOOK
from mmmigrate.inspect.exact import EXACT_MODULE, unwrap, wrap, wrapped
from mmmigrate.inspect.parts import head_settings
from mmmigrate.knowledge.compat import stock_name
from mmmigrate.knowledge.components import is_stock
from mmmigrate.knowledge.heads import CENTERNESS_HEADS
from mmmigrate.knowledge.releases import V1, Release, Target
from mmmigrate.rules.rule import Migration, rule
from mmmigrate.rules.v2_to_v3.pipelines import full_pipelines
from mmmigrate.rules.v2_to_v3.resize import RESIZES
from mmmigrate.source.tree import ConfigDict, walk

NOT_EXACT = Code("not-exact", "A part will not compute quite as in 1.x, even with exact geometry.")

_PROPOSALS = (("train_cfg", "rpn_proposal"), ("test_cfg", "rpn"))
_PER_LEVEL = ("nms_across_levels", "nms_post", "min_bbox_size")
_LAST_TO_SPARE = Release(1, 0)
_BOX_PARTS = ("rpn_head", "bbox_head", "roi_head")
_ROI_BOX_PARTS = ("bbox_roi_extractor", "bbox_head", "mask_roi_extractor", "mask_head")


@rule("exact-parts", since="3.0")
def reopen_exact_parts(config: ConfigDict, migration: Migration) -> None:
    """The parts of a config that has exact geometry are migrated like any others, and stay exact."""
    ours = [part for part in walk(config) if part.type and stock_name(part.type) != part.type]
    unwrap(config)
    for part in ours:
        migration.mend(part, f"stock mmdet's {part.type} does not do what this one does")


@rule("label-map-padding", since="2.0")
def pad_label_maps_with_zeros(config: ConfigDict, migration: Migration) -> None:
    """1.x padded label maps with class 0, and trained on that. Later releases ignore the padding."""
    for pipeline_steps in full_pipelines(config, "train") if migration.becomes_exact else ():
        if any(step.transform.get("with_seg") for step in pipeline_steps):
            for step in (step for step in pipeline_steps if step.type in ("Pad", "DefaultFormatBundle")):
                value = step.transform.get("pad_val", 0)
                if not isinstance(value, dict):
                    step.transform["pad_val"] = dict(img=value, masks=value, seg=0)


@rule("exact-geometry", since="2.0")
def use_exact_geometry(config: ConfigDict, migration: Migration) -> None:
    """The parts of a 1.x model that measure boxes are built as subclasses that compute as 1.x did."""
    model = config.dict_at("model") or ConfigDict()
    is_new = migration.becomes_exact
    if is_new and not migration.target.has_exact_geometry:
        message = "exact geometry needs mmdet 2.28 or 3.x, so this config has legacy geometry"
        migration.report(
            NOT_EXACT.error(
                message,
                model.place("type"),
                "pass --to 2.28, or accept close detections with --geometry legacy",
            )
        )
        return
    if not is_new and not wrapped(migration.original):
        return
    kept = "this config has exact geometry, which stock mmdet lacks"
    if not is_new and not migration.may_use_ours(kept, wrapped(migration.original)[0].place("type")):
        return
    _restore_proposal_settings(config, migration.original)
    if not is_new and not migration.target.has_mmengine:
        return
    if is_new:
        _report_limits(config, model, migration)
    for part in list(_measuring_parts(config, migration.target)):
        wrap(part)
    if wrapped(config):
        migration.require_import(EXACT_MODULE)
    if any(not head.get("reg_class_agnostic") for head in model.dicts_at("roi_head.bbox_head")[:-1]):
        # These stages keep the background's rows of fc_reg. Given a checkpoint that was converted for the
        # stock model, mmdet's own loader would only warn, and leave the whole layer random.
        migration.require_import(HOOK)


def _restore_proposal_settings(config: ConfigDict, original: ConfigDict) -> None:
    """The rules for stock RPNs drop or shift these. The exact RPN reads them as 1.x did."""
    for name, path in _PROPOSALS:
        for settings, old in zip(head_settings(config, name, path), head_settings(original, name, path)):
            keys = list(old)
            for key in (key for key in _PER_LEVEL if key in old):
                if key != "nms_across_levels" or old[key] is not False:
                    later = [*keys[keys.index(key) :], "max_per_img"]
                    settings.put(key, old[key], at=next((one for one in later if one in settings), None))


def _measuring_parts(config: ConfigDict, target: Target) -> Iterator[ConfigDict]:
    yield from config.dicts_at("model")
    rest = walk([value for key, value in config.items() if key != "model"])
    # Albumentations has transforms of the same names, and a test's flip moves no boxes.
    foreign = {id(inner) for part in rest if part.type == "Albu" for inner in walk(part.get("transforms"))}
    for part in rest:
        if id(part) in foreign:
            continue
        flips = part.type == "RandomFlip" and (part.get("flip_ratio") or part.get("prob"))
        if (
            flips
            or part.type in (*RESIZES, "RandomCrop", "MinIoURandomCrop", "CocoMetric")
            or _measures(part, target)
        ):
            yield part


def _measures(part: ConfigDict, target: Target) -> bool:
    """A dataset of the user's can be a subclass of CocoDataset. If it is not, wrapping it does nothing."""
    is_dataset = "ann_file" in part and "pipeline" in part
    # In 3.x a metric computes their mAP, and counts the last pixel as 1.x did.
    computes_map = (
        part.type in ("CustomDataset", "XMLDataset", "WIDERFaceDataset") and not target.has_mmengine
    )
    return is_dataset and (
        computes_map or part.type in ("CocoDataset", "CityscapesDataset") or not is_stock(part.type)
    )


def _report_limits(config: ConfigDict, model: ConfigDict, migration: Migration) -> None:
    roi_head = model.dict_at("roi_head") or ConfigDict()
    parts = [part for key in _BOX_PARTS for part in model.dicts_at(key)]
    parts += [part for key in _ROI_BOX_PARTS for part in roi_head.dicts_at(key)]
    check = "compare the detections with `mmmigrate verify --expect`"
    own = {part.type: part for part in (model, *parts) if part.type and not is_stock(part.type)}
    for name, part in own.items():
        message = f"{name} is not mmdet's: only what it inherits from mmdet's classes is made exact"
        migration.report(NOT_EXACT.error(message, part.place("type"), check))
    for settings in head_settings(config, "test_cfg") + head_settings(config, "test_cfg", "rcnn"):
        if _drops_weak_boxes(settings, model):
            _choose_soft_nms(settings["nms"], migration)
        if settings.get("crop_mask"):
            message = "`crop_mask` is no longer read: each mask has the size of the image"
            migration.report(NOT_EXACT.error(message, settings.place("crop_mask")))


def _choose_soft_nms(nms: ConfigDict, migration: Migration) -> None:
    if migration.source <= _LAST_TO_SPARE:
        nms["spare_lone"] = True
    elif not (migration.is_source_named and migration.source == V1):
        message = (
            "soft-NMS of 1.2 drops every box under `min_score`; that of 1.0 kept those that touch no other"
        )
        migration.report(NOT_EXACT.error(message, nms.place("min_score"), "pass --from 1.0 or --from 1.2"))


def _drops_weak_boxes(settings: ConfigDict, model: ConfigDict) -> bool:
    """Whether a box can reach soft-NMS with a score that is already under its `min_score`."""
    if settings.find("nms.type") != "soft_nms":
        return False
    floor, threshold = settings.find("nms.min_score", 0.001), settings.get("score_thr", 0)
    has_centerness = any(head.type in CENTERNESS_HEADS for head in model.dicts_at("bbox_head"))
    return has_centerness or (
        isinstance(floor, (int, float)) and isinstance(threshold, (int, float)) and threshold < floor
    )
