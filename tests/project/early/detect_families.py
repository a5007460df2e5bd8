"""Runs in a moved checkout of 1.0.0: compares what each reference family detects with its recording."""

import runpy
import sys
from pathlib import Path

import torch
from mmdet.apis import inference_detector, init_detector

from mmmigrate.verify.compare import Tolerance, compare, total
from mmmigrate.verify.recording import read_recording
from mmmigrate.verify.results import from_installed

REFERENCE = Path(__file__).parents[2] / "reference_1x"
checkpoint = runpy.run_path(str(REFERENCE / "weights.py"))["checkpoint"]
sys.path.insert(0, ".")

for config in sorted(Path("families").glob("*/config.py")):
    torch.save(checkpoint(REFERENCE / config.parent.name), "old.pth")
    model, differences = init_detector(str(config), "old.pth", device="cpu"), []
    for name, expected in read_recording(config.with_name("expected.json")).detections.items():
        found = from_installed(inference_detector(model, str(REFERENCE / "images" / name)))
        differences.append(compare(expected, found, Tolerance()))
    whole = total(differences)
    print(f"{config.parent.name}: {'equal' if whole.matches else 'differs'}, {whole}")
