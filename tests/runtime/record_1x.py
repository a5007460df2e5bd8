"""Writes recorded_1x.json.gz: what MMDetection 1.0.0 detects for the variants, and its training losses.

    python3.6 tests/runtime/record_1x.py MMDETECTION_1_0_0_CHECKOUT

It needs torch 1.4, torchvision 0.5, mmcv 0.2.16, pycocotools and Cython, and no GPU: the old Python source
runs unchanged, with the stand-ins below for its CUDA operators. Detections are taken by the script that
`mmmigrate verify --recorder > record.py` writes, and must first equal those of the reference.
"""

import gzip
import importlib
import json
import math
import runpy
import sys
import tempfile
import types
from pathlib import Path

import mmcv
import numpy as np
import pyximport
import torch
import torchvision
from mmcv.parallel import DataContainer, collate

HERE = Path(__file__).resolve().parent
families = types.SimpleNamespace(**runpy.run_path(str(HERE / "families.py")))
RECORDER = Path("record.py").resolve()


def nms(dets, threshold):
    dets = dets.detach().numpy()
    areas = (dets[:, 2:4] - dets[:, :2] + 1).prod(1)
    left, kept = np.argsort(-dets[:, 4], kind="stable"), []
    while len(left):
        best, left = left[0], left[1:]
        kept.append(best)
        sides = np.minimum(dets[best, 2:4], dets[left, 2:4]) - np.maximum(dets[best, :2], dets[left, :2]) + 1
        shared = sides.clip(0).prod(1)
        left = left[~(shared / (areas[best] + areas[left] - shared) > threshold)]
    return torch.tensor(sorted(kept))


def bin_weights(start, end, bins, samples, size):
    """How much each of `size` cells counts in each bin, along one axis."""
    step = max(end - start, 0) / bins
    samples = samples or math.ceil(step)
    at = start + (np.arange(bins * samples) + 0.5) / samples * step
    weights = (1 - abs(at.clip(0, size - 1)[:, None] - np.arange(size))).clip(0)
    weights[(at < -1) | (at > size)] = 0
    return torch.tensor(weights.reshape(bins, samples, size).mean(1)).float()


def roi_align(features, rois, size, scale, samples):
    pooled = []
    for image, x1, y1, x2, y2 in rois.tolist():
        down = bin_weights(y1 * scale, (y2 + 1) * scale, size[0], samples, features.shape[2])
        across = bin_weights(x1 * scale, (x2 + 1) * scale, size[1], samples, features.shape[3])
        pooled.append(down @ features[int(image)] @ across.t())
    return torch.stack(pooled)


def focal_loss(logits, labels, gamma, alpha):
    is_class = labels.view(-1, 1) == torch.arange(1, logits.shape[1] + 1)
    signed = torch.where(is_class, logits, -logits)
    share = alpha * is_class.float() + (1 - alpha) * (~is_class).float()
    return -share * (1 - signed.sigmoid()) ** gamma * torch.nn.functional.logsigmoid(signed)


def deform_conv(image, offset, weight, stride, padding, dilation, *groups):
    return torchvision.ops.deform_conv2d(image, offset, weight, None, stride, padding, dilation)


def masked_conv(image, mask, weight, bias, padding):
    return torch.nn.functional.conv2d(image, weight, bias, 1, padding) * mask.float()


def unpack(value):
    if isinstance(value, DataContainer):
        return value.data[0]
    return [unpack(item) for item in value] if isinstance(value, list) else value


