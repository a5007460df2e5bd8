"""A 2.x dataset with its pipeline and its `evaluate`, behind the interfaces of 3.x."""

from __future__ import annotations

import copy
import inspect
import weakref
from functools import cached_property
from typing import Any, Mapping, Sequence

import numpy as np
from mmengine import ConfigDict, MMLogger
from mmengine.evaluator import BaseMetric

from . import batches, early, package, results

# mmengine hands a metric nothing of its dataset but the metainfo, which holds the key to this table.
_TEST_SETS: weakref.WeakValueDictionary[int, Dataset] = weakref.WeakValueDictionary()
_KEY = "carried_dataset"


def _with_flips(transforms: Sequence[Any]) -> list[Any]:
    return [dict(step, flip=True) if step["type"] == "MultiScaleFlipAug" else step for step in transforms]


class Pipeline:
    """Runs a 2.x test pipeline on one image, for `inference_detector` and `DetInferencer`."""

    def __init__(self, transforms: Sequence[Any], flip: bool = False) -> None:
        self.transforms = _with_flips(transforms) if flip else list(transforms)

    @cached_property
    def _steps(self) -> list[Any]:
        compose = package.carried("mmdet.datasets.pipelines.compose").Compose
        return list(compose(copy.deepcopy(self.transforms)).transforms)

    def __call__(self, given: Mapping[str, Any]) -> dict[str, Any]:
        path, steps = given.get("img_path"), self._steps
        fields: Any = dict(img_info=dict(filename=path), img_prefix=None)
        if path is None:
            image, steps = given["img"], steps[1:]
            if getattr(self._steps[0], "to_float32", False):
                image = image.astype(np.float32)
            fields = dict(img=image, img_fields=["img"], img_shape=image.shape, ori_shape=image.shape)
            fields.update(filename=None, ori_filename=None)
        for step in steps:
            fields = step(fields)
        packed = batches.pack(fields)
        packed["data_samples"].set_metainfo(dict(img_id=given.get("img_id", 0)))
        return packed


def _readers(settings: Any) -> list[Any]:
    """The settings of the datasets that read annotations, from inside any wrappers."""
    if isinstance(settings, (list, tuple)):
        return [reader for one in settings for reader in _readers(one)]
    inner = None if "ann_file" in settings else settings.get("dataset") or settings.get("datasets")
    return _readers(inner) if inner else [settings]


def _unwrap_pipeline(settings: Any) -> None:
    """A test set has its pipeline inside a `Pipeline`, where mmdet's inference functions can run it."""
    steps = settings.get("pipeline") or [{}]
    if isinstance(steps[-1], Mapping) and steps[-1].get("type") == f"{package.NAME}.ImageTransform":
        del settings["pipeline"]  # A dataset of 0.6 prepares its images itself.
    if not any(step.get("type") == f"{package.NAME}.Pipeline" for step in steps if isinstance(step, Mapping)):
        return
    if len(steps) != 2:
        raise ValueError(f"put further transforms inside {package.NAME}.Pipeline, in the form of 2.x")
    wrapper = settings.pop("pipeline")[1]
    for reader in _readers(settings):
        own = reader.get("pipeline", wrapper["transforms"])
        reader["pipeline"] = _with_flips(own) if wrapper.get("flip") else own


class Dataset:
    def __init__(self, name: str, /, lazy_init: bool = False, **settings: Any) -> None:
        self._settings = ConfigDict(copy.deepcopy(settings), type=name)
        self._is_test = self._settings.pop("test_mode", False)
        _unwrap_pipeline(self._settings)
        if not lazy_init:
            self.full_init()

    def full_init(self) -> None:
        if "carried" not in self.__dict__:
            self.carried = self._build(copy.deepcopy(self._settings))
            _TEST_SETS[id(self)] = self

    def _build(self, settings: Any) -> Any:
        defaults = dict(test_mode=True) if self._is_test else None
        if settings["type"] == "ConcatDataset" and settings.keys() == {"type", "datasets"}:
            settings = list(settings["datasets"])  # Early releases take only this form.
        build = package.indexed("BUILD_DATASET")
        if len(inspect.signature(build).parameters) > 1:
            return build(settings, defaults)
        for reader in _readers(settings):  # That of 0.6 takes no defaults.
            reader.update(defaults or {})
        return build(settings)

    def __getattr__(self, name: str) -> Any:
        """Hooks reach for the dataset's own attributes."""
        if name.startswith("_") or "carried" not in self.__dict__:
            raise AttributeError(name)
        return getattr(self.carried, name)

    @property
    def metainfo(self) -> dict[str, Any]:
        if "carried" not in self.__dict__:
            return {}
        classes, palette = (getattr(self.carried, name, None) for name in ("CLASSES", "PALETTE"))
        info: dict[str, Any] = {} if classes is None else dict(classes=classes)
        if classes and palette and len(palette) >= len(classes):
            info["palette"] = palette
        return {**info, _KEY: id(self)} if self._is_test else info

    def get_data_info(self, index: int) -> dict[str, int]:
        """As much as AspectRatioBatchSampler needs to keep the groups of 2.x."""
        is_wide = not hasattr(self.carried, "flag") or self.carried.flag[index]
        return dict(width=2, height=1) if is_wide else dict(width=1, height=2)

    def __len__(self) -> int:
        return len(self.carried)

    def __getitem__(self, index: int) -> dict[str, Any]:
        packed = batches.pack(self.carried[index])
        name = "img_infos" if package.is_early() else "data_infos"
        infos = getattr(self.carried, name, None) if self._is_test else None
        info = infos[index] if isinstance(infos, list) and len(infos) == len(self) else None
        packed["data_samples"].set_metainfo(
            dict(img_id=info.get("id", index) if isinstance(info, dict) else index)
        )
        return packed


class Metric(BaseMetric):
    """Calls the carried dataset's `evaluate`, or with `format_only` its `format_results`."""

    def __init__(
        self, prefix: str, collect_device: str = "cpu", format_only: bool = False, **options: Any
    ) -> None:
        super().__init__(collect_device, prefix)
        self._format_only, self._options = format_only, options

    def process(self, data_batch: Any, data_samples: Sequence[Any]) -> None:
        count = len(self.dataset_meta.get("classes", ()))
        for sample in data_samples:
            sample.pop("old_sample", None)  # It holds the image, which `--out` would save.
            self.results.append(results.for_evaluation(sample, count))

    def compute_metrics(self, found: list[Any]) -> dict[str, Any]:
        if _KEY not in self.dataset_meta:
            raise ValueError(f"{package.NAME}.Metric evaluates only a carried dataset with test_mode=True")
        dataset = _TEST_SETS[self.dataset_meta[_KEY]].carried
        if self._format_only:
            dataset.format_results(found, **self._options)
            return {}
        logger = MMLogger.get_current_instance()
        if isinstance(found[0], results.OnlyMasks):
            scores = early.evaluate_masks(dataset, found)
        elif package.is_early() and not hasattr(dataset, "evaluate"):
            scores = early.evaluate(dataset, found, **self._options)
        else:
            scores = dict(dataset.evaluate(found, logger=logger, **self._options) or {})
        self.old_scores = dict(scores)  # For the hooks.
        for name in [name for name, score in scores.items() if isinstance(score, str)]:
            logger.info(f"{name}: {scores.pop(name)}")  # mmengine takes only numbers.
        return scores
