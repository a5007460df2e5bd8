"""Inference with `--geometry exact` against `modern`, with the same weights and images.

Run as `python benchmarks/exact_inference.py`. It needs both real stacks. The reference detectors are small,
so that boxes and masks take a larger share of the time than in any real model.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

from measure import stack_python

FAMILIES = ("faster_rcnn", "mask_rcnn", "cascade_rcnn", "htc", "retinanet", "ssd300", "fcos", "atss")
ROUNDS = 9


def time_families(folder):
    """Runs inside a stack, where the two models take turns in one process."""
    import mmdet
    import torch
    from mmdet.apis import inference_detector, init_detector

    import mmmigrate
    from mmmigrate.runtime.models import load_weights
    from tests.runtime import families

    warnings.showwarning = lambda *warning, **more: None  # init_detector turns its warnings back on.
    images = [str(path) for path in (families.REFERENCE / "images").iterdir()]
    for family in FAMILIES:
        torch.save(families.checkpoint(family), folder / "old.pth")
        models = {}
        for geometry in ("modern", "exact"):
            old, new = families.REFERENCE / family / "config.py", folder / f"{geometry}.py"
            mmmigrate.migrate_config(old, output=new, to=mmdet.__version__[:-2], geometry=geometry)
            models[geometry] = init_detector(str(new), device="cpu")
            load_weights(models[geometry], folder / "old.pth")
        times = {geometry: [] for geometry in models}
        for _ in range(ROUNDS):
            for geometry, model in models.items():
                start = time.process_time()
                for image in images:
                    inference_detector(model, image)
                times[geometry].append((time.process_time() - start) / len(images))
        modern, exact = (statistics.median(taken) for taken in times.values())
        row = f"modern {modern * 1000:4.0f} ms  exact {exact * 1000:4.0f} ms  {exact / modern:.2f}x"
        print(f"mmdet {mmdet.__version__:6}  {family:12}  {row}", flush=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        time_families(Path(sys.argv[1]))
    else:
        environment = {**os.environ, "OMP_NUM_THREADS": "1"}
        for major in (2, 3):
            with tempfile.TemporaryDirectory() as scratch:
                command = [stack_python(major), "-W", "ignore", __file__, scratch]
                subprocess.run(command, env=environment, check=True)