def import_old_mmdet(checkout):
    sys.path.insert(0, checkout)
    sys.dont_write_bytecode = True
    pyximport.install(setup_args=dict(include_dirs=np.get_include()), build_dir=tempfile.mkdtemp())
    sys.path.append(f"{checkout}/mmdet/ops/nms/src")
    sys.modules["mmdet.ops.nms.soft_nms_cpu"] = __import__("soft_nms_cpu")
    stubs = {
        "version": dict(__version__="1.0.0", short_version="1.0.0"),
        "ops.nms.nms_cpu": dict(nms=nms),
        "ops.nms.nms_cuda": {},
        "ops.dcn.deform_conv_cuda": {},
        "ops.dcn.deform_pool_cuda": {},
        "ops.masked_conv.masked_conv2d_cuda": {},
        "ops.utils.compiling_info": dict(get_compiler_version=None, get_compiling_cuda_version=None),
        **{f"ops.{name}.{name}_cuda": {} for name in ("roi_align", "roi_pool", "sigmoid_focal_loss")},
    }
    for name, content in stubs.items():
        sys.modules[f"mmdet.{name}"] = types.ModuleType(name)
        vars(sys.modules[f"mmdet.{name}"]).update(content)
    __import__("mmdet.apis")
    for module, name, stand_in in (
        ("ops.roi_align.roi_align", "roi_align", roi_align),
        ("ops.dcn.deform_conv", "deform_conv", deform_conv),
        ("ops.masked_conv.masked_conv", "masked_conv2d", masked_conv),
        ("models.losses.focal_loss", "_sigmoid_focal_loss", focal_loss),
        ("apis.inference", "scatter", lambda batch, _: [{key: unpack(batch[key]) for key in batch}]),
    ):
        setattr(sys.modules[f"mmdet.{module}"], name, stand_in)
    torch.Tensor.cuda = lambda tensor, *device: tensor
    torch.arange, torch.zeros, torch.Tensor.to = map(on_cpu, (torch.arange, torch.zeros, torch.Tensor.to))


def on_cpu(function):
    def cpu(value):
        return "cpu" if isinstance(value, str) and value == "cuda" else value

    return lambda *values, **named: function(*map(cpu, values), **{key: cpu(named[key]) for key in named})


def detections(name, scratch):
    torch.save(families.checkpoint(name), str(scratch / "weights.pth"))
    # mmcv imports a config as a module, so each needs a name of its own.
    config = scratch / (name.replace("/", "_") + ".py")
    config.write_text(families.config_text(name))
    importlib.invalidate_caches()
    paths = config, scratch / "weights.pth", families.REFERENCE / "images", "-o", scratch / "found.json"
    sys.argv[1:] = map(str, paths)
    runpy.run_path(str(RECORDER), run_name="__main__")
    found = json.loads((scratch / "found.json").read_text(), parse_float=lambda text: round(float(text), 7))
    return found["detections"]


def losses(family, scratch):
    from mmdet.apis.train import parse_losses
    from mmdet.datasets import build_dataset
    from mmdet.models import build_detector

    path = scratch / f"training_{family}.py"
    path.write_text(families.training_config_text(family, scratch / "data"))
    importlib.invalidate_caches()
    config = mmcv.Config.fromfile(str(path))
    model = build_detector(config.model, train_cfg=config.train_cfg, test_cfg=config.test_cfg)
    model.load_state_dict(families.checkpoint(family)["state_dict"])
    model.train()
    dataset = build_dataset(config.data.train)
    batch = collate([dataset[0], dataset[1]], 2)
    torch.manual_seed(0)
    with torch.no_grad():
        found = parse_losses(model(**{key: unpack(batch[key]) for key in batch}))[1]
    return {name: value for name, value in found.items() if "loss" in name and name != "loss"}


def main(checkout, scratch):
    import_old_mmdet(checkout)
    for family in ("ms_rcnn", "rpn", "ga_retinanet"):
        reference = json.loads((families.REFERENCE / family / "expected.json").read_text())
        for image, found in detections(family, scratch).items():
            assert found["labels"] == reference[image]["labels"]
            assert np.allclose(found["boxes"], reference[image]["boxes"], atol=0.01, rtol=0)
    families.write_dataset(scratch / "data")
    recorded = dict(
        losses={name: losses(name, scratch) for name in families.TRAINED},
        detections={name: detections(name, scratch) for name in families.VARIANTS},
    )
    with gzip.GzipFile(str(families.RECORDED), "wb", mtime=0) as file:
        file.write(json.dumps(recorded).encode())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder))
