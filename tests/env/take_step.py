"""Runs a training script up to its first step: `take_step.py SCRIPT CONFIG DATA [EDIT [OPTION...]]`.

The config is changed only as it is read: it names no weights, and trains on the small drawn images of DATA.
EDIT is Python that changes `cfg` further. Prints `stepped` if some weights got a gradient and all are finite.
"""

import os
import runpy
import sys

import mmcv
import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

script, config, data = sys.argv[1:4]
edit, options = "".join(sys.argv[4:5]), sys.argv[5:]
Config = getattr(mmcv, "Config", None) or __import__("mmengine").Config
read = Config.fromfile
SCALE = (320, 256)


def parts(value):
    if isinstance(value, dict):
        yield value
    for item in (
        list(value.values()) if isinstance(value, dict) else value if isinstance(value, (list, tuple)) else ()
    ):
        yield from parts(item)


def shrink(part):
    for key in ("pretrained", "teacher_pretrained", "teacher_ckpt", "load_from", "resume_from"):
        if isinstance(part.get(key), str):
            part[key] = None
    if isinstance(part.get("init_cfg"), dict) and part["init_cfg"].get("type") == "Pretrained":
        part["init_cfg"] = None
    for key in (
        ("img_scale", "scales")
        if "pipeline" in part or "Resize" in str(part.get("type")) or "img_prefix" in part
        else ()
    ):
        if isinstance(part.get(key), (list, tuple)):
            part[key] = SCALE if isinstance(part[key][0], (int, float)) else [SCALE, SCALE]
    if "ann_file" in part:
        part["ann_file"] = f"{data}/all.json"
        if "data_prefix" in part:
            part.update(data_root="", data_prefix=dict(img=f"{data}/"))
        elif "img_prefix" in part:
            part.update(type="CocoDataset", img_prefix=f"{data}/")
            for key in ("classes", "data_root", "seg_prefix", "ori_ann_file"):
                part.pop(key, None)
    part.update({key: 0 for key in ("workers_per_gpu", "num_workers", "persistent_workers") if key in part})
    for key in ("samples_per_gpu", "imgs_per_gpu", "batch_size"):
        if isinstance(part.get(key), int):
            part[key] = 2


def from_file(path, *args, **kwargs):
    cfg = read(path, *args, **kwargs)
    for part in parts(cfg._cfg_dict):
        shrink(part)
    if os.path.abspath(path) == os.path.abspath(config):
        cfg.work_dir = os.path.abspath("scratch")
        if "log_config" in cfg:
            cfg.log_config.hooks = [dict(type="TextLoggerHook")]
        cfg.custom_hooks = [
            one for one in cfg.get("custom_hooks") or () if one["type"] != "NumClassCheckHook"
        ]
        exec(edit, dict(cfg=cfg, parts=parts, data=data))
    return cfg


def stop(optimizer, *_):
    weights = [weight for group in optimizer.param_groups for weight in group["params"]]
    if any(one.grad is not None and one.grad.any() for one in weights) and all(
        one.isfinite().all() for one in weights
    ):
        print("stepped on", weights[0].device.type, flush=True)
        raise SystemExit(0)
    raise SystemExit("the step left no gradient, or weights that are not finite")


torch.set_num_threads(1)
register_optimizer_step_post_hook(stop)
Config.fromfile = staticmethod(from_file)
sys.argv, sys.path[0] = [script, *options, config], os.path.dirname(os.path.abspath(script))
runpy.run_path(script, run_name="__main__")
