"""A checkpoint of 2.28 is all that it takes to detect the same on 3.x."""

import json
import subprocess

import pytest

import mmmigrate
from tests.conftest import TARGET
from tests.runtime import families

pytestmark = [pytest.mark.mmdet(3), pytest.mark.fork]
IMAGE = str(families.REFERENCE / "images/wide.png")
NAMES = ("ant", "bee", "cow")
ON_2_28 = """
import json, sys, torch, mmcv
from mmdet.apis import inference_detector, init_detector
model = init_detector("old.py", "weights.pth", device="cpu")
meta = dict(config=mmcv.Config.fromfile("old.py").pretty_text, mmdet_version="2.28.2", CLASSES=sys.argv[2:])
torch.save(dict(state_dict=model.state_dict(), meta=dict(meta, gpu_ids=range(1))), "epoch_12.pth")
found = [row for rows in inference_detector(model, sys.argv[1]) for row in rows.tolist()]
json.dump(found, open("found", "w"))
"""


@pytest.fixture(scope="module")
def trained(stack_python, tmp_path_factory):
    import torch

    folder = tmp_path_factory.mktemp("alone")
    mmmigrate.migrate_config(
        families.REFERENCE / "faster_rcnn/config.py", output=folder / "old.py", geometry="modern"
    )
    torch.save(families.checkpoint("faster_rcnn"), folder / "1x.pth")
    mmmigrate.convert_weights(folder / "1x.pth", folder / "weights.pth")
    subprocess.run([stack_python(2), "-W", "ignore", "-c", ON_2_28, IMAGE, *NAMES], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("with_config", [False, True])
def test_the_inferencer_needs_only_the_converted_checkpoint(trained, tmp_path, with_config):
    import numpy
    import torch
    from mmdet.apis import DetInferencer

    old, new, target = trained / "epoch_12.pth", str(tmp_path / "new.pth"), dict(to=TARGET)
    if with_config:
        target = dict(config=mmmigrate.migrate_config(old, output=tmp_path / "new.py", to=TARGET).output)
    assert {one.code for one in mmmigrate.convert_weights(old, new, **target).findings} <= {"made-plain"}
    assert "mmmigrate." not in torch.load(new, weights_only=TARGET == "3.5")["meta"]["cfg"].partition("\n")[2]
    inferencer = DetInferencer(weights=new, device="cpu", show_progress=False)
    [found] = inferencer(IMAGE)["predictions"]
    before = sorted(json.loads((trained / "found").read_text()), key=lambda row: -row[4])
    assert inferencer.model.dataset_meta["classes"] == NAMES and len(before) > 10
    assert numpy.allclose(numpy.c_[found["bboxes"], found["scores"]], before, atol=0.01)
