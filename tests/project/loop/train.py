"""Trains each config that is named, on 2.28 or on 3.x, in a process of its own: train.py OUT NAME...

Importing mmdet takes longer than a run, so the processes are forked. A name that ends in `+` runs in two.
"""

import contextlib
import os
import sys
import time
import traceback
import zlib

import mmdet.apis
import torch
import torch.distributed as dist

IS_OLD = mmdet.__version__ < "3"


def first_weights(model, path):
    state = {}
    for name, tensor in model.state_dict().items():
        if tensor.dim() > 1:
            draw = torch.Generator().manual_seed(zlib.crc32(name.encode()))
            tensor = torch.randn(tensor.shape, generator=draw) * tensor[0].numel() ** -0.5 / 2
        state[name] = tensor
    torch.save(dict(state_dict=state), path)


def train_old(name, folder, first):
    from mmcv import Config
    from mmdet.datasets import build_dataset
    from mmdet.models import build_detector

    time.sleep = lambda seconds: None
    cfg = Config.fromfile(f"configs/{name}.py")
    cfg.update(work_dir=folder, gpu_ids=[0], device="cpu", seed=0, load_from=first)
    model = build_detector(cfg.model)
    model.init_weights()
    first_weights(model, first)
    datasets = [build_dataset(cfg.data.train) for _ in cfg.workflow]
    model.CLASSES = datasets[0].CLASSES
    cfg.checkpoint_config.meta = dict(mmdet_version=mmdet.__version__)
    meta = dict(seed=0, exp_name=f"{name}.py", config=cfg.pretty_text)
    mmdet.apis.train_detector(model, datasets, cfg, validate=True, timestamp="now", meta=meta)


def train_new(name, folder, first):
    import mmengine.runner.runner
    from mmengine import Config

    # It starts compilers, to ask for their versions.
    mmengine.runner.runner.collect_env = mmengine.utils.dl_utils.collect_env = dict
    cfg = Config.fromfile(f"configs/{name}.py")
    cfg.update(work_dir=folder, load_from=cfg.get("load_from") or first)
    if dist.is_initialized():
        cfg.update(launcher="pytorch", model_wrapper_cfg=dict(device_ids=None, broadcast_buffers=False))
    mmengine.runner.Runner.from_cfg(cfg).train()


def start(out, name, rank):
    if pid := os.fork():
        return pid
    case = name.rstrip("+")
    folder = os.path.join(out, "old" if IS_OLD else "new", name)
    os.makedirs(folder, exist_ok=True)
    with open(os.path.join(folder, f"printed{rank}.txt"), "w", buffering=1) as log:
        os.dup2(log.fileno(), 2)
        with contextlib.redirect_stdout(log):
            try:
                if case != name:
                    os.environ.update(LOCAL_RANK=str(rank), GLOO_SOCKET_IFNAME="lo")
                    dist.init_process_group("gloo", f"file://{folder}/meeting", rank=rank, world_size=2)
                (train_old if IS_OLD else train_new)(case, folder, os.path.join(out, f"{case}.pth"))
                print("PROBE finished")
            except BaseException:
                traceback.print_exc()
    os._exit(0)


if __name__ == "__main__":
    sys.path[0] = os.getcwd()
    for name in sys.argv[2:]:
        for pid in [start(sys.argv[1], name, rank) for rank in range(1 + name.endswith("+"))]:
            os.waitpid(pid, 0)
