"""What the scripts that `mmmigrate code` rewrote call in place of the functions that 3.x has lost.

Each takes the arguments of its 2.x counterpart, and a migrated config. Detections are lists of arrays, one
for each class, as in 2.x.
"""

from mmmigrate.runtime.hook.patches import install as _install_hook
from mmmigrate.runtime.safe_load import safe_load
from mmmigrate.runtime.scripts.datasets import (
    MiddleFormatDataset,
    build_data,
    evaluate_detections,
    make_loader,
)
from mmmigrate.runtime.scripts.detections import (
    class_names,
    detect_all,
    detect_by_class,
    draw_detections,
    show_detections,
)
from mmmigrate.runtime.scripts.models import OnDevice, build_model, load_model, root_logger, train_model
from mmmigrate.runtime.scripts.tools import run_testing, run_training

__all__ = [
    "MiddleFormatDataset",
    "OnDevice",
    "build_data",
    "build_model",
    "class_names",
    "detect_all",
    "detect_by_class",
    "draw_detections",
    "evaluate_detections",
    "load_model",
    "make_loader",
    "root_logger",
    "run_testing",
    "run_training",
    "safe_load",
    "show_detections",
    "train_model",
]

_install_hook()
