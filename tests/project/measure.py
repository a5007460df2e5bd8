"""Runs configs in whichever mmdet is installed, and saves what they compute.

    python measure.py JOBS.json

Each job has a `config`, a file for the `result`, and a file of `weights`. On 2.x the weights are made, and
on 3.x they are loaded strictly. The folders in `path` are imported from.
"""

import copy
import importlib
import json
import os
import pickle
import random
import sys
import traceback
import warnings

import numpy as np
import torch


def seed():
    random.seed(0)
    np.random.seed(0)
    torch.manual_seed(0)


def without_first_weights(value):
    if isinstance(value, dict):
        for key in [key for key in value if key in ("pretrained", "teacher_ckpt")]:
            value[key] = None
        if isinstance(value.get("init_cfg"), dict) and "checkpoint" in value["init_cfg"]:
            value["init_cfg"] = None
        if value.get("type") == "SyncBN":
            value["type"] = "BN"
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        without_first_weights(item)
    return value


def prepare(checkpoints):
    torch.Tensor.cuda = torch.nn.Module.cuda = lambda self, *_, **__: self
    # From one seed, releases of torch draw the same `rand` but not the same `bernoulli_`.
    torch.Tensor.bernoulli_ = lambda self, p: self.copy_(torch.rand(self.shape) < p)
    torch.nn.functional.dropout = lambda value, *_, **__: value
    schemes = ["http://", "https://", "torchvision://", "open-mmlab://"]
    checkpoints.CheckpointLoader.register_scheme(schemes, lambda *_, **__: dict(state_dict={}), force=True)


def accept_inverted_boxes(model):
    """An untrained model proposes them, and only the CPU's RoIAlign stops at that."""

    def mend(_, inputs):
        maps, rois = inputs
        return maps, torch.cat([rois[:, :3], torch.max(rois[:, 1:3], rois[:, 3:])], dim=1)

    for module in model.modules():
        if type(module).__name__ == "RoIAlign":
            module.register_forward_pre_hook(mend)


def sums(tensors):
    return {name: float(value.double().abs().sum()) for name, value in tensors if value is not None}


def totals(losses):
    parts = {name: value if isinstance(value, list) else [value] for name, value in losses.items()}
    return {name: sum(one.mean() for one in values) for name, values in parts.items()}


def train(model, inputs):
    model.train()
    seed()
    losses = totals(model(**inputs))
    sum(value for name, value in losses.items() if "loss" in name).backward()
    gradients = sums((name, value.grad) for name, value in model.named_parameters())
    return dict(losses={name: float(value) for name, value in losses.items()}, gradients=gradients)


def run_old(job):
    import mmcv
    import mmdet
    from mmcv.parallel import DataContainer, collate
    from mmcv.runner import checkpoint
    from mmdet.datasets import build_dataset
    from mmdet.models import build_detector

    prepare(checkpoint)
    cfg = mmcv.Config.fromfile(job["config"])

    def unpack(value):
        if isinstance(value, DataContainer):
            return value.data[0]
        return [unpack(item) for item in value] if isinstance(value, list) else value

    def batch(dataset, *indices):
        seed()
        return {k: unpack(v) for k, v in collate([dataset[i] for i in indices], len(indices)).items()}

    settings = without_first_weights(copy.deepcopy(cfg.model))
    seed()
    model = build_detector(settings, train_cfg=cfg.get("train_cfg"), test_cfg=cfg.get("test_cfg"))
    if isinstance(model, mmcv.runner.BaseModule):
        model.init_weights()
    result = dict(initial=sums(model.state_dict().items()))
    with torch.no_grad():  # Layers that start at zero would hide a fault behind them, and leave scores tied.
        for value in model.parameters():
            value += torch.randn_like(value) * (0.005 if value.dim() < 2 else 0.02 / value[0].numel() ** 0.5)
        for name, value in model.named_parameters():  # Stage after stage, boxes would leave the image.
            value *= 0.01 if name.endswith("fc_reg.weight") else 1
    torch.save(
        dict(state_dict=model.state_dict(), meta=dict(mmdet_version=mmdet.__version__)), job["weights"]
    )
    accept_inverted_boxes(model)
    model.eval()
    with torch.no_grad():
        found = model(
            return_loss=False, rescale=True, **batch(build_dataset(cfg.data.test, dict(test_mode=True)), 0)
        )
    found = found[0] if isinstance(found, list) and isinstance(found[0], (list, tuple)) else found
    rows, masks = found if isinstance(found, tuple) else (found, None)
    masks = masks[0] if isinstance(masks, tuple) else masks
    result["detections"] = [
        [*map(float, row[:5]), label, 0 if masks is None else int(np.sum(masks[label][index]))]
        for label, of_class in enumerate(rows)
        for index, row in enumerate(of_class)
    ]
    return dict(result, **train(model, batch(build_dataset(cfg.data.train), 0, 1)))


