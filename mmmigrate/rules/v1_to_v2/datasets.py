"""Datasets, which did their own loading and augmentation until 1.0."""

from __future__ import annotations

from typing import Any

from mmmigrate.inspect.datasets import leaf_datasets
from mmmigrate.knowledge.datasets import SPLITS
from mmmigrate.rules.edits import drop_overruled
from mmmigrate.rules.rule import BEHAVIOUR_DIFFERS, NO_EQUIVALENT, Migration, rule
from mmmigrate.source.tree import ConfigDict, replacing, walk

_AUGMENTATIONS = {
    "photo_metric_distortion": "PhotoMetricDistortion",
    "expand": "Expand",
    "random_crop": "MinIoURandomCrop",
}
# These decide which steps there are, so they have to be known.
_SWITCHES = ("img_norm_cfg", "extra_aug", "with_mask", "with_crowd", "with_label", "with_semantic_seg")
OLD_ARGUMENTS = (
    *_SWITCHES,
    "img_scale",
    "multiscale_mode",
    "size_divisor",
    "num_max_proposals",
    "flip_ratio",
    "seg_scale_factor",
    "resize_keep_ratio",
    "skip_img_without_anno",
)


@rule("samples-per-gpu", since="2.0")
def rename_imgs_per_gpu(config: ConfigDict, migration: Migration) -> None:
    """`imgs_per_gpu` is called `samples_per_gpu`."""
    data = config.dict_at("data")
    if data is None or "imgs_per_gpu" not in data:
        return
    if "samples_per_gpu" in data:
        # Given both, mmdet trains with the old one.
        drop_overruled(migration, data, "samples_per_gpu", data, "imgs_per_gpu", as_before=True)
    data.rename("imgs_per_gpu", "samples_per_gpu")


@rule("label-numbers", since="2.0")
def report_stored_labels(config: ConfigDict, migration: Migration) -> None:
    """Labels count from 0, where 1.x counted from 1. CustomDataset reads them from its file as they are."""
    stored = [dataset for dataset in leaf_datasets(config) if dataset.type == "CustomDataset"]
    if stored and migration.model_is_v1:
        message = (
            "labels count from 0 now, and CustomDataset takes them from `ann_file` as they are\n"
            "With the labels of 1.x each class is learnt as the next one, and the last as the background."
        )
        fix = "subtract 1 from `labels` and `labels_ignore` in the annotation files"
        migration.report(BEHAVIOUR_DIFFERS.error(message, stored[0].place("type"), fix))


@rule("dataset-pipeline", since="2.0")
def make_pipelines(config: ConfigDict, migration: Migration) -> None:
    """A dataset is given a `pipeline` of transforms, in place of 0.6's arguments for each of them."""
    for split in SPLITS:
        for dataset in leaf_datasets(config, split):
            if "pipeline" in dataset or "img_scale" not in dataset or "img_norm_cfg" not in dataset:
                continue
            if split == "train" and migration.is_static(dataset, *_SWITCHES):
                _report_other_augmentations(dataset, migration)
                dataset["pipeline"] = _train_pipeline(dataset, _uses_ignored_boxes(config))
            elif split != "train" and migration.is_static(dataset, "img_norm_cfg", "flip_ratio"):
                dataset["pipeline"] = _test_pipeline(dataset)
            else:
                continue
            dataset.discard(*OLD_ARGUMENTS)


def _report_other_augmentations(dataset: ConfigDict, migration: Migration) -> None:
    """Forks added their own to `extra_aug`."""
    extra = dataset.dict_at("extra_aug")
    if extra is None:
        lost = [(dataset, "extra_aug")]
    else:
        lost = [(extra, key) for key in extra if key not in _AUGMENTATIONS or extra.dict_at(key) is None]
    for holder, key in lost:
        if holder.get(key):
            message = f"`{key}` is not written as one of 0.6's augmentations, so the pipeline lacks it"
            migration.report(NO_EQUIVALENT.error(message, holder.place(key), "add it to `pipeline` by hand"))


def _uses_ignored_boxes(config: ConfigDict) -> bool:
    parts = walk([config.get("train_cfg"), config.get("model")])
    return any(part.get("ignore_iof_thr", -1) not in (-1, 0) for part in parts)


def _step(type_name: str, dataset: ConfigDict, **arguments: tuple[str, Any]) -> ConfigDict:
    """A transform, each of whose arguments is an argument of the dataset or else its old default."""
    step = ConfigDict(type=type_name)
    for new, (old, default) in arguments.items():
        dataset.move(old, step, new)
        step.setdefault(new, default)
    return step


