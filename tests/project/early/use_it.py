"""Runs in a moved project: trains and validates `configs/grid.py`, then detects with each config given."""

import importlib
import json
import sys

import numpy as np
import torch
from mmdet.apis import inference_detector, init_detector
from mmengine import Config
from mmengine.runner import Runner

sys.path.insert(0, ".")
cfg = Config.fromfile("configs/grid.py")
cfg.work_dir = "work"
runner = Runner.from_cfg(cfg)
runner.train()
sample = runner.train_dataloader.dataset[0]
seen = dict(
    label_in_the_model=runner.message_hub.get_scalar("train/label").current(),
    label_outside=sample["data_samples"].gt_instances.labels.tolist(),
    padding=sample["inputs"][:, -1, -1].tolist(),
    rates=[group["initial_lr"] for group in runner.optim_wrapper.optimizer.param_groups],
    scores=runner.val(),
    division_outside=(torch.tensor([3]) / 2).item(),
)
pool = importlib.import_module("carried.adapters.ops.sampled_pooling").deform_psroi_pool
region = torch.tensor([[0.0, 1, 1, 6, 6]])
seen["pooled_ones"] = pool(torch.ones(1, 1, 8, 8), region, torch.ones(0), 1, 1.0, 1, 2, 0.0).item()
image = np.tile(np.arange(20.0)[:, None], (12, 1, 3))
for name in sys.argv[1:]:
    found = inference_detector(init_detector(f"configs/{name}.py", device="cpu"), image).pred_instances
    seen[name] = {key: one.tolist() for key, one in found.items() if key != "masks"}
    seen[name].update(dict(area=found.masks.sum().item()) if "masks" in found else {})
print(json.dumps(seen))