def run_new(job):
    from mmdet.registry import DATASETS, MODELS
    from mmengine import Config, MessageHub, init_default_scope
    from mmengine.dataset import pseudo_collate
    from mmengine.runner import checkpoint

    prepare(checkpoint)
    cfg = Config.fromfile(job["config"])
    init_default_scope("mmdet")
    for count in ("iter", "epoch"):
        MessageHub.get_current_instance().update_info(count, 0)

    def batch(settings, *indices):
        dataset = DATASETS.build(settings)
        seed()
        return pseudo_collate([dataset[index] for index in indices])

    seed()
    model = MODELS.build(without_first_weights(copy.deepcopy(cfg.model)))
    model.init_weights()
    result = dict(initial=sums(model.state_dict().items()))
    model.load_state_dict(torch.load(job["weights"])["state_dict"], strict=True)
    accept_inverted_boxes(model)
    model.eval()
    with torch.no_grad():
        found = model.test_step(batch(cfg.test_dataloader.dataset, 0))[0].pred_instances
    result["detections"] = [
        [
            *one.bboxes[0].tolist(),
            float(one.scores),
            int(one.labels),
            int(one.get("masks", torch.zeros(1)).sum()),
        ]
        for one in (found[index] for index in range(len(found)))
    ]
    data = model.data_preprocessor(batch(cfg.train_dataloader.dataset, 0, 1), True)
    return dict(result, **train(model, dict(data, mode="loss")))


def build_new(job):
    """Builds the model, the optimizer, the hooks and the pipelines, and finds each dataset's class."""
    from mmdet.registry import DATASETS, HOOKS, MODELS
    from mmengine import Config, init_default_scope
    from mmengine.dataset import Compose
    from mmengine.optim import build_optim_wrapper
    from mmengine.runner import checkpoint

    prepare(checkpoint)
    cfg = Config.fromfile(job["config"])
    init_default_scope("mmdet")
    cfg.optim_wrapper.pop("loss_scale", None)  # Mixed precision needs a GPU.
    build_optim_wrapper(
        MODELS.build(without_first_weights(cfg.model)), dict(cfg.optim_wrapper, type="OptimWrapper")
    )
    for hook in cfg.get("custom_hooks") or ():
        assert HOOKS.get(hook.type), hook.type
    for split in ("train", "val", "test"):
        pending = [cfg[f"{split}_dataloader"].dataset]
        scope, registry, compose = pending[0].type.rpartition(".")[0], DATASETS, Compose
        if scope:
            registry = importlib.import_module(f"{scope}.mmdet.datasets.builder").DATASETS
            compose = importlib.import_module(f"{scope}.mmdet.datasets.pipelines.compose").Compose
        for dataset in pending:
            assert registry.get(dataset.type) or dataset.type == f"{scope}.ConcatDataset", dataset.type
            steps = dataset.get("pipeline", [])
            compose(steps[-1].transforms if steps and steps[-1].type == f"{scope}.Pipeline" else steps)
            inner = dataset.get("dataset") or dataset.get("datasets", [])
            pending += inner if isinstance(inner, (list, tuple)) else [inner]
    return {}


def main():
    warnings.simplefilter("ignore")
    import mmcv

    with open(sys.argv[1]) as file:
        jobs = json.load(file)
    for job in jobs:
        sys.path[:0] = [os.path.abspath(folder) for folder in job.get("path", ())]
        try:
            result = (run_old if hasattr(mmcv, "Config") else build_new if job.get("builds") else run_new)(
                job
            )
        except Exception:
            result = dict(failure=traceback.format_exc())
        with open(job["result"], "wb") as file:
            pickle.dump(result, file)


if __name__ == "__main__":
    main()
