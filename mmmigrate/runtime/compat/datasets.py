"""Datasets and their wrappers."""

from __future__ import annotations

import os
from collections import defaultdict
from types import SimpleNamespace
from typing import Any, Iterator

import mmengine
import numpy as np
from mmdet import datasets
from mmdet.registry import DATASETS

from mmmigrate.knowledge.compat import PROPOSAL_DATASETS
from mmmigrate.runtime.subclassing import registered, twin


class _OldProposals(datasets.BaseDetDataset):
    """A proposal file of 2.x is a list of arrays in the order of the images. One of 3.x is read too."""

    def load_proposals(self) -> None:
        path = os.path.join(self.data_root or "", self.proposal_file)
        listed = mmengine.load(path, backend_args=self.backend_args)
        if isinstance(listed, dict):
            super().load_proposals()
            return
        if len(listed) != len(self.data_list):
            raise ValueError(f"{path} has proposals for {len(listed)} images, not for {len(self.data_list)}")
        for image, rows in zip(self.data_list, listed):
            image["proposals"] = dict(bboxes=rows[:, :4] if len(rows) else np.zeros((1, 4)))


for _name in PROPOSAL_DATASETS:
    _kind = type(_name, (_OldProposals, getattr(datasets, _name)), {"__module__": __name__})
    globals()[_name] = registered(DATASETS)(_kind)  # Workers that are spawned find it by this name.


@registered(DATASETS)
class CustomDataset(_OldProposals):
    """The "middle format" of 2.x: a list with each image's `filename`, `width`, `height` and `ann`."""

    def load_data_list(self) -> list[Any]:
        return [self._image(*entry) for entry in enumerate(mmengine.load(self.ann_file))]

    def _image(self, number: int, entry: Any) -> Any:
        truth = entry.get("ann", {})
        instances = [
            dict(bbox=[*map(float, box)], bbox_label=int(label), ignore_flag=flag)
            for flag, ending in enumerate(("", "_ignore"))
            if (boxes := truth.get(f"bboxes{ending}")) is not None
            for box, label in zip(boxes, truth.get(f"labels{ending}", [-1] * len(boxes)))
        ]
        path = os.path.join(self.data_prefix["img"], entry["filename"])
        return dict(
            img_id=number, img_path=path, width=entry["width"], height=entry["height"], instances=instances
        )

    def filter_data(self) -> list[Any]:
        """2.x kept the images with no objects, whatever `filter_empty_gt` said."""
        least = 0 if self.test_mode else (self.filter_cfg or {}).get("min_size", 0)
        return [image for image in self.data_list if min(image["width"], image["height"]) >= least]


def _categories(dataset: Any) -> Iterator[list[Any]]:
    """For each image, those that 2.x counted: of a file in COCO's format, also what `classes` leaves out."""
    if isinstance(dataset, mmengine.dataset.ConcatDataset):
        for member in dataset.datasets:
            yield from _categories(member)
    elif isinstance(dataset, mmengine.dataset.RepeatDataset):
        yield from list(_categories(dataset.dataset)) * dataset.times
    elif isinstance(dataset, datasets.CocoDataset) and not isinstance(dataset, datasets.CocoPanopticDataset):
        found = defaultdict(list)
        for one in mmengine.load(dataset.ann_file, "json", backend_args=dataset.backend_args)["annotations"]:
            found[one["image_id"]].append(one["category_id"])
        yield from (found[dataset.get_data_info(index)["img_id"]] for index in range(len(dataset)))
    else:
        yield from map(dataset.get_cat_ids, range(len(dataset)))


@registered(DATASETS)
class ClassBalancedDataset(mmengine.dataset.ClassBalancedDataset):
    def _get_repeat_factors(self, dataset: Any, repeat_thr: float) -> Any:
        counted = twin(self, dataset=SimpleNamespace(get_cat_ids=list(_categories(dataset)).__getitem__))
        return super(ClassBalancedDataset, counted)._get_repeat_factors(dataset, repeat_thr)
