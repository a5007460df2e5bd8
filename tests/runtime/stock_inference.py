"""Predicts through mmdet's own API. As a script, it loads each family's 1.x checkpoint through the hook."""

import json
import sys
from dataclasses import asdict
from pathlib import Path

from mmmigrate.verify.compare import Tolerance, compare, total
from mmmigrate.verify.recording import read_recording
from mmmigrate.verify.results import from_installed
from tests.runtime import families


def difference(model, family):
    from mmdet.apis import inference_detector

    differences = []
    for name, expected in read_recording(families.REFERENCE / family / "expected.json").detections.items():
        result = inference_detector(model, str(families.REFERENCE / "images" / name))
        found = from_installed(result if hasattr(result, "pred_instances") else (result, {}))
        differences.append(compare(expected, found, Tolerance()))
    return total(differences)


def through_the_hook(target, scratch):
    import torch
    from mmdet.apis import init_detector

    import mmmigrate.hook

    differences = {}
    for family in families.FAMILIES:
        config, weights = scratch / f"{family}.py", scratch / "old.pth"
        old = families.REFERENCE / family / "config.py"
        mmmigrate.migrate_config(old, output=config, to=target)
        torch.save(families.checkpoint(family), weights)
        differences[family] = asdict(
            difference(init_detector(str(config), str(weights), device="cpu"), family)
        )
    weights.unlink()
    (scratch / "differences.json").write_text(json.dumps(differences))


if __name__ == "__main__":
    through_the_hook(sys.argv[1], Path(sys.argv[2]))
