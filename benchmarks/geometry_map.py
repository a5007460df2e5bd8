"""The mAP of one trained model with each `--geometry`, on each target.

Run as `python benchmarks/geometry_map.py`. It needs the three real stacks.
"""

import contextlib
import io
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import stack_python

ROOT = Path(__file__).resolve().parent.parent


def evaluate_geometries():
    """Runs inside a stack."""
    import mmdet

    from tests.trained import shapes

    with tempfile.TemporaryDirectory() as name, contextlib.redirect_stdout(io.StringIO()):
        shapes.draw_dataset(Path(name))
        scores = {
            geometry: shapes.mean_ap(Path(name), geometry) for geometry in ("exact", "legacy", "modern")
        }
    print(
        mmdet.__version__,
        *(f"{name} {score:.3f} ({score / scores['exact']:.0%})" for name, score in scores.items()),
    )


if __name__ == "__main__":
    if sys.argv[1:] == ["inside"]:
        evaluate_geometries()
    else:
        environment = dict(os.environ, PYTHONPATH=str(ROOT), PYTHONWARNINGS="ignore", OMP_NUM_THREADS="1")
        for stack in (2, 3, 35):
            subprocess.run([stack_python(stack), __file__, "inside"], env=environment, check=True)
