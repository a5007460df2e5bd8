"""What only 0.6 and 1.x need: their way to prepare an image, to evaluate, and to build the optimizer."""

from __future__ import annotations

import tempfile
from types import SimpleNamespace
from typing import Any, Mapping, Sequence

import mmcv
from mmengine import MMLogger
from pycocotools.cocoeval import COCOeval

from . import batches, package, results
from .logs import LogBuffer

_SCORES = ("mAP", "mAP_50", "mAP_75", "mAP_s", "mAP_m", "mAP_l")


class ImageTransform:
    """For `inference_detector` on 0.6, whose datasets had no pipeline. The arguments are the test set's."""

    def __init__(
        self, img_scale: Any, img_norm_cfg: Any, size_divisor: Any = None, resize_keep_ratio: bool = True
    ) -> None:
        kind = package.carried("mmdet.datasets.transforms").ImageTransform
        self._transform = kind(size_divisor=size_divisor, **img_norm_cfg)
        self._scales = img_scale if isinstance(img_scale, list) else [img_scale]
        self._keeps_ratio = resize_keep_ratio

    def __call__(self, given: Mapping[str, Any]) -> dict[str, Any]:
        path = given.get("img_path")
        image = mmcv.imread(path) if path else given["img"]
        fields: dict[str, list[Any]] = dict(img=[], img_meta=[])
        for scale in self._scales:
            pixels, *facts = self._transform(image, scale, keep_ratio=self._keeps_ratio)
            meta = dict(zip(("img_shape", "pad_shape", "scale_factor"), facts), ori_shape=image.shape)
            fields["img"].append(pixels)
            fields["img_meta"].append(batches.DataContainer(dict(meta, flip=False), cpu_only=True))
        packed = batches.pack(fields)
        packed["data_samples"].set_metainfo(dict(img_id=given.get("img_id", 0), img_path=path))
        return packed


def evaluate(dataset: Any, found: Sequence[Any], **options: Any) -> dict[str, Any]:
    """Up to 1.0 a dataset had no `evaluate`, and the training script chose a hook that did the job."""
    hooks = package.carried("mmdet.core.evaluation.eval_hooks")
    is_coco = any(kind.__name__ == "CocoDataset" for kind in type(dataset).__mro__)
    if is_coco:
        dataset.coco.dataset.setdefault("info", {})  # Some releases of pycocotools insist on it.
    if not isinstance(found[0], (list, tuple)):
        kind = hooks.CocoDistEvalRecallHook
    else:
        kind = hooks.CocoDistEvalmAPHook if is_coco else hooks.DistEvalmAPHook
    model = SimpleNamespace(module=SimpleNamespace(with_mask=isinstance(found[0], tuple)))
    with tempfile.TemporaryDirectory() as folder:
        logger = MMLogger.get_current_instance()
        runner = SimpleNamespace(model=model, work_dir=folder, logger=logger, log_buffer=LogBuffer())
        kind(dataset, **options).evaluate(runner, found)
    return dict(runner.log_buffer.output)


def evaluate_masks(dataset: Any, found: Sequence[results.OnlyMasks]) -> dict[str, Any]:
    """Forks whose detectors give no boxes scored them in a test script of their own, by COCO's rules."""
    rows = [
        dict(image_id=image, category_id=dataset.cat_ids[label], score=float(row[4]), segmentation=mask)
        for image, (boxes, masks) in zip(dataset.img_ids, found)
        for label, of_class in enumerate(zip(boxes, masks))
        for row, mask in zip(*of_class)
    ]
    if not rows:
        return {}
    dataset.coco.dataset.setdefault("info", {})
    evaluation = COCOeval(dataset.coco, dataset.coco.loadRes(rows), "segm")
    for step in (evaluation.evaluate, evaluation.accumulate, evaluation.summarize):
        step()
    return {f"segm_{name}": round(float(score), 3) for name, score in zip(_SCORES, evaluation.stats)}


class OptimizerBuilder:
    """Calls the old `build_optimizer`, which tells norm layers and biases by their names."""

    def __init__(self, optimizer_cfg: Any, paramwise_cfg: Any = None) -> None:
        self._settings = dict(optimizer_cfg, **dict(paramwise_options=paramwise_cfg) if paramwise_cfg else {})

    def __call__(self, model: Any) -> Any:
        return package.indexed("BUILD_OPTIMIZER")(model, self._settings)
