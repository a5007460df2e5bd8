"""From `evaluation` and each dataset's `evaluate` method to evaluators."""

from __future__ import annotations

import math
import posixpath
from typing import Any

from mmmigrate.inspect.datasets import datasets, leaf_datasets
from mmmigrate.inspect.exact import wrapped
from mmmigrate.knowledge.datasets import DATASETS
from mmmigrate.rules.edits import is_off
from mmmigrate.rules.rule import BEHAVIOUR_DIFFERS, Migration, rule
from mmmigrate.rules.v2_to_v3.reports import PARTIAL_CONFIG, drop_setting
from mmmigrate.source.tree import ConfigDict, Opaque, as_list, clone, replacing

# What the `loops` and `default-hooks` rules take from `evaluation`. The rest was for the dataset.
LOOP_KEYS = ("interval", "start", "dynamic_intervals", "by_epoch")
BEST_KEYS = ("save_best", "rule", "greater_keys", "less_keys", "out_dir", "file_client_args")

_TABLE_THRESHOLDS = 6
_COCO = ("metric", "classwise", "proposal_nums", "iou_thrs", "metric_items", "outfile_prefix")
_ARGUMENTS = {
    "CocoMetric": _COCO,
    "LVISMetric": _COCO,
    "CocoOccludedSeparatedMetric": (*_COCO, "score_thr", "iou_thr"),
    "CocoPanopticMetric": ("classwise", "nproc", "outfile_prefix"),
    "CityScapesMetric": ("outfile_prefix",),
    "VOCMetric": ("metric", "iou_thrs", "scale_ranges", "proposal_nums"),
    "OpenImagesMetric": ("iou_thrs", "ioa_thrs", "scale_ranges", "use_group_of"),
}
_FROM_DATASET = {
    "OpenImagesMetric": ("get_supercategory", "filter_labels"),
    "CocoOccludedSeparatedMetric": ("occluded_ann", "separated_ann"),
}
_PREFIXES = {
    "CocoMetric": "coco",
    "CocoOccludedSeparatedMetric": "coco",
    "LVISMetric": "lvis",
    "CocoPanopticMetric": "coco_panoptic",
    "CityScapesMetric": "cityscapes",
    "VOCMetric": "pascal_voc",
    "OpenImagesMetric": "openimages",
}


@rule("evaluators", since="3.0")
def make_evaluators(config: ConfigDict, migration: Migration) -> None:
    """Datasets no longer evaluate. A metric does, with its own copy of the annotation file's name.

    VOC's AP method no longer follows the dataset's year, so it is written out.
    """
    migration.is_static(config, "evaluation")
    evaluation = config.dict_at("evaluation") or ConfigDict()
    options = ConfigDict()
    for key in [key for key in evaluation if key not in (*LOOP_KEYS, *BEST_KEYS)]:
        evaluation.move(key, options)
    if not leaf_datasets(config, "val", "test"):
        if options:
            message = "the metric's settings are dropped: there is no dataset to evaluate"
            migration.report(PARTIAL_CONFIG.error(message, config.place("evaluation")))
        return
    migration.is_static(options, "metric")
    options.rename("jsonfile_prefix", "outfile_prefix")
    drop_setting(
        migration, options, "tmpdir", "3.x picks the folder that it gathers results in", severity="note"
    )
    reason = "add SyncBuffersHook to `custom_hooks` if each GPU should evaluate with the same statistics"
    drop_setting(migration, options, "broadcast_bn_buffer", reason, harmless=(False,), severity="note")
    used = {"metric", "gpu_collect"}
    for split in ("val", "test"):
        groups = [
            _metrics(dataset, clone(options), used, migration) for dataset in leaf_datasets(config, split)
        ]
        if groups:
            evaluator = _join(groups, datasets(config, split)[0])
            config.put(f"{split}_evaluator", evaluator, at="evaluation")
            if split == "val":
                _name_best(evaluation, groups[0], several="metrics" in evaluator)
    for key in [key for key in options if key not in used]:
        drop_setting(migration, options, key, "3.x's metric for this dataset has no such argument")
    for dataset in leaf_datasets(config):
        dataset.discard("ins_ann_file", *_FROM_DATASET.get(_stock_metric(dataset), ()))
        if dataset.type == "OccludedSeparatedCocoDataset":
            dataset["type"] = replacing(dataset["type"], "CocoDataset")


