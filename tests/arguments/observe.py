"""What the installed mmdet does with a case. As a program on 2.28: observe.py CASES.pickle ANSWERS.json."""

import contextlib
import copy
import gc
import json
import pickle
import sys
import tempfile
import time
import traceback
import zlib
from importlib import import_module
from pathlib import Path
from unittest import mock

import mmdet
import numpy as np
import torch

from mmmigrate.runtime.adapters import adapter
from mmmigrate.verify import session
from mmmigrate.verify.recorder import samples
from mmmigrate.verify.recorder.chance import seed_all
from mmmigrate.verify.recorder.training import RECORDERS, installed_mmdet
from tests.arguments import project

ON_V3 = mmdet.__version__ >= "3"
FEW_DRAWS = 24
_MODELS = {}
np.float = float  # lvis 0.5.3 still uses this name.


if ON_V3:
    from mmengine.hooks import Hook
    from mmengine.registry import HOOKS
else:
    from mmcv.runner import HOOKS, Hook


@HOOKS.register_module(force=True)
class ThawHook(Hook):
    def before_train_epoch(self, runner):
        if runner.epoch == 1:
            model = getattr(runner.model, "module", runner.model)
            model.backbone.frozen_stages = -1
            model.backbone.requires_grad_(True)


def give_weights(model):
    """Noise that depends only on a tensor's size, since some names differ between the releases."""
    for name, tensor in model.named_parameters():
        noise = np.random.RandomState(zlib.crc32(repr(tuple(tensor.shape)).encode())).standard_normal(
            tensor.shape
        )
        if tensor.dim() > 1:
            values = noise * (0.2 if "reg" in name.split(".")[-2:][0] else 0.9) / tensor[0].numel() ** 0.5
        else:
            values = 0.05 * noise + (not name.endswith("bias"))
        tensor.data.copy_(torch.as_tensor(values))


def install_for(settings):
    gc.freeze()  # mmengine collects garbage for each dataset, which would take most of the time.
    if "mmmigrate.compat" in settings.get("custom_imports", {}).get("imports", ()):
        import_module("mmmigrate.compat")
    if not ON_V3:
        from mmdet.utils import replace_cfg_vals

        cfg = replace_cfg_vals(adapter().Config(copy.deepcopy(settings)))
    else:
        cfg = adapter().Config(copy.deepcopy(settings))
    key = repr(cfg.model)
    if key not in _MODELS:
        _MODELS.clear()
        _MODELS[key] = adapter().for_one_process(adapter().build_model(copy.deepcopy(cfg)))
        give_weights(_MODELS[key])
    _MODELS[key].eval()
    return installed_mmdet()(cfg, _MODELS[key])


def detections(install):
    return {name: install.detect(f"images/{name}") for name in ("0.jpg", "2.jpg")}


def zeros(install):
    """How many biases start at 0."""
    model = adapter().build_model(copy.deepcopy(install.cfg))
    model.init_weights()
    return sum(
        not tensor.any()
        for name, tensor in model.named_parameters()
        if "coder." in name and name.endswith("bias")
    )


def _checksum(state):
    return float(state["bbox_head.retina_cls.bias"].sum())


@contextlib.contextmanager
def _watching(seen):
    """Notes each training step and validation. The detections get better, then worse, so that one is best."""
    from mmdet.models import RetinaNet

    train, test = ("loss", "predict") if ON_V3 else ("forward_train", "simple_test")
    real_train, real_test = getattr(RetinaNet, train), getattr(RetinaNet, test)

    def start(model):
        give_weights(model)
        seed_all(0)

    def step(model, *given, **named):
        seen["batches"].append(list((given[0] if given else named["img"]).shape))
        seed_all(len(seen["batches"]))
        return real_train(model, *given, **named)

    def predict(model, *given, **named):
        count, (x, y, w, h) = len(seen["batches"]), project.FIRST_BOX
        seen["validations"][str(count)] = _checksum(model.state_dict())
        rows = np.float32([[x + 1.6 * abs(count - 5.5), y, x + w, y + h, 0.9]])
        if not ON_V3:
            return [[rows, rows[:0]]]
        results = real_test(model, *given, **named)
        boxes = dict(
            bboxes=torch.tensor(rows[:, :4]), scores=torch.tensor(rows[:, 4]), labels=torch.tensor([0])
        )
        results[0].pred_instances = type(results[0].pred_instances)(**boxes)
        return results

    with mock.patch.multiple(RetinaNet, **{train: step, test: predict, "init_weights": start}):
        yield


