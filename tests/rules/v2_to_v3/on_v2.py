"""What real mmdet 2.28 does with a config. on_v3.py has the same functions for 3.3.

Run as a program, it answers a pickled list of (function name, arguments).
"""

import pickle
import random
import sys
import time
import traceback
import warnings
from pathlib import Path


def _config(settings):
    from mmcv import Config

    return Config(settings)


def _seed(seed):
    import numpy as np
    import torch

    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)


def _train_without_dropout(model):
    import torch

    for module in model.train().modules():
        if isinstance(module, (torch.nn.Dropout, torch.nn.MultiheadAttention)):
            module.eval()


def _randomise(model):
    """Weights that keep activations near 1, so that scores are spread and every layer counts."""
    import torch

    _seed(0)
    for name, tensor in model.named_parameters():
        if "init_proposal_bboxes" in name:
            torch.nn.init.uniform_(tensor, 0.3, 0.7)
        elif tensor.dim() > 1:
            torch.nn.init.normal_(tensor, std=(0.1 if "fc_reg" in name else 0.8) / tensor[0].numel() ** 0.5)
        else:
            torch.nn.init.normal_(tensor, mean=float(not name.endswith("bias")), std=0.05)


def detect(settings, image, checkpoint):
    import numpy as np
    import torch
    from mmcv.cnn.utils import revert_sync_batchnorm
    from mmdet.apis import inference_detector
    from mmdet.models import build_detector

    config = _config(settings)
    model = revert_sync_batchnorm(build_detector(config.model))
    _randomise(model)
    torch.save({"state_dict": model.state_dict(), "meta": {"mmdet_version": "2.28.2"}}, checkpoint)
    model.cfg = config
    model.eval()
    result = inference_detector(model, image)
    if isinstance(result, dict):
        if "pan_results" in result:
            return {"panoptic": result["pan_results"]}
        result = result["ins_results"]
    boxes, masks = result if isinstance(result, tuple) else (result, None)
    boxes = [boxes] if isinstance(boxes, np.ndarray) else boxes
    found = np.concatenate(boxes)
    labels = np.concatenate([np.full(len(each), label) for label, each in enumerate(boxes)])
    detections = {"boxes": found[:, :4], "scores": found[:, 4], "labels": labels}
    if isinstance(masks, tuple):
        masks, scores = masks
        detections["mask_scores"] = np.concatenate(scores)
    if masks is not None:
        detections["masks"] = np.array([np.asarray(mask) for each in masks for mask in each])
    return detections


def losses(settings, checkpoint):
    import torch
    from mmcv.cnn.utils import revert_sync_batchnorm
    from mmcv.parallel import collate, scatter
    from mmdet.core.anchor import MlvlPointGenerator
    from mmdet.datasets import build_dataset
    from mmdet.models import build_detector

    MlvlPointGenerator.valid_flags.__defaults__ = ("cpu",)  # RepPoints names no device.
    config = _config(settings)
    model = revert_sync_batchnorm(build_detector(config.model))
    model.load_state_dict(torch.load(checkpoint)["state_dict"])
    _train_without_dropout(model)
    dataset = build_dataset(config.data.train)
    batch = scatter(collate([dataset[0], dataset[1]], samples_per_gpu=2), [-1])[0]
    _seed(0)
    with torch.no_grad():
        return model.train_step(batch, None)["log_vars"]


def sample(settings, split, seed):
    """What the network gets for the first image."""
    from mmdet.datasets import build_dataset

    dataset = build_dataset(_config(settings).data[split], dict(test_mode=split != "train"))
    _seed(seed)
    data = dataset[0]
    data = {key: value[0] if isinstance(value, list) else value for key, value in data.items()}
    data = {key: value.data if hasattr(value, "cpu_only") else value for key, value in data.items()}
    found = {"image": data["img"].float().numpy(), "length": len(dataset)}
    if split != "train":
        found["shape"] = tuple(data["img_metas"]["img_shape"][:2])
    for key, name in (("gt_bboxes", "boxes"), ("gt_labels", "labels"), ("proposals", "proposals")):
        if key in data:
            found[name] = data[key].numpy()
    if "gt_masks" in data:
        found["masks"] = data["gt_masks"].to_ndarray()
    return found


def rates(settings, epoch_length):
    """The learning rate and the momentum at each iteration."""
    import logging

    import numpy as np
    import torch
    from mmcv.runner import build_optimizer, build_runner

    config, seen = _config(settings), []

    class Model(torch.nn.Linear):
        def train_step(self, batch, optimizer):
            group = optimizer.param_groups[0]
            seen.append((group["lr"], group["betas"][0] if "betas" in group else group["momentum"]))
            return {}

    model = Model(1, 1)
    parts = dict(
        model=model, optimizer=build_optimizer(model, config.optimizer), logger=logging.Logger("quiet", 50)
    )
    runner = build_runner(config.runner, parts)
    momentum = config.get("momentum_config")
    runner.register_training_hooks(config.lr_config, momentum_config=momentum)
    runner.run([range(config.runner.get("max_iters", epoch_length))], [("train", 1)])
    return np.array(seen)


def parameter_groups(settings):
    from mmdet.core import build_optimizer
    from mmdet.models import build_detector

    config = _config(settings)
    model = build_detector(config.model)
    optimizer = build_optimizer(model, config.optimizer)
    names = {id(tensor): name for name, tensor in model.named_parameters() if tensor.requires_grad}
    groups = ((group, tensor) for group in optimizer.param_groups for tensor in group["params"])
    return {names[id(t)]: (group["lr"], group["weight_decay"]) for group, t in groups if id(t) in names}


def averaged(settings, steps):
    """The state that an EMA hook evaluates with, after every value was set to the number of each step."""
    import logging

    import torch
    from mmcv.runner import EpochBasedRunner

    class Model(torch.nn.BatchNorm1d):
        def train_step(self, step, optimizer):
            for tensor in (self.weight, self.running_var):
                tensor.data.fill_(step)
            return {}

    model = Model(1)
    runner = EpochBasedRunner(model, logger=logging.Logger("quiet", 50), max_epochs=1)
    runner.register_custom_hooks(settings["custom_hooks"])
    runner.run([range(1, steps + 1)], [("train", 1)])
    return model.weight.item(), model.running_var.item()


def evaluate(settings, detections):
    """The scores of these detections: for each image, rows of box, score and label."""
    import numpy as np
    from mmdet.datasets import build_dataset

    config = _config(settings)
    dataset = build_dataset(config.data.val, dict(test_mode=True))
    rows = [np.array(each, dtype=np.float32) for each in detections]
    results = [[each[each[:, 5] == label, :5] for label in range(len(dataset.CLASSES))] for each in rows]
    options = {key: value for key, value in config.evaluation.items() if key not in ("interval", "save_best")}
    return dict(dataset.evaluate(results, **options))


if __name__ == "__main__":
    import mmdet.models  # noqa: F401  It registers mmdet's hooks.

    warnings.simplefilter("ignore")
    # The runners wait between epochs for dataloader workers, and there are none.
    time.sleep = lambda seconds: None
    answers = []
    for name, arguments in pickle.loads(Path(sys.argv[1]).read_bytes()):
        try:
            answers.append(globals()[name](*arguments))
        except Exception:
            answers.append(RuntimeError(traceback.format_exc()))
    Path(sys.argv[2]).write_bytes(pickle.dumps(answers))
