"""`Shear`, `Rotate` and `Translate` with the arguments of 2.x. Those of 3.x round their strength."""

from __future__ import annotations

from typing import Any

import cv2
import mmcv
import numpy as np
from mmdet.datasets import transforms
from mmdet.registry import TRANSFORMS

from mmmigrate.runtime.compat.transforms import keep_objects
from mmmigrate.runtime.subclassing import registered


class _Warp(transforms.GeomTransform):
    least_size = 0

    def __init__(
        self,
        level: float,
        at_level_10: float,
        prob: float = 0.5,
        random_negative_prob: float = 0.5,
        img_fill_val: Any = 128,
        **options: Any,
    ) -> None:
        super().__init__(prob=prob, img_border_value=img_fill_val, **options)
        self.strength, self.negative_prob = level / 10 * at_level_10, random_negative_prob

    def _get_mag(self) -> float:
        return self.strength * (-1 if np.random.rand() < self.negative_prob else 1)

    def _moved(self, image: Any, mag: float, border: Any) -> Any:
        raise NotImplementedError

    def _transform_img(self, results: Any, mag: float) -> None:
        results["img"] = self._moved(results["img"], mag, self.img_border_value)

    def _transform_seg(self, results: Any, mag: float) -> None:
        results["gt_seg_map"] = self._moved(results["gt_seg_map"], mag, self.seg_ignore_label)

    def _transform_bboxes(self, results: Any, mag: float) -> None:
        super()._transform_bboxes(results, mag)
        boxes = results["gt_bboxes"]
        keep_objects(results, ((boxes.widths > self.least_size) & (boxes.heights > self.least_size)).numpy())


@registered(TRANSFORMS)
class Shear(_Warp):
    def __init__(
        self, level: float, max_shear_magnitude: float = 0.3, direction: str = "horizontal", **options: Any
    ) -> None:
        super().__init__(level, max_shear_magnitude, **options)
        self.direction = direction

    def _get_homography_matrix(self, results: Any, mag: float) -> Any:
        matrix = np.eye(3, dtype=np.float32)
        matrix[(0, 1) if self.direction == "horizontal" else (1, 0)] = mag
        return matrix

    def _moved(self, image: Any, mag: float, border: Any) -> Any:
        return mmcv.imshear(image, mag, self.direction, border, self.interpolation)

    def _transform_masks(self, results: Any, mag: float) -> None:
        masks = results["gt_masks"]
        results["gt_masks"] = masks.shear(results["img_shape"], mag, self.direction, 0, self.interpolation)


@registered(TRANSFORMS)
class Rotate(_Warp):
    def __init__(
        self, level: float, max_rotate_angle: float = 30, scale: float = 1, center: Any = None, **options: Any
    ) -> None:
        super().__init__(level, max_rotate_angle, **options)
        self.scale, self.center = scale, (center, center) if isinstance(center, (int, float)) else center

    def _pivot(self, shape: Any) -> Any:
        return self.center or ((shape[1] - 1) / 2, (shape[0] - 1) / 2)

    def _get_homography_matrix(self, results: Any, mag: float) -> Any:
        matrix = np.eye(3, dtype=np.float32)
        matrix[:2] = cv2.getRotationMatrix2D(self._pivot(results["img"].shape), -mag, self.scale)
        return matrix

    def _moved(self, image: Any, mag: float, border: Any) -> Any:
        return mmcv.imrotate(image, mag, self._pivot(image.shape), self.scale, border)

    def _transform_masks(self, results: Any, mag: float) -> None:
        shape = results["img_shape"]
        results["gt_masks"] = results["gt_masks"].rotate(shape, mag, self._pivot(shape), self.scale)


@registered(TRANSFORMS)
class Translate(_Warp):
    def __init__(
        self,
        level: float,
        max_translate_offset: float = 250.0,
        direction: str = "horizontal",
        min_size: int = 0,
        **options: Any,
    ) -> None:
        super().__init__(level, max_translate_offset, **options)
        self.strength, self.direction, self.least_size = int(self.strength), direction, min_size

    def _get_homography_matrix(self, results: Any, mag: float) -> Any:
        matrix = np.eye(3, dtype=np.float32)
        matrix[int(self.direction == "vertical"), 2] = mag
        return matrix

    def _moved(self, image: Any, mag: float, border: Any) -> Any:
        return mmcv.imtranslate(image, mag, self.direction, border)

    def _transform_masks(self, results: Any, mag: float) -> None:
        results["gt_masks"] = results["gt_masks"].translate(results["img_shape"], mag, self.direction)
