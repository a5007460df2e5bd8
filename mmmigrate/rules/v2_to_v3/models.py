"""Smaller changes to detectors and their parts."""

from __future__ import annotations

from mmmigrate.inspect.datasets import leaf_datasets
from mmmigrate.inspect.exact import wrapped
from mmmigrate.rules.edits import is_off
from mmmigrate.rules.rule import BEHAVIOUR_DIFFERS, Migration, rule
from mmmigrate.rules.v2_to_v3.pipelines import steps
from mmmigrate.source.tree import ConfigDict, as_list, is_number, is_pair, replacing, walk

_RENAMED_TYPES = {
    "AscendAnchorHead": "AnchorHead",
    "AscendRetinaHead": "RetinaHead",
    "AscendSSDHead": "SSDHead",
    "AscendMaxIoUAssigner": "MaxIoUAssigner",
}
_RENAMED_ARGUMENTS = {
    "CenterNetHead": {"in_channel": "in_channels", "feat_channel": "feat_channels"},
    "CTResNetNeck": {"in_channel": "in_channels"},
}
_UNUSED_ARGUMENTS = {"NASFPN": "add_extra_convs"}
_OTHER_ROI_HEADS = {
    "MaskScoringRoIHead": "3.x reports the mask score of Mask Scoring R-CNN in place of the box score",
    "HybridTaskCascadeRoIHead": "3.x takes HTC's masks from the last stage, where 2.x averaged all stages",
}


@rule("model-arguments", since="3.0")
def rename_model_arguments(config: ConfigDict, migration: Migration) -> None:
    """A few parts have new names for their arguments, or no longer accept those that they never used."""
    for part in walk(config.get("model")):
        kind = part.type
        if kind is None:
            continue
        if kind in _RENAMED_TYPES:
            part["type"] = replacing(kind, _RENAMED_TYPES[kind])
        for old, new in _RENAMED_ARGUMENTS.get(kind, {}).items():
            part.rename(old, new)
        if kind == "CascadeRPNHead" and config.find("model.type") == "RPN":
            # Two-stage detectors pass it on their own.
            part.setdefault("num_classes", 1)
        if kind in _UNUSED_ARGUMENTS:
            part.discard(_UNUSED_ARGUMENTS[kind])
        if (kind == "HourglassNet" or kind.endswith("RoIHead")) and part.get("pretrained") is None:
            part.discard("pretrained")


@rule("mmpretrain", since="3.0")
def use_mmpretrain(config: ConfigDict, migration: Migration) -> None:
    """MMClassification is now MMPreTrain."""
    for part in walk(config.get("model")):
        if (part.type or "").startswith("mmcls."):
            part["type"] = _in_mmpretrain(part["type"])
    custom = config.dict_at("custom_imports") or ConfigDict()
    if isinstance(custom.get("imports"), list):
        custom["imports"][:] = map(_in_mmpretrain, custom["imports"])
    elif "imports" in custom:
        custom["imports"] = _in_mmpretrain(custom["imports"])


def _in_mmpretrain(name: object) -> object:
    if isinstance(name, str) and name.partition(".")[0] == "mmcls":
        return replacing(name, "mmpretrain" + name[len("mmcls") :])
    return name


@rule("yolox-sizes", since="3.0", types={"YOLOX"})
def move_random_sizes(model: ConfigDict, migration: Migration) -> None:
    """The preprocessor draws YOLOX's training sizes, and counts them in pixels."""
    preprocessor = model.dict_at("data_preprocessor")
    if preprocessor and any(
        item.type == "BatchSyncRandomResize" for item in preprocessor.dicts_at("batch_augments")
    ):
        return
    known = migration.is_static(model, "size_multiplier", "random_size_range")
    unit, span = model.get("size_multiplier", 32), model.get("random_size_range", (15, 25))
    if not (known and is_number(unit) and is_pair(span)):
        return
    resize = ConfigDict(type="BatchSyncRandomResize", random_size_range=(span[0] * unit, span[1] * unit))
    resize.update(size_divisor=unit, interval=10)
    model.move("random_size_interval", resize, "interval")
    # 3.x measures the batch in place of `input_size`.
    model.discard("input_size", "size_multiplier", "random_size_range")
    if preprocessor is None:
        preprocessor = model.setdefault("data_preprocessor", dict(type="DetDataPreprocessor"))
    preprocessor["batch_augments"] = [*as_list(preprocessor.get("batch_augments")), resize]


