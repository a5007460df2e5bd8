"""What the hook adds to loading a checkpoint that fits, and `weights explain` against `torch.load`.

Run as `python benchmarks/weights.py`. It needs both real stacks and 1 GB of temporary space.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import compare, stack_python

WRITE_LARGE = """
import sys, torch
state = {f'backbone.layer{n}.weight': torch.rand(500, 500) for n in range(500)}
torch.save(dict(state_dict=state), sys.argv[1], _use_new_zipfile_serialization=sys.argv[2] == 'zip')
"""


def time_hook(folder):
    """Runs inside a stack: loads Faster R-CNN R50 with and without the hook in turns, in one process."""
    import mmdet
    import torch

    from mmmigrate.runtime.adapters import adapter
    from mmmigrate.runtime.models import build_model

    configs = Path(mmdet.__file__).parent / ".mim" / "configs"
    config = str(next(configs.glob("faster_rcnn/faster?rcnn_r50_fpn_1x_coco.py")))
    model, file = build_model(adapter().Config.fromfile(config)), os.path.join(folder, "fits.pth")
    torch.save(dict(meta=dict(mmdet_version=mmdet.__version__), state_dict=model.state_dict()), file)
    checkpoints = adapter().checkpoints

    def attachments():
        return checkpoints.load_state_dict, vars(checkpoints.CheckpointLoader)["load_checkpoint"]

    def seconds(functions):
        checkpoints.load_state_dict, checkpoints.CheckpointLoader.load_checkpoint = functions
        start = time.process_time()
        checkpoints.load_checkpoint(model, file, map_location="cpu", logger="silent")
        return time.process_time() - start

    stock = attachments()
    import mmmigrate.hook  # noqa: F401

    hooked = attachments()
    pairs = [(seconds(stock), seconds(hooked)) for _ in range(60)]
    base = statistics.median(without for without, _ in pairs)
    ratio = statistics.median(with_hook / without for without, with_hook in pairs)
    print(f"mmdet {mmdet.__version__}: load_checkpoint takes {base:.3f} s of CPU; with the hook {ratio:.3f}x")


def main():
    with tempfile.TemporaryDirectory() as folder:
        for major in (2, 3):
            command = [stack_python(major), "-W", "ignore", __file__, folder]
            subprocess.run(command, check=True)
        python, file = stack_python(3), os.path.join(folder, "large.pth")
        explain = [python, "-m", "mmmigrate", "weights", "explain"]
        for kind in ("zip", "legacy"):
            subprocess.run([python, "-c", WRITE_LARGE, file, kind], check=True)
            load = [python, "-c", f"import torch; torch.load({file!r})"]
            compare({f"explain, 500 MB {kind}": [*explain, file], "import torch, torch.load": load})
        commands = {}
        for count in (2_000, 20_000):
            keys = [f"stage{n // 100}.block{n % 100}.conv.weight" for n in range(count)]
            lists = Path(folder, f"{count}.json")
            lists.write_text(json.dumps(dict(missing=keys, unexpected=[f"model.{key}" for key in keys])))
            commands[f"explain, {count} keys"] = [*explain, lists]
        compare(commands)


if __name__ == "__main__":
    time_hook(sys.argv[1]) if sys.argv[1:] else main()
