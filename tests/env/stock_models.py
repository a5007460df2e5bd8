"""Prints what one config of each stock family detects, and its losses: `stock_models.py [FAMILY...]`.

Each line is JSON. It runs in 2.28 and in 3.x, on the GPU if there is one.
"""

import json
import sys
import zlib
from pathlib import Path

import mmdet
import numpy
import torch

CONFIGS = Path(mmdet.__file__).parent / ".mim/configs"
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
IS_V3 = mmdet.__version__.startswith("3")
SIZE = 256
BOXES = [[20, 30, 120, 170], [100, 60, 230, 200], [150, 10, 200, 50]]
# Where the shortest name of a family is not the config with its operator.
CHOSEN = {
    "dcn": "*dconv*c3*",
    "dcn/pool": "*dpool*",
    "dcnv2": "*mdconv*",
    "dcnv2/pool": "*mdpool*",
    "faster_rcnn/soft": "*soft*",
    "libra_rcnn": "*faster*",
}


def families():
    names = sorted(one.name for one in CONFIGS.iterdir() if (one / "metafile.yml").exists())
    return sorted({*names, *CHOSEN})


def config_of(family):
    files = (CONFIGS / family.split("/")[0]).rglob(CHOSEN.get(family, "*") + ".py")
    return min(files, key=lambda file: ("r50" not in file.name, len(file.name), file.name))


def without_weights(value):
    if isinstance(value, dict):
        value.update({key: None for key in ("init_cfg", "pretrained", "teacher_ckpt") if value.get(key)})
    for item in (
        value.values() if isinstance(value, dict) else value if isinstance(value, (list, tuple)) else ()
    ):
        without_weights(item)
    return value


def with_few_regions(value):
    """Two-stage models spend nearly all their time on the thousand regions."""
    if isinstance(value, dict):
        value.update({key: 24 for key in ("max_per_img", "num") if isinstance(value.get(key), int)})
        value = list(value.values())
    for item in value if isinstance(value, (list, tuple)) else ():
        with_few_regions(item)


def model_of(cfg):
    with_few_regions([cfg.model.get("train_cfg"), cfg.model.get("test_cfg")])
    return without_weights(cfg.model)


def with_noise(model):
    """Offsets of 0 would leave the deformable operators nothing to do."""
    for name, weight in model.named_parameters():
        if weight.ndim > 1:
            torch.manual_seed(zlib.crc32(name.encode()))
            weight.data.normal_(std=weight[0].numel() ** -0.5)
    for module in model.modules():  # Two versions of torch drop other values.
        if isinstance(module, (torch.nn.Dropout, torch.nn.MultiheadAttention)):
            module.p = module.dropout = 0.0
    return model.to(DEVICE)


def truth():
    masks = numpy.zeros((len(BOXES), SIZE, SIZE), "uint8")
    for mask, (left, top, right, bottom) in zip(masks, BOXES):
        mask[top:bottom, left:right] = 1
    semantic = torch.from_numpy(masks.sum(0, keepdims=True, dtype="int64")).to(DEVICE)
    return torch.tensor(BOXES, device=DEVICE).float(), torch.zeros(3, device=DEVICE).long(), masks, semantic


def on_v2(path, images):
    from mmcv import Config
    from mmdet.core import BitmapMasks
    from mmdet.models import build_detector

    cfg = Config.fromfile(path)
    model = with_noise(build_detector(model_of(cfg)))
    meta = dict.fromkeys(("img_shape", "ori_shape", "pad_shape"), (SIZE, SIZE, 3))
    meta.update(
        scale_factor=numpy.ones(4, "float32"), flip=False, border=numpy.array([0, SIZE, 0, SIZE], "float32")
    )
    boxes, labels, masks, semantic = truth()
    given = dict(gt_bboxes=[boxes] * 2, gt_labels=[labels] * 2, gt_masks=[BitmapMasks(masks, SIZE, SIZE)] * 2)
    step = (
        8
        if "HybridTask" in cfg.model.type or "SCNet" in cfg.model.type
        else 4
        if "PanopticFPN" in cfg.model.type
        else 1
    )
    given["gt_semantic_seg"] = torch.stack([semantic[:, ::step, ::step]] * 2)
    wanted = {key: value for key, value in given.items() if repr(key) in repr(cfg.data.train)}
    with torch.no_grad():
        found = model.eval()([images[:1]], [[dict(meta)]], return_loss=False, rescale=True)[0]
        torch.manual_seed(0)
        losses = model.train()(images, [dict(meta), dict(meta)], **wanted)
    found = found.get("ins_results", found.get("pan_results")) if isinstance(found, dict) else found
    found = found[0] if isinstance(found, tuple) else found
    return numpy.concatenate(found) if isinstance(found, list) else found, losses


def on_v3(path, images):
    from mmdet.registry import MODELS
    from mmdet.structures import DetDataSample
    from mmdet.structures.mask import BitmapMasks
    from mmengine import Config, MessageHub, init_default_scope
    from mmengine.structures import InstanceData, PixelData

    init_default_scope("mmdet")
    MessageHub.get_current_instance().update_info("iter", 1)
    model = with_noise(MODELS.build(model_of(Config.fromfile(path))))

    def batch(count, training):
        meta = dict.fromkeys(("img_shape", "ori_shape"), (SIZE, SIZE))
        meta.update(scale_factor=(1.0, 1.0), border=numpy.array([0, SIZE, 0, SIZE], "float32"))
        samples = [DetDataSample(metainfo=meta) for _ in range(count)]
        for sample in samples if training else ():
            boxes, labels, masks, semantic = truth()
            sample.gt_instances = InstanceData(
                bboxes=boxes, labels=labels, masks=BitmapMasks(masks, SIZE, SIZE)
            )
            sample.ignored_instances = sample.gt_instances[:0]
            sample.gt_sem_seg = PixelData(sem_seg=semantic)
        return model.data_preprocessor(
            dict(inputs=list(images[:count] * 60 + 120), data_samples=samples), training
        )

    with torch.no_grad():
        found = model.eval()(**batch(1, False), mode="predict")[0]
        torch.manual_seed(0), numpy.random.seed(0), __import__("random").seed(0)
        losses = model.train()(**batch(2, True), mode="loss")
    if "pred_instances" not in found:
        return found.pred_panoptic_seg.sem_seg[0].cpu().numpy(), losses
    return torch.column_stack(
        [found.pred_instances.bboxes, found.pred_instances.scores]
    ).cpu().numpy(), losses


if __name__ == "__main__":
    torch.backends.cudnn.allow_tf32 = False
    for family in sys.argv[1:] or families():
        torch.manual_seed(0), numpy.random.seed(0)
        try:
            found, losses = (on_v3 if IS_V3 else on_v2)(
                str(config_of(family)), torch.randn(2, 3, SIZE, SIZE).to(DEVICE)
            )
            losses = {
                name: float(sum(one.mean() for one in (loss if isinstance(loss, (list, tuple)) else [loss])))
                for name, loss in losses.items()
            }
            result = dict(detections=found[:100].tolist(), losses=losses)
        except Exception as error:
            result = dict(error=f"{type(error).__name__}: {error}"[:200])
        print("\n" + json.dumps(dict(family=family, **result)), flush=True)