@rule("yolact-segm-head", since="3.0", types={"YOLACT"})
def fold_segm_head(model: ConfigDict, migration: Migration) -> None:
    """YOLACT's segmentation head is a branch of its mask head, and its mask threshold is a setting."""
    migration.is_static(model, "segm_head", "mask_head", "test_cfg")
    segm, mask = model.dict_at("segm_head"), model.dict_at("mask_head")
    if segm is None or mask is None or segm.type != "YOLACTSegmHead":
        return
    mask["with_seg_branch"] = True
    segm.move("loss_segm", mask)
    del model["segm_head"]
    for settings in model.dicts_at("test_cfg"):
        settings.update(mask_thr=0.5, mask_thr_binary=0.5)


@rule("panoptic-test-cfg", since="3.0", types={"PanopticFPN", "TwoStagePanopticSegmentor"})
def move_panoptic_thresholds(model: ConfigDict, migration: Migration) -> None:
    """The RoI head picks the instances to fuse, so their thresholds move from `panoptic` to `rcnn`."""
    migration.is_static(model, "test_cfg")
    panoptic, rcnn = model.dict_at("test_cfg.panoptic"), model.dict_at("test_cfg.rcnn")
    if panoptic is not None and rcnn is not None:
        for key in ("score_thr", "nms", "max_per_img"):
            panoptic.move(key, rcnn)
        # Masks were cut at the value in `rcnn` all along.
        panoptic.discard("mask_thr_binary")
    head = model.dict_at("semantic_head")
    if head is not None and head.type == "PanopticFPNHead":
        for old, new in (("fg_range", "num_things_classes"), ("bg_range", "num_stuff_classes")):
            if is_pair(head.get(old)):
                head[new] = head[old][1] - head[old][0] + 1
            if migration.is_static(head, old):
                head.discard(old)
        head.discard("num_classes")


@rule("changed-detectors", since="3.0")
def mend_changed_detectors(config: ConfigDict, migration: Migration) -> None:
    """Some detectors predict something else in 3.x, and only a subclass undoes that."""
    model = config.dict_at("model") or ConfigDict()
    head = model.dict_at("roi_head") or ConfigDict()
    # Exact geometry has these subclasses itself.
    is_exact = migration.becomes_exact or wrapped(migration.original)
    if head.type in _OTHER_ROI_HEADS and head.get("mask_head") and not is_exact:
        migration.mend(head, _OTHER_ROI_HEADS[head["type"]])
    settings, queries = (
        model.dict_at("test_cfg.rcnn") or ConfigDict(),
        model.find("rpn_head.num_proposals", 100),
    )
    if (
        head.type == "SparseRoIHead"
        and head.get("mask_head")
        and settings.get("max_per_img", queries) != queries
    ):
        difference = "3.x's QueryInst stops when it predicts, unless `max_per_img` equals `num_proposals`"
        migration.mend(head, difference, settings.place("max_per_img"))
    if isinstance(model.get("teacher_config"), str):
        message = f"the teacher's config {str(model['teacher_config'])!r} must be one for 3.x as well"
        fix = "migrate that config too, and name the result here; `mmmigrate project` does both"
        migration.report(BEHAVIOUR_DIFFERS.error(message, model.place("teacher_config"), fix))


@rule("changed-losses", since="3.0")
def mend_changed_losses(config: ConfigDict, migration: Migration) -> None:
    """Some detectors train towards other targets in 3.x, and only a subclass undoes that."""
    training = leaf_datasets(config, "train")
    has_empty_images = any(is_off(dataset.get("filter_empty_gt")) for dataset in training) or any(
        step.transform.get("allow_negative_crop") for step in steps(config, "RandomCrop")
    )
    for part in walk(config.get("model")) if training else ():
        if part.type == "RegionAssigner":
            migration.mend(part, "3.x's RegionAssigner ignores other anchors than that of 2.x")
        elif part.type == "SparseRoIHead" and part.get("mask_head"):
            migration.mend(
                part, "3.x clips proposals to the batch, not to their image, for QueryInst's mask loss"
            )
        elif part.type == "MaskPseudoSampler" and has_empty_images:
            migration.mend(
                part, "3.x counts an image with no object as one mask when it averages the mask losses"
            )