def _stock_metric(dataset: ConfigDict) -> str:
    return DATASETS[dataset["type"]].metric if dataset.type in DATASETS else ""


def _join(groups: list[list[ConfigDict]], outermost: ConfigDict) -> Any:
    each = [group[0] if len(group) == 1 else group for group in groups]
    if len(each) == 1 or is_off(outermost.get("separate_eval")):
        return each[0]
    return dict(type="MultiDatasetsEvaluator", metrics=each, dataset_prefixes=[*map(str, range(len(each)))])


def _metrics(
    dataset: ConfigDict, options: ConfigDict, used: set[str], migration: Migration
) -> list[ConfigDict]:
    names = as_list(options.get("metric"))
    kind = _stock_metric(dataset) or _guess(dataset, names, migration)
    kinds = [kind]
    if kind == "CocoPanopticMetric" or "cityscapes" in names:
        special = "CocoPanopticMetric" if kind == "CocoPanopticMetric" else "CityScapesMetric"
        ordinary = [name for name in names if name not in ("PQ", "pq", "cityscapes")]
        kinds = [special] * (len(ordinary) < len(names) or not names) + ["CocoMetric"] * bool(ordinary)
        options["metric"] = ordinary
    return [_metric(kind, dataset, clone(options), used, migration) for kind in kinds]


def _guess(dataset: ConfigDict, names: list[Any], migration: Migration) -> str:
    file = dataset.get("ann_file")
    is_json = not isinstance(file, str) or file.endswith(".json")
    kind = "VOCMetric" if "mAP" in names or "recall" in names or not (names or is_json) else "CocoMetric"
    if dataset.type:
        message = f"3.x does not call {dataset.type}.evaluate, so {kind} evaluates it"
        fix = "check that it scores as the class did; or move the class too, with `mmmigrate project`"
        migration.report(BEHAVIOUR_DIFFERS.error(message, dataset.place("type"), fix))
    return kind


def _metric(
    kind: str, dataset: ConfigDict, options: ConfigDict, used: set[str], migration: Migration
) -> ConfigDict:
    metric = ConfigDict(type=kind)
    if kind in ("VOCMetric", "OpenImagesMetric"):
        used.update(("iou_thr", "ioa_thr") if kind == "OpenImagesMetric" else ("iou_thr",))
        options.rename("iou_thr", "iou_thrs")
        options.rename("ioa_thr", "ioa_thrs")
    elif kind == "CityScapesMetric":
        metric["seg_prefix"] = _cityscapes_labels(dataset, migration)
        metric["outfile_prefix"] = "work_dirs/cityscapes_metric"
    else:
        is_instances = dataset.type == "CocoPanopticDataset" and kind == "CocoMetric"
        key = "ins_ann_file" if is_instances else "ann_file"
        metric["ann_file"] = dataset.get(key) if is_instances else _path(dataset, key, migration)
        if kind == "CocoPanopticMetric":
            metric["seg_prefix"] = _path(dataset, "seg_prefix", migration)
        if "backend_args" in dataset:
            metric["backend_args"] = clone(dataset["backend_args"])
    if "metric" in _ARGUMENTS[kind] and kind != "CocoOccludedSeparatedMetric":
        metric["metric"] = "mAP" if kind == "VOCMetric" else "bbox"
    used.update(_ARGUMENTS[kind])
    for key in _ARGUMENTS[kind]:
        options.move(key, metric)
    for key in _FROM_DATASET.get(kind, ()):
        dataset.move(key, metric)
    if options.get("gpu_collect") is True:
        metric["collect_device"] = "gpu"
    _bear_new_numpy(metric, migration)
    if metric.get("classwise") and kind != "LVISMetric":
        _repeat_thresholds(metric, migration)
    if kind == "VOCMetric":
        _match_voc(metric, dataset, migration)
    elif (dataset.type or "").startswith("Objects365V1"):
        # This dataset numbers its classes in the order of their ids.
        metric["sort_categories"] = True
    return metric


