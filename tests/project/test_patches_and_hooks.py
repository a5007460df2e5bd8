"""Code that reaches into mmdet, the model or the data takes along what it reaches, or is an error."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mmmigrate import MigrateError, migrate_project
from mmmigrate.source.read.config import read_config
from tests.conftest import TARGET
from tests.project.fixtures import EXAMPLE, write

TRIPLED = """
def tripled(cls):
    old = cls.forward
    return lambda *given, **more: 3 * old(*given, **more)
"""
LOSS = f"from mmdet.models.losses import L1Loss\n{TRIPLED}"
REGISTRY = f"from mmdet.models import LOSSES\n{TRIPLED}"
PATCHES = {
    "at_the_top": f"{LOSS}L1Loss.forward = tripled(L1Loss)",
    "in_a_function": f"{LOSS}def apply(cls):\n    cls.forward = tripled(cls)\napply(L1Loss)",
    "in_a_loop": f"{LOSS}for one in [L1Loss]:\n    setattr(one, 'forward', tripled(one))",
    "from_a_registry": f"{REGISTRY}found = LOSSES.get('L1Loss')\nfound.forward = tripled(found)",
    "over_a_registry": f"{REGISTRY}for name, one in LOSSES.module_dict.items():\n"
    "    if name.endswith('1Loss'): one.forward = tripled(one)",
    "into_a_registry": f"{REGISTRY}from mmdet.models.losses import MSELoss\n"
    "LOSSES.module_dict['L1' + 'Loss'] = MSELoss",
    "after_a_star": f"from mmdet.models.losses import *\n{TRIPLED}L1Loss.forward = tripled(L1Loss)",
    "of_own_code": "from harbour.backbone import TinyNet\nold = TinyNet.forward\n"
    "TinyNet.forward = lambda self, image: old(self, image.flip(3))",
    "by_a_helper": f"{LOSS}from patching import replace\nreplace(L1Loss, tripled(L1Loss))",
}
HEAD = """
from mmdet.models import HEADS, RetinaHead
@HEADS.register_module()
class Spare(RetinaHead): pass
"""


@pytest.fixture
def harbour(tmp_path):
    """The example, with a config `NAME.py` that also imports each module `NAME_code.py`."""

    def make(modules, settings=""):
        old = shutil.copytree(EXAMPLE, tmp_path / "old")
        for name, text in modules.items():
            imports = f"custom_imports = dict(imports=['harbour', 'freeze_hook', '{name}_code'])"
            config = f"_base_ = 'boats.py'\n{imports}\n{settings}"
            write(old, {f"{name}_code.py": text, f"configs/{name}.py": config})
        return write(old, {"patching.py": "def replace(cls, forward):\n    cls.forward = forward\n"})

    return make


def hook(*lines):
    body = "".join(f"        {line}\n" for line in lines)
    head = "import copy, torch\nfrom mmcv.runner import HOOKS, Hook\n"
    head += "@HOOKS.register_module()\nclass Mine(Hook):\n"
    return f"{head}    def before_train_epoch(self, run):\n{body}"


@pytest.mark.parametrize("name", PATCHES)
def test_a_patch_asks_for_the_mmdet_that_it_changes(name, harbour):
    with pytest.raises(MigrateError, match="may change mmdet") as refusal:
        migrate_project(harbour({name: PATCHES[name]}))
    assert refusal.value.finding.file.endswith(f"{name}_code.py")


@pytest.mark.parametrize(
    ("lines", "part"),
    [
        (["self.teacher = copy.deepcopy(run.model.module)"], "model"),
        (["print(run.model.module.CLASSES)"], "model"),
        (["net = run.model", "net.module.eval().bbox_head.loss_bbox.loss_weight = 2"], "model"),
        (["for one in run.model.modules(): one.frozen_stages = 1"], "model"),
        (["loader = run.data_loader", "loader.dataset.pipeline.transforms.pop()"], "data"),
        (["print(run.log_buffer.output['bbox_mAP'])"], "data"),
        (["getattr(run, 'mod' + 'el').eval()"], "model"),
    ],
)
def test_a_hook_that_may_reach_in_asks_for_it_too(lines, part, harbour):
    with pytest.raises(MigrateError, match=f"reach into the {part}") as refusal:
        migrate_project(harbour({"own": hook(*lines)}, "custom_hooks = [dict(type='Mine')]"))
    assert refusal.value.finding.line == 5 + len(lines)


def test_a_hook_that_does_what_any_torch_model_allows_needs_no_mmdet(harbour):
    lines = (
        "if self.every_n_epochs(run, 2): print(len(run.data_loader.dataset), run.epoch)",
        "run.log_buffer.output['mine'] = 1",
        "for one in run.model.module.backbone.modules():",
        "    if isinstance(one, torch.nn.BatchNorm2d): one.eval()",
    )
    moved = migrate_project(harbour({"own": hook(*lines)}, "custom_hooks = [dict(type='Mine')]"))
    assert ({one.model for one in moved.configs}, moved.findings) == ({"ported"}, ())


def test_an_unused_module_that_cannot_move_is_an_error(harbour):
    finding, of_its_type = migrate_project(harbour({"own": HEAD})).findings
    assert (of_its_type.severity, of_its_type.code) == ("note", "not-ported")
    assert (finding.severity, Path(finding.file).name) == ("error", "own_code.py")
    assert "--mmdet" in finding.fix


def test_an_old_module_that_only_a_script_imports_is_an_error(harbour):
    files = {
        "run.py": "from mmdet.apis import init_detector\nimport io_code\n",
        "io_code.py": "import mmcv\nmmcv.load(1)",
    }
    (finding,) = migrate_project(write(harbour({}), files)).findings
    assert (finding.severity, Path(finding.file).name, finding.line) == ("error", "io_code.py", 2)


LOSSES = """
import json, os, sys, torch, mmdet.models
is_3x = mmdet.__version__ > '3'
for name in sys.argv[1:]:
    if os.fork():  # A patch lasts as long as its process.
        assert os.wait()[1] == 0
        continue
    if is_3x:
        from mmengine import Config, init_default_scope
        from mmdet.registry import MODELS
        init_default_scope('mmdet')
    else:
        from mmcv import Config
        from mmdet.models import DETECTORS as MODELS
    model = MODELS.build(Config.fromfile(f'configs/{name}.py').model).eval()
    for index, weight in enumerate(model.backbone.parameters()):
        weight.data = torch.linspace(-0.5, 1, weight.numel()).view_as(weight)
    maps = model.backbone(torch.arange(3072.0).view(1, 3, 32, 32) / 3072)
    loss = model.bbox_head.loss_bbox(torch.ones(2, 4) * 2, torch.zeros(2, 4))
    import harbour
    print(json.dumps([name, round(loss.item(), 4), float(f'{maps[0][0, 9, 1, 1]:.4g}')]), flush=True)
    os._exit(0)