def _train(cfg):
    if ON_V3:
        from mmengine.runner import Runner

        cfg.experiment_name = cfg.visualizer.name = Path(cfg.work_dir).parent.name
        # Describing the machine and laying out the config would take most of the time.
        with mock.patch.object(Runner, "_log_env"), mock.patch.object(type(cfg), "pretty_text", ""):
            Runner.from_cfg(cfg).train()
        return
    from mmdet.apis import train_detector
    from mmdet.datasets import build_dataset

    cfg.merge_from_dict(dict(gpu_ids=[0], device="cpu", seed=0))
    model, dataset = adapter().build_model(cfg), [build_dataset(cfg.data.train)]
    if len(cfg.workflow) == 2:  # As tools/train.py does.
        dataset.append(build_dataset(dict(cfg.data.val, pipeline=cfg.data.train.dataset.pipeline)))
    model.init_weights()
    with mock.patch.object(time, "sleep"):  # The runners wait for workers after each epoch.
        train_detector(model, dataset, cfg, validate=True, timestamp="now", meta={})


def run(install):
    """A whole training: its batches, the weights that it validates, and the checkpoints that it leaves."""
    seen = dict(batches=[], validations={}, saved={})
    with tempfile.TemporaryDirectory() as folder, _watching(seen):
        text = repr(install.cfg._cfg_dict.to_dict()).replace("'kept'", repr(f"{folder}/kept"))
        _train(adapter().Config(dict(eval(text), work_dir=f"{folder}/work")))
        for path in Path(folder).rglob("*.pth"):
            if not path.is_symlink():
                content, is_best = torch.load(path, weights_only=False), path.name.startswith("best")
                name = (
                    "best"
                    if is_best
                    else f"{path.name} {'with' if 'optimizer' in content else 'without'} optimizer"
                )
                seen["saved"][f"{path.relative_to(folder).parent}/{name}"] = _checksum(content["state_dict"])
    # 3.x always validates at the end, as the docs say.
    seen["validations"].pop(str(len(seen["batches"])), None)
    return seen


def steps(install):
    """The batch sizes of a training that shuffles."""
    return sorted({shape[0] for shape in run(install)["batches"]})


def epoch(install):
    """The size of each batch of a whole training, those of a `val` phase included."""
    return [shape[0] for shape in run(install)["batches"]]


def thawed(install):
    """A run as it shows in a layer that was frozen at first."""
    with mock.patch(f"{__name__}._checksum", lambda state: 10 * float(state["backbone.conv1.weight"].sum())):
        return run(install)


OWN_PARTS = dict(detections=detections, run=run, steps=steps, zeros=zeros, epoch=epoch, thawed=thawed)


def record(settings, parts):
    install = install_for(settings)
    is_by_chance = any(name in repr(settings) for name in ("PhotoMetric", "MixUp"))
    is_by_chance = is_by_chance or repr(settings["data"]["train"]).count("RandomFlip") > 1
    with mock.patch.object(samples, "DRAWS", samples.DRAWS if is_by_chance else FEW_DRAWS):
        return {
            part: OWN_PARTS[part](install) if part in OWN_PARTS else RECORDERS[part](install, None)
            for part in parts
        }


def main(questions, answers):
    project.write_arrays(Path())
    project.name_panoptic_categories(Path())
    found = {}
    with session.quiet():
        for name, (settings, parts) in pickle.loads(Path(questions).read_bytes()).items():
            try:
                found[name] = record(settings, parts)
            except Exception:
                found[name] = traceback.format_exc()
    Path(answers).write_text(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