def _bear_new_numpy(metric: ConfigDict, migration: Migration) -> None:
    names = [name for name in as_list(metric.get("metric")) if name in ("proposal_fast", "recall")]
    if names:
        message = f"with numpy 1.24 or later, mmdet stops with a ValueError when it computes {names[0]!r}"
        if metric.type in ("CocoMetric", "VOCMetric"):
            migration.mend(metric, message, metric.place("metric"))
        else:
            migration.report(
                BEHAVIOUR_DIFFERS.error(message, metric.place("metric"), "use metric='proposal'")
            )


def _repeat_thresholds(metric: ConfigDict, migration: Migration) -> None:
    """The table of classes reads the first and the sixth threshold. Repeating them all keeps their mean."""
    thresholds = metric.get("iou_thrs")
    if isinstance(thresholds, (list, tuple)) and 0 < len(thresholds) < _TABLE_THRESHOLDS:
        message = (
            f"`iou_thrs` is repeated, because with `classwise` 3.x stops at fewer than {_TABLE_THRESHOLDS}\n"
            "The scores are the same. In the table of classes, only the column mAP is for your thresholds."
        )
        migration.report(BEHAVIOUR_DIFFERS.note(message, metric.place("iou_thrs")))
        metric["iou_thrs"] = replacing(
            thresholds, list(thresholds) * math.ceil(_TABLE_THRESHOLDS / len(thresholds))
        )


def _match_voc(metric: ConfigDict, dataset: ConfigDict, migration: Migration) -> None:
    is_voc = dataset.type == "VOCDataset"
    if is_voc:
        migration.is_static(dataset, "img_prefix", "data_root")
        # 2.x's VOCDataset accepted this and did not use it.
        drop_setting(migration, metric, "scale_ranges", "2.x did not use it either", severity="note")
    elif dataset.type in DATASETS and not (migration.becomes_exact or wrapped(migration.original)):
        difference = f"3.x's VOCMetric counts boxes one pixel wider and taller than {dataset.type} did"
        if migration.mend(metric, difference, dataset.place("type")):
            metric["use_legacy_coordinate"] = False
    folders = (dataset.get("data_root"), dataset.get("img_prefix"))
    is_2007 = is_voc and any(isinstance(folder, str) and "VOC2007" in folder for folder in folders)
    metric["eval_mode"] = "11points" if is_2007 else "area"


def _path(dataset: ConfigDict, key: str, migration: Migration) -> Any:
    """A path of the dataset with `data_root` before it, which metrics do not add."""
    root, path = dataset.get("data_root"), dataset.get(key)
    if not root or (isinstance(path, str) and (path.startswith("/") or path[1:3] in (":/", ":\\"))):
        return path
    if isinstance(root, str) and isinstance(path, str):
        return posixpath.join(root, path)
    if isinstance(root, Opaque) or isinstance(path, Opaque):
        message = f"the evaluator's `{key}` lacks `data_root`, which is known only when the config runs"
        fix = f"join `data_root` to the evaluator's `{key}`"
        migration.report(BEHAVIOUR_DIFFERS.error(message, dataset.place("data_root"), fix))
    return path


def _cityscapes_labels(dataset: ConfigDict, migration: Migration) -> Any:
    images = _path(dataset, "img_prefix", migration)
    if isinstance(images, str):
        return images.replace("leftImg8bit", "gtFine")
    migration.is_static(dataset, "img_prefix")
    return None


def _name_best(evaluation: ConfigDict, metrics: list[ConfigDict], several: bool) -> None:
    """Give `save_best` the name that 3.x logs the score under."""
    old = evaluation.get("save_best")
    if not isinstance(old, str):
        return
    number, name = "0/" * several, str(old)
    if several and name.partition("_")[0].isdigit():
        number, name = name.partition("_")[0] + "/", name.partition("_")[2]
    metric = metrics[-1] if name.startswith(("bbox", "segm", "AR")) else metrics[0]
    if name == "auto":
        # 'auto' is the first score, and 3.x puts those of the classes first.
        first = (as_list(metric.get("metric")) or [None])[0]
        if not (metric.get("classwise") and first in ("bbox", "segm")):
            return
        items = [] if metric.type == "LVISMetric" else as_list(metric.get("metric_items")) or ["mAP"]
        name = f"{first}_{items[0] if items else 'AP'}"
    evaluation["save_best"] = replacing(old, f"{number}{_PREFIXES[metric['type']]}/{name}")
