"""The reference families, other configurations of them, and data to train them on.

record_1x.py imports this on Python 3.6.
"""

import json
import re
import runpy
import shutil
from pathlib import Path

from PIL import Image

REFERENCE = Path(__file__).resolve().parent.parent / "reference_1x"
RECORDED = Path(__file__).resolve().parent / "recorded_1x.json.gz"
FAMILIES = sorted(path.parent.name for path in REFERENCE.glob("*/config.py"))
# The stand-ins have no modulated convolution, and C4 takes minutes to train on all its proposals.
TRAINED = [name for name in FAMILIES if name not in ("faster_rcnn_dcn", "mask_rcnn_c4")]

_ACROSS = {"nms_across_levels=False": "nms_across_levels=True"}
_VIEWS = {r"img_scale=\(400, 250\),\s+flip=False": "img_scale=[(400, 250), (330, 200)], flip=True"}
_SQUEEZED = {"keep_ratio=True": "keep_ratio=False"}
# Family/name -> edits of its config that leave its checkpoint as it is.
VARIANTS = {
    "faster_rcnn/across_levels": {**_ACROSS, "max_num=120": "max_num=200"},
    "faster_rcnn/unsorted_levels": {"nms_pre=150": "nms_pre=-1", "nms_post=150": "nms_post=25"},
    "faster_rcnn/soft_nms": {"type='nms', iou_thr=0.5": "type='soft_nms', iou_thr=0.3, min_score=0.05"},
    "faster_rcnn/gaussian_nms": {
        "type='nms', iou_thr=0.5": "type='soft_nms', iou_thr=0.3, method='gaussian'"
    },
    "faster_rcnn/adaptive_samples": {"sample_num=2": "sample_num=0"},
    "faster_rcnn/torchvision": {"sample_num=2": "sample_num=2, use_torchvision=True"},
    "mask_rcnn/squeezed": {**_SQUEEZED, "mask_thr_binary=0.5": "mask_thr_binary=0.4"},
    "mask_rcnn/tight_nms": {"iou_thr=0.5\\)": "iou_thr=0.15)", "max_per_img=40": "max_per_img=25"},
    "mask_rcnn/views": _VIEWS,
    "cascade_rcnn_per_class/views": _VIEWS,
    "htc/views": _VIEWS,
    "reppoints/views": _VIEWS,
    "rpn/large_only": {"min_bbox_size=0": "min_bbox_size=24", **_ACROSS},
    "ga_faster_rcnn/large_only": {"min_bbox_size=0": "min_bbox_size=24", "nms_post=150": "nms_post=20"},
    "retinanet/few_priors": {"nms_pre=60": "nms_pre=4", "min_bbox_size=0": "min_bbox_size=30"},
    "retinanet/all_priors": {"nms_pre=60": "nms_pre=-1", **_SQUEEZED},
    "fcos/high_threshold": {"nms_pre=60": "nms_pre=9", "score_thr=0.05": "score_thr=0.5"},
    "atss/few_priors": {"nms_pre=60": "nms_pre=5"},
    "ssd300/few_priors": {"score_thr=0.02": "nms_pre=5, score_thr=0.02"},
}
# Nothing is left to chance: every image is flipped, and the samplers take all that there is.
_WITHOUT_CHANCE = {
    "flip_ratio=0.5": "flip_ratio=1.0",
    "topk=9": "topk=4",  # 1.x fails on a level with fewer anchors.
    r"\bnum=64": "num=1000000",
    r"(?s)    dict\(type='PhotoMetricDistortion'\).*?min_crop_size=0.4\),\n": "",
}
_BOXES = {
    "wide.png": [(12, 20, 90, 70), (150, 40, 151, 163), (60, 120, 33, 41), (200.5, 10.25, 24, 19)],
    "tall.png": [(0, 0, 200, 260), (120, 300, 180, 120), (250, 60, 56, 90), (30, 400, 40, 67)],
}


def config_text(name):
    """Of a family or a variant."""
    text = (REFERENCE / name.split("/")[0] / "config.py").read_text()
    for old, new in VARIANTS.get(name, {}).items():
        text, count = re.subn(old, new, text)
        assert count, (name, old)
    return text


def training_config_text(family, data):
    text = config_text(family).replace("data/shapes/", f"{data}/")
    for old, new in _WITHOUT_CHANCE.items():
        text = re.sub(old, new, text)
    return text


def checkpoint(name):
    """As 1.x saved it."""
    return runpy.run_path(str(REFERENCE / "weights.py"))["checkpoint"](REFERENCE / name.split("/")[0])


def write_dataset(folder):
    """The two reference images in COCO's form, with the first four of COCO's classes."""
    shutil.copytree(str(REFERENCE / "images"), str(folder / "images"))
    (folder / "stuff").mkdir()
    images, annotations = [], []
    for number, (name, boxes) in enumerate(sorted(_BOXES.items()), 1):
        width, height = Image.open(str(folder / "images" / name)).size
        Image.new("L", (width, height), number).save(str(folder / "stuff" / name))
        images.append(dict(id=number, file_name=name, width=width, height=height))
        for index, (x, y, w, h) in enumerate(boxes):
            kite = [x, y + h / 3, x + w / 2, y, x + w, y + h / 3, x + w / 2, y + h]
            ids = dict(id=len(annotations) + 1, image_id=number, category_id=index % 3 + 1)
            annotations.append(dict(ids, bbox=[x, y, w, h], area=w * h / 2, iscrowd=0, segmentation=[kite]))
    categories = [
        dict(id=id, name=name) for id, name in enumerate(("person", "bicycle", "car", "motorcycle"), 1)
    ]
    for split in ("train", "val"):
        content = dict(info={}, images=images, annotations=annotations, categories=categories)
        (folder / f"{split}.json").write_text(json.dumps(content))
