"""Uses a moved plugin through mmdet's own tools and functions, in one process, and saves what they gave."""

import json
import pickle
import runpy
import sys
from pathlib import Path

import mmcv
import mmdet
import torch
from mmdet.apis import DetInferencer, inference_detector, init_detector
from mmdet.registry import DATASETS
from mmengine.dataset import pseudo_collate

FOLDER = Path(sys.argv[1])


def tool(name, config, work, *options):
    """The log of one run."""
    sys.argv = [name, config, *map(str, options), "--work-dir", str(FOLDER / work)]
    runpy.run_path(str(Path(mmdet.__file__).parent / ".mim/tools" / name), run_name="__main__")
    return "".join(log.read_text() for log in (FOLDER / work).glob("*/*.log"))


def scores(name, *options):
    work = f"{name}{len(options)}"
    tool(
        "test.py",
        f"configs/{name}.py",
        work,
        FOLDER / f"{name}.pth",
        "--out",
        FOLDER / f"{work}.pkl",
        *options,
    )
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


def main():
    seen = dict(train=tool("train.py", "configs/everything.py", "first"))
    again = ("--resume", FOLDER / "first/epoch_1.pth", "--cfg-options", "train_cfg.max_epochs=2")
    seen["resume"] = tool("train.py", "configs/everything.py", "second", *again)
    seen["tests"] = {name: [scores(name), scores(name, "--tta")] for name in ("everything", "data", "head")}
    seen["inference"] = {name: infer(name) for name in ("everything", "data", "head", "masks")}
    seen["precision"] = precision()
    (FOLDER / "used.json").write_text(json.dumps(seen))


if __name__ == "__main__":
    main()
