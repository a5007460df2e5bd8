"""Trains tests/trained/weights.pth again. Run it with the Python of the 2.28 stack; it takes three minutes.

The model trains with exact geometry, so its weights are those that a model of 1.x would have learned.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from mmmigrate import migrate_config  # noqa: E402
from tests.trained import shapes  # noqa: E402


def main():
    import mmdet
    import torch

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shapes.draw_dataset(folder / "shapes")
        migrate_config(shapes.CONFIG, output=folder / "new.py", geometry="exact")
        train = Path(mmdet.__file__).with_name(".mim") / "tools/train.py"
        environment = dict(os.environ, PYTHONPATH=str(ROOT))
        command = [sys.executable, train, "new.py", "--seed", "0"]
        subprocess.run(command, cwd=folder, env=environment, check=True)
        saved = torch.load(folder / "work/epoch_12.pth")
    # Half precision halves the file.
    state = {
        key: value.half() if value.is_floating_point() else value
        for key, value in saved["state_dict"].items()
    }
    meta = dict(mmdet_version=mmdet.__version__, CLASSES=shapes.NAMES)
    torch.save(dict(state_dict=state, meta=meta), shapes.WEIGHTS)


if __name__ == "__main__":
    main()
