"""Own code of 0.6 and 1.x, and the extensions that a project compiled."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mmmigrate import migrate_project
from mmmigrate.data.checks.heads import read_model
from mmmigrate.findings import has_errors
from mmmigrate.source.read.config import read_config
from tests.conftest import ROOT, TARGET
from tests.project.early.fixtures import FORK_OF_0_6, FORK_OF_1X, MODEL, PIPELINE, config_with
from tests.project.fixtures import TOY_CONFIG, TOY_FORK, write

REFERENCE = ROOT / "tests/reference_1x"
TWINS = {
    **TOY_FORK,
    "setup.py": "CUDAExtension('Warp', [])\n",
    "warped.py": """
        import layers
        from mmdet.models import BACKBONES

        @BACKBONES.register_module()
        class Warped:
            def __init__(self, op='Warp'):
                self.op = getattr(layers, op)()
        """,
    "layers/__init__.py": "from .warp import Warp, Warp_pytorch\n",
    "layers/warp.py": """
        import Warp as kernels

        def warp(x):
            return kernels.forward(x)

        class Warp:
            def forward(self, x):
                return warp(x)

        class Warp_pytorch:
            def forward(self, x):
                return x
        """,
    **{
        f"configs/{name}.py": TOY_CONFIG.replace("{'type': 'ResNet'}", repr(dict(type="Warped", **options)))
        for name, options in dict(fast=dict(op="Warp"), default={}, twin=dict(op="Warp_pytorch")).items()
    },
}


def errors(moved):
    found = (one for one in moved.findings if one.severity == "error")
    return [(one.code, os.path.basename(one.file), one.line) for one in found]


def test_an_unknown_operator_fails_only_the_config_that_chooses_it(move, tmp_path):
    moved = move(FORK_OF_1X)
    assert errors(moved) == [("compiled-operator", "turn.py", 1)]
    assert [name for name, verdict in moved.verdicts.items() if verdict != "moved"] == ["configs/turned.py"]
    assert "setup.py" in moved.skipped
    texts = (one.read_text() for one in (tmp_path / "new").rglob("*.py"))
    assert not any(re.search(r"(?m)^ *(from|import) mmmigrate", text) for text in texts)


def test_so_does_one_that_a_package_takes_from_its_extension_and_passes_on(move):
    files = {
        "mmdet/ops/spin/__init__.py": "from .turn_cuda import forward\n",
        "mmdet/ops/__init__.py": FORK_OF_1X["mmdet/ops/__init__.py"] + "from .spin import forward\n",
        "mmdet/ops/turn.py": "from mmdet.ops import forward\nclass TurnedAlign:\n    run = forward\n",
    }
    moved = move({**FORK_OF_1X, **files})
    assert errors(moved) == [("compiled-operator", "__init__.py", 1)]
    assert [name for name, verdict in moved.verdicts.items() if verdict != "moved"] == ["configs/turned.py"]


def test_a_pytorch_twin_is_named_and_a_config_that_takes_it_moves(move, tmp_path):
    moved = move(TWINS)
    failing = [name for name, verdict in moved.verdicts.items() if verdict != "moved"]
    assert failing == ["configs/default.py", "configs/fast.py"]
    moved = migrate_project(tmp_path / "old", configs="configs/fast.py")
    assert moved.findings[0].fix.startswith("write 'Warp_pytorch' for 'Warp'")
    layers = tmp_path / "old/layers/warp.py"
    layers.write_text(layers.read_text().replace("Warp:\n", "Warp:\n    def __init__(self, fast=1): pass\n"))
    moved = migrate_project(tmp_path / "old", configs="configs/fast.py")
    assert moved.findings[0].fix.startswith("let Warp_pytorch take `fast` as Warp does, write")


@pytest.mark.parametrize("is_compared", [False, True])
def test_an_edited_kernel_has_no_stand_in(move, tmp_path, is_compared):
    stock = write(tmp_path / "stock", FORK_OF_1X) if is_compared else None
    kernel = "__global__ void nms_kernel(float *boxes) { boxes[0] = 0; }\n"
    moved = move(
        {**FORK_OF_1X, "mmdet/ops/src/nms_kernel.cu": kernel}, configs="configs/grid.py", mmdet=stock
    )
    assert ("compiled-operator", "nms.py", 1) in errors(moved)
    assert any("mmdet/ops/src/nms_kernel.cu" in one.message for one in moved.findings)


def test_a_plugin_for_1x_asks_for_a_checkout_and_moves_with_it(tmp_path):
    plugin = {
        "configs/own.py": config_with(PIPELINE, model=dict(MODEL, type="OwnGrid")),
        "own.py": """
            from mmdet.models import Grid
            from mmdet.models.registry import DETECTORS

            @DETECTORS.register_module
            class OwnGrid(Grid):
                pass
            """,
    }
    old = write(tmp_path / "old", plugin)
    (asked,) = (one for one in migrate_project(old, source="1.0").findings if one.code == "not-ported")
    assert asked.severity == "error" and "git clone -b v1.0.0" in asked.fix
    moved = migrate_project(old, mmdet=write(tmp_path / "stock", FORK_OF_1X))
    assert not errors(moved) and list(moved.carried) == ["own.py"]


@pytest.mark.parametrize(("use", "verdict"), [("loss_own['weight']", "moved"), ("build(loss_own)", "other")])
def test_a_loss_that_is_only_read_needs_no_class(move, use, verdict):
    model = FORK_OF_1X["mmdet/models/grid.py"].replace("pool, train_cfg", "pool, loss_own, train_cfg")
    files = {
        "mmdet/models/grid.py": model.replace("constant_init(self.fc_cls, 0)", f"self.weight = {use}"),
        "configs/grid.py": config_with(PIPELINE, model=dict(MODEL, loss_own=dict(type="DiceLoss", weight=3))),
    }
    moved = move({**FORK_OF_1X, **files}, configs="configs/grid.py")
    assert [code for code, *_ in errors(moved)] == ([] if verdict == "moved" else ["unknown-type"])


def test_check_data_knows_that_a_carried_head_counts_the_background(move, tmp_path):
    move(FORK_OF_1X, configs="configs/grid.py")
    tree = read_config(tmp_path / "new/configs/grid.py").tree
    assert tree["model"]["num_classes"] == 3 and read_model(tree, counts_background=False).classes == 2


@pytest.mark.mmdet(3)
@pytest.mark.fork
@pytest.mark.parametrize(("files", "more"), [(FORK_OF_1X, ["masks"]), (FORK_OF_0_6, [])], ids=["1.0", "0.6"])
def test_it_trains_and_detects_by_the_old_conventions(move, tmp_path, files, more):
    names = ["grid", *more]
    assert not errors(move(files, configs=[f"configs/{name}.py" for name in names], to=TARGET))
    command = [sys.executable, Path(__file__).with_name("use_it.py"), *names]
    run = subprocess.run(command, cwd=tmp_path / "new", capture_output=True, text=True)
    assert run.returncode == 0, run.stderr[-3000:]
    seen = json.loads(run.stdout.splitlines()[-1])
    assert (seen["label_in_the_model"], seen["label_outside"]) == (2, [1])
    assert seen["padding"] == [7, 7, 7] and seen["rates"] == [0.01, 0.02]
    assert list(seen["scores"].values()) == [4] and seen["division_outside"] == 1.5
    assert seen["pooled_ones"] == 1  # Our operators divide as today.
    # 21 / 2 is 10 and 3 / 2 is 1. With its last pixel, the box at 1 overlaps the one at 0 by a third.
    assert seen["grid"]["bboxes"] == [[10, 0, 11, 1], [1, 0, 2, 1]] and seen["grid"]["labels"] == [1, 1]
    # Each pixel holds its column, and the box from 10 to 11 ends at 12.
    assert seen["grid"]["scores"] == pytest.approx([0.11, 0.02])
    if more:
        assert seen["masks"] == dict(bboxes=[[3, 2, 8, 6]], scores=[0.5], labels=[1], area=20)


@pytest.mark.sweep
@pytest.mark.mmdet(3)
def test_carried_1_0_0_gives_the_recorded_detections(tmp_path):
    """Without `--mmdet`, all of a checkout is carried."""
    if "MMMIGRATE_MMDET_1_0_0" not in os.environ:
        pytest.skip("needs a checkout of MMDetection 1.0.0: set MMMIGRATE_MMDET_1_0_0")
    old = shutil.copytree(os.environ["MMMIGRATE_MMDET_1_0_0"], tmp_path / "old")
    shutil.copytree(REFERENCE, old / "families", ignore=shutil.ignore_patterns("weights.py"))
    moved = migrate_project(old, output=tmp_path / "new", configs="families", to=TARGET)
    assert not has_errors(moved.findings) and {one.model for one in moved.configs} == {"carried"}
    command = [sys.executable, Path(__file__).with_name("detect_families.py")]
    run = subprocess.run(command, cwd=tmp_path / "new", capture_output=True, text=True)
    print(run.stdout)
    assert run.stdout.count(": equal") == 24, run.stderr[-3000:]
