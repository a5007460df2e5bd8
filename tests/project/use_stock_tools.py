"""Uses a moved project through mmdet's own tools and functions, and saves what they gave.

python use_stock_tools.py RESULT.json TASK [ARGUMENT ...]
"""

import json
import os
import pickle
import runpy
import sys
from datetime import timedelta
from pathlib import Path

import mmcv
import mmdet
import torch
from mmdet.apis import DetInferencer, inference_detector, init_detector
from mmdet.registry import DATASETS
from mmengine.dataset import pseudo_collate

RESULT, TASK, *WORDS = sys.argv[1:]
FOLDER = Path(RESULT).parent


def tool(name, config, work, *options):
    """The log of one run."""
    sys.argv = [name, config, *map(str, options), "--work-dir", str(FOLDER / work)]
    runpy.run_path(str(Path(mmdet.__file__).parent / ".mim/tools" / name), run_name="__main__")
    return "".join(log.read_text() for log in (FOLDER / work).glob("*/*.log"))


def scores(config, weights, *options):
    work = f"{Path(config).stem}{len(options)}"
    tool("test.py", config, work, weights, "--out", FOLDER / f"{work}.pkl", *options)
    return pickle.loads((FOLDER / f"{work}.pkl").read_bytes())[0]["pred_instances"]["scores"].tolist()


def rows(sample):
    found = sample.pred_instances
    areas = found.masks.sum((1, 2)).tolist() if "masks" in found else [0] * len(found)
    return [
        [*box, *rest]
        for box, *rest in zip(found.bboxes.tolist(), found.scores.tolist(), found.labels.tolist(), areas)
    ]


def infer(name):
    config, weights = f"configs/{name}.py", str(FOLDER / f"{name}.pth")
    model = init_detector(config, weights, device="cpu")
    samples = [inference_detector(model, image) for image in ("data/0.png", mmcv.imread("data/0.png"))]
    inferencer = DetInferencer(config, weights, device="cpu", show_progress=False)
    samples += inferencer("data/0.png", return_datasamples=True)["predictions"]
    return [rows(sample) for sample in samples]


def precision():
    """What the head gives under autocast, and what its `force_fp32` method is handed."""
    model, given = init_detector("configs/head.py", device="cpu"), []
    model.bbox_head.retina_cls.register_forward_hook(lambda *call: given.append(call[2].dtype))
    dataset = DATASETS.build(model.cfg.train_dataloader.dataset)
    with torch.autocast("cpu"):
        model(**model.data_preprocessor(pseudo_collate([dataset[0]]), True), mode="loss")
    return [str(given[0]), str(model.bbox_head.seen)]


def train_and_resume(config):
    again = ("--resume", FOLDER / "first/epoch_1.pth", "--cfg-options", "train_cfg.max_epochs=2")
    return dict(train=tool("train.py", config, "first"), resume=tool("train.py", config, "second", *again))


def plugin():
    seen = train_and_resume("configs/everything.py")
    runs = {name: (f"configs/{name}.py", FOLDER / f"{name}.pth") for name in ("everything", "data", "head")}
    seen["tests"] = {name: [scores(*run), scores(*run, "--tta")] for name, run in runs.items()}
    seen["inference"] = {name: infer(name) for name in (*runs, "masks")}
    return dict(seen, precision=precision())


def cycle(config, also):
    torch.Tensor.cuda = lambda self, *_, **__: self  # Research code names the device outright.
    seen, weights = train_and_resume(config), str(FOLDER / "second/epoch_2.pth")
    found = inference_detector(init_detector(config, weights, device="cpu"), "data/0.png").pred_instances
    augmented = "tta" in also and scores(config, weights, "--tta")
    return dict(seen, scores=scores(config, weights), inference=found.scores.tolist(), augmented=augmented)


def in_two(config):
    # mmengine would start the group itself, and wrap the model, but only for GPUs.
    group = dict(init_method=(FOLDER / "group").as_uri(), timeout=timedelta(minutes=5))
    torch.distributed.init_process_group("gloo", world_size=2, rank=int(os.environ["RANK"]), **group)
    wrapper = ("model_wrapper_cfg.type=MMDistributedDataParallel", "model_wrapper_cfg.device_ids=None")
    return tool("train.py", config, "two", "--launcher", "pytorch", "--cfg-options", *wrapper)


if __name__ == "__main__":
    Path(RESULT).write_text(json.dumps(dict(plugin=plugin, cycle=cycle, in_two=in_two)[TASK](*WORDS)))
