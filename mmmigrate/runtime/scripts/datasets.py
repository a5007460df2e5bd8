"""Building datasets, scoring detections on them, and the base of a script's own dataset."""

from __future__ import annotations

import copy
import os
from functools import partial
from itertools import islice
from typing import Any, Iterator, Sequence

import mmengine
import numpy as np
import torch
from mmdet.datasets import BaseDetDataset, CocoDataset, VOCDataset
from mmdet.evaluation import eval_map
from mmdet.registry import DATASETS
from mmdet.structures import DetDataSample
from mmengine.dataset import pseudo_collate
from mmengine.registry import init_default_scope

from mmmigrate.inspect.own_types import is_carried
from mmmigrate.runtime.carried.results import fill
from mmmigrate.runtime.compat.metrics import CocoMetric
from mmmigrate.runtime.subclassing import with_names


def build_data(cfg: Any, default_args: Any = None, *, filtered: bool = False) -> Any:
    """For `build_dataset`. The dataset has `CLASSES` and `evaluate`, wherever the script takes it.

    Without `test_mode`, 2.x left out the small and the empty images of a test set too. `filtered` does that.
    """
    init_default_scope("mmdet")
    cfg = copy.deepcopy(cfg)
    readers = [cfg]
    for one in readers:  # It grows.
        inner = [] if is_carried(one) else one.get("datasets") or [*filter(None, [one.get("dataset")])]
        readers += inner
        one.update({} if inner else {**(default_args or {}), **one})
        if filtered and not inner:
            one["test_mode"] = False
            one.update({} if is_carried(one) else dict(filter_cfg=dict(filter_empty_gt=True, min_size=32)))
    dataset = DATASETS.build(cfg)
    parts = [dataset]
    for part in parts if not hasattr(dataset, "carried") else ():  # It grows. A carried dataset has its own.
        part.CLASSES, part.evaluate = part.metainfo.get("classes"), partial(evaluate_detections, part)
        parts += getattr(part, "datasets", [part.dataset] if hasattr(part, "dataset") else [])
    return dataset


def make_loader(
    dataset: Any,
    samples_per_gpu: int,
    workers_per_gpu: int,
    num_gpus: int = 1,
    dist: bool = True,
    shuffle: bool = True,
    **_: Any,
) -> Any:
    """For `build_dataloader`, in one process."""
    if dist and mmengine.dist.get_world_size() > 1:
        raise NotImplementedError("for several processes, build the loader with Runner.build_dataloader")
    return torch.utils.data.DataLoader(
        dataset, samples_per_gpu, shuffle, num_workers=workers_per_gpu, collate_fn=pseudo_collate
    )


class MiddleFormatDataset(BaseDetDataset):
    """For `CustomDataset`. A subclass gives `CLASSES` and `load_annotations`, as it did in 2.x."""

    CLASSES: Any = None

    def __init__(self, *arguments: Any, metainfo: Any = None, **keywords: Any) -> None:
        metainfo = {"classes": self.CLASSES, "palette": None, **(metainfo or {})}
        super().__init__(*arguments, metainfo=metainfo, **keywords)

    def load_annotations(self, ann_file: str) -> Any:
        return mmengine.load(ann_file)

    def get_ann_info(self, idx: int) -> Any:
        return self.data_infos[idx]["ann"]

    def load_data_list(self) -> list[dict[str, Any]]:
        self.CLASSES, self.img_prefix = self._metainfo["classes"], self.data_prefix.get("img", "")
        self.data_infos = self.load_annotations(self.ann_file)
        return [
            dict(
                img_id=index,
                img_path=os.path.join(self.img_prefix, info["filename"]),
                width=info.get("width"),
                height=info.get("height"),
                instances=list(self._instances(index)),
            )
            for index, info in enumerate(self.data_infos)
        ]

    def _instances(self, index: int) -> Iterator[dict[str, Any]]:
        try:
            annotations = self.get_ann_info(index)
        except KeyError:  # A test set need not have any.
            if not self.test_mode:
                raise
            return
        for number, (box, label) in enumerate(zip(annotations["bboxes"], annotations["labels"])):
            mask = dict(mask=annotations["masks"][number]) if "masks" in annotations else {}
            yield dict(bbox=list(map(float, box)), bbox_label=int(label), ignore_flag=0, **mask)
        ignored = annotations.get("bboxes_ignore", ())
        for box, label in zip(ignored, annotations.get("labels_ignore", [0] * len(ignored))):
            yield dict(bbox=list(map(float, box)), bbox_label=int(label), ignore_flag=1)

    def filter_data(self) -> list[dict[str, Any]]:
        """CustomDataset left out small images, and kept empty ones whatever it was told."""
        least = 0 if self.test_mode else (self.filter_cfg or {}).get("min_size", 0)
        return [one for one in self.data_list if not least or min(one["width"], one["height"]) >= least]