"""


@pytest.mark.fork
@pytest.mark.mmdet(3)
def test_each_patch_has_its_effect_after_the_move(harbour, tmp_path, stack_python):
    def run(python, folder):
        done = subprocess.run(
            [python, "-c", LOSSES, "unused", *PATCHES], cwd=folder, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr[-3000:]
        lines = (line for line in done.stdout.splitlines() if line.startswith('["'))
        return {name: rest for name, *rest in map(json.loads, lines)}

    lost = "from mmdet.apis import train\ntrain.train_detector = print"
    old = harbour({**PATCHES, "unused": "import harbour", "lost": lost})
    with (old / "harbour/__init__.py").open("a") as file:
        file.write("from .heads import Spare\n")
    write(old, {"harbour/heads.py": HEAD})
    moved = migrate_project(old, output=tmp_path / "new", to=TARGET, mmdet=Path(stack_python(2)).parents[1])
    errors = [(Path(one.file).name, one.line) for one in moved.findings if one.severity == "error"]
    assert errors == [("lost_code.py", 2)]
    assert "harbour" in read_config(tmp_path / "new/configs/unused.py").tree["custom_imports"]["imports"]
    before = run(stack_python(2), old)
    assert all(before[name] != before["unused"] for name in PATCHES)
    assert run(sys.executable, tmp_path / "new") == before


OLD_TORCH = """
    def init_weights(self):
        import torch
        self.saved = torch.load('first.pth', map_location='cpu')

    def pick(self, keep):
        import torch
        labels = torch.arange(3)
        return labels[keep]
"""
USE_OLD_TORCH = """
import argparse, torch
from harbour import TinyNet
torch.save(dict(options=argparse.Namespace(depth=3)), 'first.pth')
net = TinyNet()
net.init_weights()
class Elsewhere(torch.Tensor):
    def cpu(self): return torch.tensor([2])
print(net.saved['options'].depth, net.pick(torch.tensor([0]).as_subclass(Elsewhere)).tolist())
"""


@pytest.mark.fork
@pytest.mark.mmdet(3)
def test_moved_code_loads_checkpoints_and_indexes_as_torch_2_wants(harbour, tmp_path):
    old = harbour({})
    with (old / "harbour/backbone.py").open("a") as file:
        file.write(OLD_TORCH)
    assert migrate_project(old, output=tmp_path / "new", to=TARGET).findings == ()
    printed = subprocess.check_output([sys.executable, "-c", USE_OLD_TORCH], cwd=tmp_path / "new", text=True)
    assert printed.splitlines()[-1] == "3 [2]"
