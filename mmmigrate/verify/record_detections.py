"""Record what an old MMDetection detects, for `mmmigrate verify --expect`.

    python record_detections.py CONFIG CHECKPOINT IMAGES_DIR -o expected.json

Run it in the old install (0.6, 1.x or 2.x; Python 3.6 or later), with the old config and checkpoint.
It needs nothing but that install.
"""

import argparse
import importlib
import inspect
import json
import os
import sys
from typing import Any, Dict, List

SUFFIXES = (".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")


def load_model(config: Any, checkpoint: str, device: str) -> Any:
    from mmcv.runner import load_checkpoint
    from mmdet.models import build_detector

    if "pretrained" in config.model:
        config.model.pretrained = None
    model = build_detector(config.model, test_cfg=config.get("test_cfg"))
    load_checkpoint(model, checkpoint, map_location="cpu")
    model.cfg = config
    model.to(device)
    model.eval()
    return model


def detect(model: Any, path: str, device: str) -> Dict[str, Any]:
    import mmdet
    from mmdet.apis import inference_detector

    metas: List[Any] = []
    forward_test = model.forward_test

    def watch(images: Any, image_metas: Any, **options: Any) -> Any:
        metas.append(image_metas[0][0])
        return forward_test(images, image_metas, **options)

    model.forward_test = watch
    try:
        # 0.6 has no pipelines, and takes the config with each call.
        takes_config = "cfg" in inspect.signature(inference_detector).parameters
        result = inference_detector(model, path, *((model.cfg, device) if takes_config else ()))
    finally:
        del model.forward_test
    return dict(describe(result, metas[0]), mmdet=mmdet.__version__, format=1)


def describe(result: Any, meta: Dict[str, Any]) -> Dict[str, Any]:
    import numpy as np

    if isinstance(result, dict):  # A cascade with `keep_all_stages`.
        result = result["ensemble"]
    rows, masks = result if isinstance(result, tuple) else (result, None)
    masks, mask_scores = masks if isinstance(masks, tuple) else (masks, None)
    rows = [rows] if isinstance(rows, np.ndarray) else rows
    # Each detection as its label and its index among those of that label.
    order = [(label, index) for label, of_class in enumerate(rows) for index in range(len(of_class))]
    order.sort(key=lambda at: -rows[at[0]][at[1]][4])
    entry = dict(
        img_shape=[int(size) for size in meta["img_shape"][:2]],
        pad_shape=[int(size) for size in meta["pad_shape"][:2]],
        scale_factor=np.asarray(meta["scale_factor"]).tolist(),
        boxes=[rows[label][index][:4].tolist() for label, index in order],
        scores=[float(rows[label][index][4]) for label, index in order],
        labels=[label for label, _ in order],
    )
    if masks is not None:
        entry["masks"] = [encode(masks[label][index]) for label, index in order]
    if mask_scores is not None:
        entry["mask_scores"] = [float(mask_scores[label][index]) for label, index in order]
    return entry


def encode(mask: Any) -> Dict[str, Any]:
    import numpy as np
    import pycocotools.mask

    rle = mask if isinstance(mask, dict) else pycocotools.mask.encode(np.asfortranarray(mask, dtype=np.uint8))
    return dict(size=[int(size) for size in rle["size"]], counts=rle["counts"].decode())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("config")
    parser.add_argument("checkpoint")
    parser.add_argument("images", help="a folder with a few images")
    parser.add_argument("-o", "--output", default="expected.json")
    parser.add_argument("--device", help="the first GPU by default, or else the CPU")
    parser.add_argument(
        "--import",
        dest="modules",
        action="append",
        default=[],
        metavar="MODULE",
        help="a module that the project's training script imports to register its types; may repeat",
    )
    arguments = parser.parse_args()
    for path in (arguments.config, arguments.checkpoint):
        if not os.path.isfile(path):
            parser.error(f"there is no file {path}")
        if os.path.exists(arguments.output) and os.path.samefile(path, arguments.output):
            parser.error(f"the output would replace {path}")
    if not os.path.isdir(os.path.dirname(arguments.output) or "."):
        parser.error(f"there is no folder for {arguments.output}")
    names = sorted(os.listdir(arguments.images)) if os.path.isdir(arguments.images) else []
    names = [name for name in names if name.lower().endswith(SUFFIXES) and not name.startswith(".")]
    if not names:
        parser.error(f"{arguments.images} is not a folder with images")

    sys.path.insert(0, os.getcwd())  # Old releases and forks are often run from their checkout.
    import mmcv
    import torch

    if not hasattr(mmcv, "Config"):
        parser.error("run this in the old install: it records with mmdet 0.6, 1.x or 2.x")
    for module in arguments.modules:
        importlib.import_module(module)
    torch.backends.cudnn.allow_tf32 = False  # As `mmmigrate verify` does.
    device = arguments.device or ("cuda:0" if torch.cuda.is_available() else "cpu")
    model = load_model(mmcv.Config.fromfile(arguments.config), arguments.checkpoint, device)
    recording = {name: detect(model, os.path.join(arguments.images, name), device) for name in names}
    draft = f"{arguments.output}.{os.getpid()}.draft"
    with open(draft, "w") as file:
        json.dump(recording, file)
    os.replace(draft, arguments.output)
    count = sum(len(entry["boxes"]) for entry in recording.values())
    sys.stdout.write(f"wrote {arguments.output}: {count} detections in {len(names)} images\n")


if __name__ == "__main__":
    main()