def evaluate_detections(
    dataset: Any, results: Sequence[Any], metric: Any = None, logger: Any = None, **options: Any
) -> dict[str, Any]:
    """For `dataset.evaluate`: COCO's metrics for a COCO dataset, and mAP for any other."""
    if hasattr(dataset, "carried"):
        given = {} if metric is None else dict(metric=metric)
        return dict(dataset.carried.evaluate(results, logger=logger, **given, **options))
    if hasattr(dataset, "datasets"):
        rest = iter(results)
        each = [
            evaluate_detections(one, [*islice(rest, len(one))], metric, logger, **options)
            for one in dataset.datasets
        ]
        return {f"{index}_{name}": score for index, one in enumerate(each) for name, score in one.items()}
    infos = [dataset.get_data_info(index) for index in range(len(dataset))]
    if len(infos) != len(results):
        raise ValueError(f"there are {len(results)} results for {len(infos)} images")
    if isinstance(dataset, CocoDataset):
        options["outfile_prefix"] = options.pop("jsonfile_prefix", None)
        return _coco_scores(
            CocoMetric(ann_file=dataset.ann_file, metric=metric or "bbox", **options), dataset, infos, results
        )
    if metric not in (None, "mAP", ["mAP"]):
        raise KeyError(f"only mAP is computed for this dataset, not {metric}")
    thresholds, scores = np.atleast_1d(options.pop("iou_thr", 0.5)), {}
    is_voc = isinstance(dataset, VOCDataset)
    mode = "11points" if is_voc and dataset.metainfo.get("dataset_type") == "VOC2007" else "area"
    truths = [_arrays(info["instances"]) for info in infos]
    for threshold in thresholds:
        scores[f"AP{round(threshold * 100):02d}"], _ = eval_map(
            results,
            truths,
            iou_thr=threshold,
            dataset=dataset.metainfo["classes"],
            logger=logger,
            use_legacy_coordinate=is_voc,
            eval_mode=mode,
            **options,
        )
    return {
        **{name: round(one, 3) for name, one in scores.items()},
        "mAP": float(np.mean([*scores.values()])),
    }


def _coco_scores(metric: Any, dataset: Any, infos: list[Any], results: Sequence[Any]) -> dict[str, Any]:
    metric.dataset_meta = dataset.metainfo
    for info, result in zip(infos, results):
        sample = DetDataSample(
            metainfo=dict(img_id=info["img_id"], ori_shape=(info["height"], info["width"]))
        )
        fill(sample, result, "cpu")
        metric.process({}, [sample.to_dict()])
    # 2.x kept four digits, gave no score for each class, and repeated the scores as one text.
    compute = with_names(CocoMetric.compute_metrics, round=lambda value, _: round(value, 4))
    scores = {
        name: one for name, one in compute(metric, metric.results).items() if not name.endswith("_precision")
    }
    for kind in ("bbox", "segm"):
        row = [scores.get(f"{kind}_mAP{size}") for size in ("", "_50", "_75", "_s", "_m", "_l")]
        if None not in row:
            scores[f"{kind}_mAP_copypaste"] = " ".join(f"{one:.4f}" for one in row)
    return scores


def _arrays(instances: list[dict[str, Any]]) -> dict[str, Any]:
    arrays = {}
    for suffix, flag in (("", False), ("_ignore", True)):
        chosen = [one for one in instances if bool(one["ignore_flag"]) == flag]
        arrays[f"bboxes{suffix}"] = np.array([one["bbox"] for one in chosen], np.float32).reshape(-1, 4)
        arrays[f"labels{suffix}"] = np.array([one["bbox_label"] for one in chosen], np.int64)
    return arrays
