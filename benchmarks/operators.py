"""Our operators against an optimised build of mmcv: `python benchmarks/operators.py [MODEL...]`.

Run it with mmdet 3.x and a compiled mmcv. Each model takes both sets of operators in turn, in one process,
on the GPU if there is one. The weights are noise, and the images have the stock 1333 x 800 pixels.
"""

import statistics
import sys
import time
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from mmmigrate.runtime.ops import mmcv_ext
from tests.env.stock_models import CONFIGS, DEVICE, with_noise, without_weights

MODELS = {
    "Mask R-CNN": "mask_rcnn/mask-rcnn_r50_fpn_1x_coco.py",
    "Faster R-CNN with DCN": "dcn/faster-rcnn_r50-dconv-c3-c5_fpn_1x_coco.py",
    "Deformable DETR": "deformable_detr/deformable-detr_r50_16xb2-50e_coco.py",
}
ROUNDS, BATCH = (15, 2) if DEVICE == "cuda" else (2, 1)


def use(extension):
    for name, module in list(sys.modules.items()):
        if name.startswith("mmcv.ops.") and hasattr(module, "ext_module"):
            module.ext_module = extension


def now():
    """On a CPU, the time of this process, which other work does not disturb."""
    if DEVICE == "cpu":
        return time.process_time()
    torch.cuda.synchronize()
    return time.perf_counter()


def tasks(path):
    from mmdet.registry import MODELS
    from mmdet.testing import demo_mm_inputs
    from mmengine import Config

    model = with_noise(MODELS.build(without_weights(Config.fromfile(CONFIGS / path).model)))
    single, batch = (
        model.data_preprocessor(
            demo_mm_inputs(count, [[3, 800, 1333]] * count, [8] * count, with_mask=True), True
        )
        for count in (1, BATCH)
    )

    def infer():
        with torch.no_grad():
            model.eval()(**single, mode="predict")

    def train():
        model.zero_grad()
        model.parse_losses(model.train()(**batch, mode="loss"))[0].backward()

    return {"inference": infer, "training step": train}


def main():
    from mmcv import _ext as compiled
    from mmengine import init_default_scope

    assert compiled.__spec__.origin, "this mmcv is not compiled"
    init_default_scope("mmdet")
    print(f"torch {torch.__version__} on {torch.cuda.get_device_name() if DEVICE == 'cuda' else 'the CPU'}")
    for name, path in MODELS.items():
        if sys.argv[1:] and name not in sys.argv[1:]:
            continue
        for what, task in tasks(path).items():
            seconds = {compiled: [], mmcv_ext: []}
            for extension in [compiled, mmcv_ext] * ROUNDS:
                use(extension)
                torch.manual_seed(0)
                start = now()
                task()
                seconds[extension].append(now() - start)
            theirs, ours = (
                min(one) if DEVICE == "cpu" else statistics.median(one) for one in seconds.values()
            )
            print(f"{name}, {what}: {ours / theirs:.2f}x ({ours:.3f} s against {theirs:.3f} s)", flush=True)


if __name__ == "__main__":
    main()
