"""A small project with a schedule, augmentation and two hooks, for the proof to run."""

import shutil
from pathlib import Path

from mmmigrate import migrate_project
from tests.conftest import ROOT, TARGET

CONFIG = "configs/boats.py"
HOOK = """

@HOOKS.register_module()
class DecayHook(Hook):
    def __init__(self, share):
        self.share = share

    def before_train_iter(self, runner):
        for tensor in runner.optimizer.param_groups[-2]['params']:
            tensor.data.mul_(1 - self.share)


@HOOKS.register_module()
class CountHook(Hook):
    def after_train_epoch(self, runner):
        print('finished epoch', runner.epoch + 1)
"""
CHANGES = {
    "flip_ratio=0.0": "flip_ratio=0.5",
    "weight_decay=0.0001)": "weight_decay=0.0001, paramwise_cfg=dict(bias_lr_mult=2.0))",
    "grad_clip=None": "grad_clip=dict(max_norm=35)",
    "step=[1])": "step=[4], warmup='linear', warmup_iters=2, warmup_ratio=0.1)",
    "max_epochs=2": "max_epochs=6",
    "from_epoch=1)]": "from_epoch=4), dict(type='DecayHook', share=0.01), dict(type='CountHook')]",
    "evaluation = dict(interval=1": "evaluation = dict(interval=2",
}


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text, f"{path} has no {old}"
    Path(path).write_text(text.replace(old, new, 1))


def write_old(folder):
    shutil.copytree(ROOT / "examples/harbour", folder)
    for old, new in CHANGES.items():
        edit(folder / CONFIG, old, new)
    with open(folder / "freeze_hook.py", "a") as file:
        file.write(HOOK)
    return folder


def move(old, new, **options):
    moved = migrate_project(old, output=new, to=TARGET, **options)
    assert not [finding for finding in moved.findings if finding.severity == "error"]
    return new


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
