"""Compares what 1.x detects for each reference family with the recording, through its own `mmdet.apis`."""

import runpy
import sys
from pathlib import Path

import torch
from mmdet.apis import inference_detector, init_detector

from mmmigrate.verify.compare import Tolerance, compare, total
from mmmigrate.verify.recording import read_recording
from mmmigrate.verify.results import from_installed

REFERENCE = Path(__file__).parents[1] / "reference_1x"
checkpoint = runpy.run_path(str(REFERENCE / "weights.py"))["checkpoint"]
torch.backends.cudnn.allow_tf32 = False

assert (torch.tensor([7]) / 2).tolist() == [3] and (torch.tensor([7]) / 2.0).tolist() == [3.5]

for config in sorted(REFERENCE.glob("*/config.py")):
    torch.save(checkpoint(config.parent), "old.pth", _use_new_zipfile_serialization=False)
    sys.modules.pop("config", None)  # mmcv 0.2 imports a config by its name, and these share one.
    model, differences = init_detector(str(config), "old.pth"), []
    for name, expected in read_recording(config.with_name("expected.json")).detections.items():
        found = from_installed((inference_detector(model, str(REFERENCE / "images" / name)), {}))
        differences.append(compare(expected, found, Tolerance()))
    print(
        f"{config.parent.name}: {'equal' if total(differences).matches else 'differs'}, {total(differences)}"
    )
