"""Detecting and drawing, with results in the form of 2.x."""

from __future__ import annotations

import copy
import os
from typing import Any

import mmcv
import numpy as np
import torch
from mmdet.apis import inference_detector
from mmdet.structures import DetDataSample
from mmdet.utils import get_test_pipeline_cfg
from mmdet.visualization import DetLocalVisualizer
from mmengine.dataset import Compose
from mmengine.registry import init_default_scope

from mmmigrate.runtime.carried.results import encoded, fill, in_old_form
from mmmigrate.runtime.scripts.models import class_names, unwrapped


def _result(model: Any, sample: Any) -> Any:
    heads = [
        part for name, part in model.named_modules() if "rpn_head" not in name and "semantic" not in name
    ]
    counts = (getattr(part, "num_things_classes", getattr(part, "num_classes", None)) for part in heads)
    fields = dict(sample.items())
    if "old_result" in fields:
        return sample.old_result
    result = in_old_form(fields, next(filter(None, counts), 1)) if "pred_instances" in fields else None
    if "pred_panoptic_seg" in fields:
        panoptic = dict(pan_results=sample.pred_panoptic_seg.sem_seg[0].cpu().numpy())
        return panoptic if result is None else dict(panoptic, ins_results=result)
    return result[0] if result and type(model).__name__ == "RPN" else result


def detect_by_class(model: Any, imgs: Any) -> Any:
    """For `inference_detector`: an array of boxes and scores for each class, paired with masks if any."""
    init_default_scope("mmdet")
    images = list(imgs) if isinstance(imgs, (list, tuple)) else [imgs]
    # mmdet would change the config's own pipeline for an array, and then fail on the next file.
    steps = copy.deepcopy(get_test_pipeline_cfg(model.cfg))
    if isinstance(images[0], np.ndarray):
        steps[0]["type"] = "mmdet.LoadImageFromNDArray"
    else:
        images = [os.fspath(image) for image in images]
    results = [_result(model, sample) for sample in inference_detector(model, images, Compose(steps))]
    return results if isinstance(imgs, (list, tuple)) else results[0]


def detect_all(
    model: Any, data_loader: Any, show: bool = False, out_dir: str | None = None, show_score_thr: float = 0.3
) -> list[Any]:
    """For `single_gpu_test`: the result of each image, with masks run-length encoded."""
    detector, results = unwrapped(model).eval(), []
    for batch in data_loader:
        with torch.no_grad():
            samples = detector.test_step(batch)
        for sample in samples:
            result = _result(detector, sample)
            if show or out_dir:
                file = out_dir and os.path.join(out_dir, os.path.basename(sample.img_path))
                draw_detections(model, sample.img_path, result, show_score_thr, show=show, out_file=file)
            results.append(encoded(result))
    return results


def draw_detections(
    model: Any,
    img: Any,
    result: Any,
    score_thr: float = 0.3,
    *_: Any,
    show: bool = False,
    out_file: str | None = None,
    **style: Any,
) -> Any:
    """For `model.show_result`: the picture in BGR. The colours are those of 3.x."""
    image = mmcv.imread(img, channel_order="rgb") if not isinstance(img, np.ndarray) else mmcv.bgr2rgb(img)
    sample = DetDataSample(metainfo=dict(ori_shape=image.shape[:2]))
    fill(sample, result.get("ins_results", np.zeros((0, 5))) if isinstance(result, dict) else result, "cpu")
    visualizer = DetLocalVisualizer(line_width=style.get("thickness", 2))
    try:
        visualizer.dataset_meta = dict(classes=class_names(model))
    except AttributeError:  # 2.x then wrote the numbers of the labels.
        visualizer.dataset_meta = {}
    visualizer.add_datasample("", image, sample, draw_gt=False, pred_score_thr=score_thr)
    picture = mmcv.rgb2bgr(visualizer.get_image())
    if out_file:
        mmcv.imwrite(picture, os.fspath(out_file))
    elif show:
        _show(picture, style.get("win_name", ""))
    return picture


def show_detections(
    model: Any,
    img: Any,
    result: Any,
    score_thr: float = 0.3,
    title: str = "result",
    *_: Any,
    out_file: str | None = None,
    **__: Any,
) -> None:
    """For `show_result_pyplot`."""
    draw_detections(model, img, result, score_thr, show=True, out_file=out_file, win_name=title)


def _show(picture: Any, title: str) -> None:
    from matplotlib import pyplot

    pyplot.figure(title or None, figsize=(12, 8))
    pyplot.imshow(mmcv.bgr2rgb(picture))
    pyplot.axis("off")
    pyplot.show()
