"""What real mmdet 3.3 does with a config. on_v2.py has the same functions for 2.28."""

import copy
import functools
import tempfile
import warnings

from tests.rules.v2_to_v3.on_v2 import _seed, _train_without_dropout


def _enter(config):
    from mmengine.registry import init_default_scope
    from mmengine.utils import import_modules_from_strings

    init_default_scope("mmdet")
    import_modules_from_strings(
        [name for name in config.get("custom_imports", {}).get("imports", ()) if name != "mmmigrate.hook"]
    )
    return copy.deepcopy(config)


def detect(config, image, checkpoint):
    from mmdet.apis import inference_detector, init_detector

    from mmmigrate.runtime.models import load_weights

    with warnings.catch_warnings(record=True):
        model = init_detector(_enter(config), device="cpu")
    load_weights(model, checkpoint)
    result = inference_detector(model, image)
    if "pred_panoptic_seg" in result:
        return {"panoptic": result.pred_panoptic_seg.sem_seg[0].numpy()}
    found = result.pred_instances.numpy()
    detections = {"boxes": found.bboxes, "scores": found.scores, "labels": found.labels}
    detections.update({key: getattr(found, key) for key in ("masks", "mask_scores") if key in found})
    return detections


def losses(config, checkpoint):
    import torch
    from mmdet.registry import DATASETS, MODELS
    from mmengine.dataset import pseudo_collate
    from mmengine.logging import MessageHub
    from mmengine.model import revert_sync_batchnorm

    from mmmigrate.runtime.models import load_weights

    config = _enter(config)
    model = revert_sync_batchnorm(MODELS.build(config.model))
    _train_without_dropout(model)
    load_weights(model, checkpoint)
    MessageHub.get_current_instance().update_info_dict({"iter": 0, "epoch": 0})
    dataset = DATASETS.build(config.train_dataloader.dataset)
    batch = model.data_preprocessor(pseudo_collate([dataset[0], dataset[1]]), training=True)
    _seed(0)
    with torch.no_grad():
        logged = model.parse_losses(model(**batch, mode="loss"))[1]
    return {key: float(value) for key, value in logged.items()}


def sample(config, split, seed):
    from mmdet.registry import DATASETS, MODELS
    from mmengine.dataset import pseudo_collate

    config = _enter(config)
    dataset = DATASETS.build(config[f"{split}_dataloader"].dataset)
    preprocessor = MODELS.build(config.model.data_preprocessor)
    _seed(seed)
    batch = preprocessor(pseudo_collate([dataset[0]]), training=split == "train")
    data = batch["data_samples"][0]
    found = {"image": batch["inputs"][0].numpy(), "length": len(dataset)}
    if split != "train":
        found["shape"] = tuple(data.img_shape)
    else:
        found.update(boxes=data.gt_instances.bboxes.numpy(), labels=data.gt_instances.labels.numpy())
        if "masks" in data.gt_instances:
            found["masks"] = data.gt_instances.masks.to_ndarray()
    if "proposals" in data:
        found["proposals"] = data.proposals.bboxes.numpy()
    return found


@functools.lru_cache(maxsize=None)
def _spare_runner():
    """A Runner takes a second to start, so those who only need its builders share one."""
    import torch
    from mmengine.runner import Runner

    folder = tempfile.TemporaryDirectory()
    return Runner(torch.nn.Linear(1, 1), folder.name, log_level="ERROR", default_scope="mmdet"), folder


def _training(config, model, epoch_length):
    from torch.utils.data import DataLoader

    runner = _spare_runner()[0]
    runner.model, runner._train_dataloader = model, DataLoader(range(epoch_length))
    runner._train_loop = runner.build_train_loop(config.train_cfg)
    runner.optim_wrapper = runner.build_optim_wrapper(config.optim_wrapper)
    runner.param_schedulers = runner.build_param_scheduler(config.param_scheduler)
    return runner


def rates(config, epoch_length):
    import numpy as np
    import torch
    from mmengine.hooks import ParamSchedulerHook

    runner = _training(_enter(config), torch.nn.Linear(1, 1), epoch_length)
    hook, group, seen = ParamSchedulerHook(), runner.optim_wrapper.optimizer.param_groups[0], []
    runner.optim_wrapper.step()
    for step in range(1, runner.max_iters + 1):
        seen.append((group["lr"], group["betas"][0] if "betas" in group else group["momentum"]))
        hook.after_train_iter(runner, step)
        if "max_epochs" in config.train_cfg and step % epoch_length == 0:
            hook.after_train_epoch(runner)
    return np.array(seen)


def parameter_groups(config):
    from mmdet.registry import MODELS
    from mmengine.optim import build_optim_wrapper

    config = _enter(config)
    model = MODELS.build(config.model)
    optimizer = build_optim_wrapper(model, config.optim_wrapper).optimizer
    names = {id(tensor): name for name, tensor in model.named_parameters() if tensor.requires_grad}
    groups = ((group, tensor) for group in optimizer.param_groups for tensor in group["params"])
    return {names[id(t)]: (group["lr"], group["weight_decay"]) for group, t in groups if id(t) in names}


def averaged(config, steps):
    import torch
    from mmdet.registry import HOOKS

    config, model = _enter(config), torch.nn.BatchNorm1d(1)
    runner = _training(config, model, steps)
    config.custom_hooks[0].pop("priority", None)
    hook = HOOKS.build(config.custom_hooks[0])
    hook.before_run(runner)
    hook.before_train(runner)
    for step in range(1, steps + 1):
        runner.train_loop._iter = step - 1
        for tensor in (model.weight, model.running_var):
            tensor.data.fill_(step)
        hook.after_train_iter(runner, step)
    hook.before_val_epoch(runner)
    return model.weight.item(), model.running_var.item()


def evaluate(config, detections):
    import torch
    from mmdet.registry import DATASETS
    from mmengine.structures import InstanceData

    config = _enter(config)
    dataset = DATASETS.build(config.val_dataloader.dataset)
    evaluator = _spare_runner()[0].build_evaluator(config.val_evaluator)
    evaluator.dataset_meta = dataset.metainfo
    for index, rows in enumerate(map(torch.tensor, detections)):
        data = dataset[index]["data_samples"]
        data.gt_instances.bboxes = data.gt_instances.bboxes.tensor
        data.ignored_instances.bboxes = data.ignored_instances.bboxes.tensor
        data.pred_instances = InstanceData(bboxes=rows[:, :4], scores=rows[:, 4], labels=rows[:, 5].long())
        evaluator.process([data])
    return evaluator.evaluate(len(dataset))
