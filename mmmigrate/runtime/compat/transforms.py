"""Transforms of one image."""

from __future__ import annotations

from typing import Any

import numpy as np
from mmdet.datasets import transforms
from mmdet.registry import TRANSFORMS

from mmmigrate.runtime.subclassing import registered, twin


@registered(TRANSFORMS)
class LoadAnnotations(transforms.LoadAnnotations):
    """It leaves out crowd and difficult boxes, so that no later transform takes them for objects."""

    def transform(self, results: Any) -> Any:
        results["instances"] = [one for one in results.get("instances", ()) if not one["ignore_flag"]]
        return super().transform(results)


class _Unlimited(float):
    """The stock transform limits the saturation when its factor says that it is above 1."""

    def __gt__(self, other: float) -> bool:
        return False


@registered(TRANSFORMS)
class PhotoMetricDistortion(transforms.PhotoMetricDistortion):
    """2.x went past full saturation."""

    def _random_flags(self) -> Any:
        *before, saturation, hue, order = super()._random_flags()
        return (*before, _Unlimited(saturation), hue, order)


class _Unrounded(transforms.ColorTransform):
    """3.x rounds the strength to a tenth."""

    def _get_mag(self) -> Any:
        return self.min_mag + (self.max_mag - self.min_mag) * self.level / 10


@registered(TRANSFORMS)
class Color(_Unrounded, transforms.Color):
    pass


@registered(TRANSFORMS)
class Brightness(_Unrounded, transforms.Brightness):
    pass


@registered(TRANSFORMS)
class Contrast(_Unrounded, transforms.Contrast):
    pass


@registered(TRANSFORMS)
class Resize(transforms.Resize):
    """With a `scale_factor`, 2.x cut the new size off where 3.x rounds it."""

    def transform(self, results: Any) -> Any:
        if self.scale:
            return super().transform(results)
        size = tuple(int(side * by) for side, by in zip(results["img"].shape[1::-1], self.scale_factor))
        return super(Resize, twin(self, scale=size)).transform(results)


@registered(TRANSFORMS)
class RandomFlip(transforms.RandomFlip):
    """It repeats whatever the pipeline's first RandomFlip did."""

    def transform(self, results: Any) -> Any:
        if results["flip"]:
            self._flip(results)
        return results


@registered(TRANSFORMS)
class RandomCrop(transforms.RandomCrop):
    """Without clipping, 2.x kept the boxes that lie outside the crop."""

    def _crop_data(self, results: Any, *more: Any) -> Any:
        if results.get("gt_bboxes") is not None:
            boxes = results["gt_bboxes"]
            # The stock method asks this once, and goes on with a selection of the boxes.
            results["gt_bboxes"] = twin(
                boxes, is_inside=lambda shape: (boxes.widths > 0) & (boxes.heights > 0)
            )
        return super()._crop_data(results, *more)


@registered(TRANSFORMS)
class Albu(transforms.Albu):
    """The stock one takes the size of the masks from the first of them, and there may be none left."""

    def _postprocess_results(self, results: Any, ori_masks: Any = None) -> Any:
        if not (self.filter_lost_elements and "masks" in results) or len(results["idx_mapper"]):
            return super()._postprocess_results(results, ori_masks)
        del results["masks"]
        results = super()._postprocess_results(results)
        if results is not None:
            results["masks"] = type(ori_masks)([], *results["image"].shape[:2])
            results.update(gt_bboxes_labels=np.zeros(0, np.int64), gt_ignore_flags=np.zeros(0, bool))
        return results


def keep_objects(results: Any, kept: Any) -> None:
    """Leave only the objects that an array of flags selects."""
    for key in ("gt_bboxes", "gt_bboxes_labels", "gt_ignore_flags", "gt_masks"):
        if results.get(key) is not None:
            results[key] = results[key][np.flatnonzero(kept)]