def _typed(type_name: str, arguments: Any) -> ConfigDict:
    step = ConfigDict(type=type_name)
    step.update(arguments if isinstance(arguments, ConfigDict) else {})
    return step


def _proposal_steps(dataset: ConfigDict) -> list[ConfigDict]:
    if dataset.get("proposal_file") is None:
        return []
    return [_step("LoadProposals", dataset, num_max_proposals=("num_max_proposals", 1000))]


def _normalize_and_pad(dataset: ConfigDict) -> list[ConfigDict]:
    steps = [_typed("Normalize", dataset["img_norm_cfg"])]
    for key, default in (("mean", (0, 0, 0)), ("std", (1, 1, 1))):
        steps[0].setdefault(key, default)
    if dataset.get("size_divisor") is not None:
        steps.append(_step("Pad", dataset, size_divisor=("size_divisor", None)))
    return steps


def _train_pipeline(dataset: ConfigDict, uses_ignored_boxes: bool) -> list[Any]:
    proposals = _proposal_steps(dataset)
    wanted = {
        "img": True,
        "proposals": proposals,
        "gt_bboxes": True,
        "gt_labels": dataset.get("with_label", True),
        "gt_bboxes_ignore": dataset.get("with_crowd", True) and uses_ignored_boxes,
        "gt_masks": dataset.get("with_mask", True),
        "gt_semantic_seg": dataset.get("with_semantic_seg", False),
    }
    load, annotations = (
        ConfigDict(type="LoadImageFromFile"),
        ConfigDict(type="LoadAnnotations", with_bbox=True),
    )
    extra = dataset.dict_at("extra_aug")
    if extra is not None:
        load["to_float32"] = True
    augment = [
        _typed(name, extra[key])
        for key, name in _AUGMENTATIONS.items()
        if extra and extra.dict_at(key) is not None
    ]
    if not wanted["gt_labels"] and not augment:
        annotations["with_label"] = False
    if wanted["gt_masks"]:
        annotations["with_mask"] = True
    resize = _step("Resize", dataset, img_scale=("img_scale", None), keep_ratio=("resize_keep_ratio", True))
    if isinstance(resize["img_scale"], list):
        resize["multiscale_mode"] = dataset.get("multiscale_mode", "value")
    steps = [load, *proposals, annotations, *augment, resize]
    steps += [_step("RandomFlip", dataset, flip_ratio=("flip_ratio", 0.0)), *_normalize_and_pad(dataset)]
    if wanted["gt_semantic_seg"]:
        annotations["with_seg"] = True
        steps.append(_step("SegRescale", dataset, scale_factor=("seg_scale_factor", 1)))
    keys = [key for key, is_wanted in wanted.items() if is_wanted]
    return [*steps, ConfigDict(type="DefaultFormatBundle"), ConfigDict(type="Collect", keys=keys)]


def _test_pipeline(dataset: ConfigDict) -> list[Any]:
    proposals = _proposal_steps(dataset)
    resize = _step("Resize", dataset, keep_ratio=("resize_keep_ratio", True))
    steps = [resize, ConfigDict(type="RandomFlip"), *_normalize_and_pad(dataset)]
    steps.append(ConfigDict(type="ImageToTensor", keys=["img"]))
    if proposals:
        steps.append(ConfigDict(type="ToTensor", keys=["proposals"]))
        steps.append(ConfigDict(type="ToDataContainer", fields=[dict(key="proposals", stack=False)]))
    steps.append(ConfigDict(type="Collect", keys=["img", "proposals"] if proposals else ["img"]))
    augment = _step("MultiScaleFlipAug", dataset, img_scale=("img_scale", None))
    # At test time any ratio above zero meant testing on the flipped image too.
    augment.update(flip=bool(dataset.get("flip_ratio")), transforms=steps)
    return [ConfigDict(type="LoadImageFromFile"), *proposals, augment]


@rule(
    "early-transforms",
    since="2.0",
    types={"LoadAnnotations", "SegResizeFlipPadRescale", "LoadMultiChannelImageFromFiles"},
)
def update_early_transforms(step: ConfigDict, migration: Migration) -> None:
    """The dataset skips empty images, Resize, RandomFlip and Pad handle semantic maps themselves, and
    multi-channel images are no longer loaded as floats by default."""
    if step.type == "LoadAnnotations":
        step.discard("skip_img_without_anno")
    elif step.type == "SegResizeFlipPadRescale":
        step["type"] = replacing(step["type"], "SegRescale")
    elif migration.model_is_v1:
        step.setdefault("to_float32", True)
