"""Prints the table of docs/figures.md. Run it in the mmdet 2.28 stack, from the repository's root:

python -m scripts.compare_geometries
"""

import contextlib
import io
import runpy
import tempfile
import warnings
from pathlib import Path

import mmdet
import torch
from mmcv.ops import MaskedConv2d
from mmdet.apis import init_detector

import mmmigrate
from tests.runtime import families
from tests.runtime.stock_inference import difference

UPSTREAM = Path(mmdet.__file__).parent / ".mim/tools/model_converters/upgrade_model_version.py"


def masked_conv_on_a_cpu(layer, features, mask=None):
    dense = torch.nn.Conv2d.forward(layer, features)
    return dense if mask is None else dense * mask


def cell(config, checkpoint, family):
    model = init_detector(str(config), device="cpu")
    state = torch.load(checkpoint)["state_dict"]
    wanted = model.state_dict()
    if any(key not in state or state[key].shape != wanted[key].shape for key in wanted):
        return "does not load"
    model.load_state_dict(state, strict=False)
    found = difference(model, family)
    if found.box is None:
        return "finds nothing"
    figures = [f"{found.box:.4f}" if found.box < 0.01 else f"{found.box:.0f}", f"{found.score:.0e}"]
    figures += [] if found.mask_iou is None else [f"{found.mask_iou:.2f}"]
    return " / ".join(figures)


def row(family, folder):
    old, cells = folder / "old.pth", []
    content = families.checkpoint(family)
    torch.save(content, old)
    for geometry in ("exact", "legacy"):
        config = folder / f"{geometry}.py"
        mmmigrate.migrate_config(families.REFERENCE / family / "config.py", output=config, geometry=geometry)
        mmmigrate.convert_weights(old, folder / "new.pth", config=config)
        cells.append(cell(config, folder / "new.pth", family))
    try:
        runpy.run_path(str(UPSTREAM))["convert"](old, folder / "new.pth", len(content["meta"]["CLASSES"]) + 1)
    except Exception as error:
        return [*cells, f"raises {type(error).__name__}"]
    return [*cells, cell(config, folder / "new.pth", family)]


def main():
    warnings.simplefilter("ignore")
    MaskedConv2d.forward = masked_conv_on_a_cpu
    print("| Family | `exact` | `legacy` | Upstream's converter |\n|---|---|---|---|")
    for family in families.FAMILIES:
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
            cells = row(family, Path(folder))
        print(f"| {family} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
