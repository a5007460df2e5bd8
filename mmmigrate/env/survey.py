"""Runs as a script in another Python, and prints what that has installed. It needs Python 3.8."""

import ctypes.util
import importlib.machinery
import importlib.metadata
import importlib.util
import json
import os
import re
import sys
import sysconfig


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def compiled_mmcv() -> "str | None":
    """Its version, if its operators run."""
    spec = importlib.util.find_spec("mmcv")
    folders = list(spec.submodule_search_locations or ()) if spec else []
    if not importlib.machinery.PathFinder.find_spec("_ext", folders):
        return None
    try:
        torch, ops = importlib.import_module("torch"), importlib.import_module("mmcv.ops")
        device = "cuda" if torch.cuda.is_available() else "cpu"
        ops.nms(torch.tensor([[0.0, 0.0, 9.0, 9.0]], device=device), torch.ones(1, device=device), 0.5)
    except Exception:
        return None
    return str(sys.modules["mmcv"].__version__)


def survey() -> "dict[str, object]":
    packages: dict[str, object] = {}
    for one in importlib.metadata.distributions():
        about = one.metadata
        needs = [re.split(r"[^\w.-]", line)[0] for line in one.requires or () if "extra" not in line]
        package = [about["Version"], str(one.locate_file("")), list(map(canonical, needs))]
        packages.setdefault(canonical(about["Name"] or ""), package)
    return {
        "python": ".".join(map(str, sys.version_info[:3])),
        "site": sysconfig.get_path("purelib"),
        "sites": [folder for folder in sys.path if folder.endswith("-packages") and os.path.isdir(folder)],
        "packages": packages,
        "has_screen_libraries": sys.platform != "linux" or bool(ctypes.util.find_library("GL")),
        "compiled_mmcv": compiled_mmcv() if "mmcv" in sys.argv else None,
    }


if __name__ == "__main__":
    sys.stdout.write(f"\n{json.dumps(survey())}\n")
