"""A training notebook runs on 2.28, and after `project` gives the same on the installed 3.x."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image, ImageChops

from mmmigrate import convert_weights, migrate_project
from tests.conftest import TARGET
from tests.trained import shapes

pytestmark = [pytest.mark.mmdet(3), pytest.mark.fork]


def run(python, folder):
    cells = json.loads((folder / "shapes.ipynb").read_text())["cells"]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    command = [python, "-c", re.sub(r"(?m)^[!%].*", "", code)]
    environment = {**os.environ, "MPLBACKEND": "Agg", "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    assert re.search(r"Epoch ?\(val\).*mAP: (0\.[89]|1\.0)", done.stdout + done.stderr)
    drawn, plain = Image.open(folder / "drawn.png"), Image.open(folder / "shapes/images/val1.png")
    assert ImageChops.difference(drawn.convert("RGB"), plain).getbbox()
    return json.loads((folder / "seen.json").read_text())


def test_it_trains_evaluates_and_draws_with_no_hand_edit(tmp_path, base_text, stack_python):
    import numpy as np
    import torch

    old, new = tmp_path / "old", tmp_path / "new"
    shapes.draw_dataset(old / "shapes")
    (old / "base.py").write_text(base_text)
    shutil.copy(Path(__file__).with_name("shapes.ipynb"), old)
    convert_weights(shapes.WEIGHTS, old / "old.pth", to="2.28")
    state = torch.load(old / "old.pth", weights_only=False)["state_dict"]
    torch.save(
        dict(meta=dict(mmdet_version="2.28.2", CLASSES=shapes.NAMES), state_dict=state), old / "old.pth"
    )
    moved = migrate_project(old, output=new, to=TARGET)
    assert [str(one) for one in moved.findings if one.severity != "note"] == []
    assert moved.scripts == ("shapes.ipynb",)
    before, after = run(stack_python(2), old), run(sys.executable, new)
    assert after["classes"] == before["classes"] == list(shapes.NAMES)
    assert any(before["boxes"])
    for was, now in zip(before["boxes"], after["boxes"]):
        np.testing.assert_allclose(now, was, atol=0.01)
    assert after["after training"] == before["after training"]
    assert (after["coco"], after["own"]) == pytest.approx((before["coco"], before["own"]), abs=0.001)
