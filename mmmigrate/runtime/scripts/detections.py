"""Detecting and drawing, with results in the form of 2.x."""

from __future__ import annotations

import copy
import os
import re
from types import SimpleNamespace
from typing import Any, Mapping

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

# A backbone may have a `num_classes` too, left over from the classifier that it came from.
_HEAD = re.compile(r"(bbox|mask|panoptic|roi)_head(?!\.semantic)")
_STYLE = "bbox_color text_color mask_color thickness font_size win_name show wait_time out_file".split()  # noqa: SIM905


def unwrapped(model: Any) -> Any:
    return getattr(model, "module", model)


def class_names(holder: Any) -> Any:
    """For `CLASSES` of a model, a dataset, a dataset's class or a checkpoint."""
    if isinstance(holder, Mapping):
        meta = holder["meta"]
        return meta["dataset_meta"]["classes"] if "dataset_meta" in meta else meta["CLASSES"]
    for one in (holder, unwrapped(holder)):
        if not isinstance(one, type) and "CLASSES" in vars(one):
            return one.CLASSES
        for name in ("dataset_meta", "metainfo", "METAINFO"):
            if isinstance(meta := getattr(one, name, None), Mapping) and "classes" in meta:
                return meta["classes"]
    return holder.CLASSES


def old_result(model: Any, sample: Any) -> Any:
    heads = [part for name, part in model.named_modules() if _HEAD.match(name)]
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
    results = [old_result(model, sample) for sample in inference_detector(model, images, Compose(steps))]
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
            result = old_result(detector, sample)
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
    *more: Any,
    **style: Any,
) -> Any:
    """For `model.show_result`: the picture in BGR. The colours are those of 3.x."""
    style.update(zip(_STYLE, more))
    show, out_file = style.get("show"), style.get("out_file")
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


def show_detections(*arguments: Any, **keywords: Any) -> None:
    """For `show_result_pyplot`, which up to 1.x took the names of the classes and no model."""
    is_1x = "class_names" in keywords or (arguments and not isinstance(arguments[0], torch.nn.Module))
    names = (
        "img result class_names score_thr"
        if is_1x
        else "model img result score_thr title wait_time palette out_file"
    )
    given = dict(zip(names.split(), arguments), **keywords)
    model = SimpleNamespace(CLASSES=given["class_names"]) if is_1x else given["model"]
    style = dict(show=True, out_file=given.get("out_file"), win_name=given.get("title", "result"))
    draw_detections(model, given["img"], given["result"], given.get("score_thr", 0.3), **style)


def _show(picture: Any, title: str) -> None:
    from matplotlib import pyplot

    pyplot.figure(title or None, figsize=(12, 8))
    pyplot.imshow(mmcv.bgr2rgb(picture))
    pyplot.axis("off")
    pyplot.show()
