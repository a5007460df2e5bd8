"""Record what an MMDetection install detects and how it trains, for `mmmigrate verify --expect`.

    python record.py CONFIG CHECKPOINT IMAGES_DIR -o expected.json

Run it in the old install, with the old config and checkpoint, from the folder that you train in. It needs
nothing but that install and Python 3.6 or later. In 0.6 and 1.x it records only the detections.
"""

import argparse
import importlib
import json
import os
import sys
from typing import Any, Dict, List

import torch

from mmmigrate.verify.recorder.training import RECORDERS, installed_mmdet, record_training

_IMAGE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")


def _parse_arguments() -> Any:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("config")
    parser.add_argument("checkpoint")
    parser.add_argument("images", help="a folder with a few images")
    parser.add_argument("-o", "--output", default="expected.json")
    parser.add_argument("--device", help="the first GPU by default, or else the CPU")
    parser.add_argument("--skip", nargs="+", default=[], choices=list(RECORDERS), help="parts to leave out")
    parser.add_argument(
        "--import",
        action="append",
        default=[],
        dest="imports",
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
    if not _images_in(arguments.images):
        parser.error(f"{arguments.images} is not a folder with images")
    return arguments


def _images_in(folder: str) -> List[str]:
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    return [name for name in names if name.lower().endswith(_IMAGE_SUFFIXES) and not name.startswith(".")]


def _open_install(arguments: Any) -> Any:
    sys.path.insert(0, os.getcwd())  # Old releases and forks are often run from their checkout.
    for name in arguments.imports:
        importlib.import_module(name)
    torch.backends.cudnn.allow_tf32 = False  # As `mmmigrate verify` does.
    kind = installed_mmdet()
    cfg = kind.read_config(arguments.config)
    model = kind.load_model(cfg, arguments.checkpoint)
    model.to(arguments.device or ("cuda:0" if torch.cuda.is_available() else "cpu"))
    model.eval()
    return kind(cfg, model)


def main() -> None:
    arguments = _parse_arguments()
    install, version = _open_install(arguments), sys.modules["mmdet"].__version__
    found = {
        name: install.detect(os.path.join(arguments.images, name)) for name in _images_in(arguments.images)
    }
    can_train = install.has("train") and not version.startswith(("0.", "1."))
    parts = [part for part in RECORDERS if can_train and part not in arguments.skip]
    recording: Dict[str, Any] = dict(
        record_training(install, parts), format=2, mmdet=version, detections=found
    )
    draft = f"{arguments.output}.{os.getpid()}.draft"
    with open(draft, "w") as file:
        json.dump(recording, file)
    os.replace(draft, arguments.output)
    count = sum(len(entry["boxes"]) for entry in found.values())
    summary = ", ".join([f"{count} detections in {len(found)} images", *recording["training"]])
    sys.stdout.write(f"wrote {arguments.output}: {summary}\n")


if __name__ == "__main__":
    main()
