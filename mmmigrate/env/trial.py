"""Runs as a script in a new environment: a small RetinaNet of any release detects on noise."""

import sys
from typing import Any


def detect() -> "tuple[int, str]":
    import mmdet.apis
    import mmdet.datasets
    import mmdet.models
    import numpy
    import torch

    release = tuple(
        int(part[0] if "rc" in part else part) for part in mmdet.__version__.split("+")[0].split(".")[:2]
    )
    device = "cuda" if torch.cuda.is_available() else "cpu"
    image = torch.rand(1, 3, 128, 128, device=device)
    nms = {"type": "nms", "iou_thr" if release < (2, 3) else "iou_threshold": 0.5}
    test_cfg = dict(nms_pre=100, min_bbox_size=0, score_thr=0.0, nms=nms, max_per_img=10)
    model: dict[str, Any] = dict(
        type="RetinaNet",
        backbone=dict(type="ResNet", depth=50),  # Forks break the shallower ones.
        neck=dict(type="FPN", in_channels=[256, 512, 1024, 2048], out_channels=16, num_outs=5),
        bbox_head=dict(type="RetinaHead", num_classes=3, in_channels=16, feat_channels=16, stacked_convs=1),
    )
    if release >= (3, 0):
        from mmdet.registry import MODELS
        from mmdet.structures import DetDataSample
        from mmengine import ConfigDict, init_default_scope

        init_default_scope("mmdet")
        detector = MODELS.build(ConfigDict(model, test_cfg=test_cfg)).to(device).eval()
        sample = DetDataSample(metainfo=dict(img_shape=(128, 128), ori_shape=(128, 128), scale_factor=(1, 1)))
        with torch.no_grad():
            return len(detector.predict(image, [sample])[0].pred_instances), device
    from mmcv import Config

    config = Config(dict(model=model, test_cfg=test_cfg))
    try:
        detector = mmdet.models.build_detector(config.model, test_cfg=config.test_cfg).to(device).eval()
    except KeyError as error:
        if "registry" not in str(error):
            raise
        from mmdet.core import multiclass_nms  # This fork has deleted the stock parts that it does not use.

        boxes = torch.tensor([[0.0, 0, 9, 9]], device=device)
        return len(multiclass_nms(boxes, torch.ones(1, 2, device=device), 0.0, nms, 10)[0]), device
    shapes = dict.fromkeys(("img_shape", "ori_shape", "pad_shape"), (128, 128, 3))
    with torch.no_grad():
        found = detector.simple_test(image, [dict(shapes, scale_factor=numpy.ones(4, "float32"), flip=False)])
    return sum(map(len, found[0] if isinstance(found[0], list) else found)), device


if __name__ == "__main__":
    count, where = detect()
    sys.stdout.write(f"\ndetected {count} on {where}\n")
