"""The command that installs a release of mmdet with everything that fits it."""

from __future__ import annotations

from packaging.version import Version

from mmmigrate.doctor.environment import Environment, Package
from mmmigrate.doctor.versions import conflicts
from mmmigrate.knowledge.requirements import OPERATORS_IN_MMCV, mmcv_name, recipe_for, within

_UNPINNED = ("numpy", "yapf", "setuptools", "pillow")
_REPOSITORY = "https://github.com/open-mmlab/mmdetection"


def install_command(mmdet: Version) -> str:
    """For a new environment with the Python of `recipe_for(mmdet)`. mim finds the mmcv built for a torch."""
    recipe = recipe_for(mmdet)
    pinned = {
        "mmdet": str(mmdet),
        "mmcv": recipe.mmcv,
        "torch": recipe.torch,
        "torchvision": recipe.torchvision,
    }
    if recipe.mmengine:
        pinned["mmengine"] = recipe.mmengine
    first = f"pip install torch=={recipe.torch} torchvision=={recipe.torchvision} {_bounds(pinned)}"
    mmcv = f"{mmcv_name(mmdet)}=={recipe.mmcv}"
    if not within(mmdet, OPERATORS_IN_MMCV):
        tag = f"v{mmdet.major}.{mmdet.minor}{'rc' + str(mmdet.pre[1]) if mmdet.pre else f'.{mmdet.micro}'}"
        return f"{first} cython {mmcv} && pip install --no-build-isolation git+{_REPOSITORY}@{tag}"
    mmengine = f" mmengine=={recipe.mmengine}" if recipe.mmengine else ""
    # The second step would raise numpy again for the newest OpenCV.
    return f'{first} "opencv-python<4.11" openmim && mim install {mmcv}{mmengine} mmdet=={mmdet}'


def _bounds(pinned: dict[str, str]) -> str:
    """Upper bounds for the packages whose newest release would conflict."""
    versions = {**dict.fromkeys(_UNPINNED, "9999"), **pinned}
    newest = Environment({name: Package(name, Version(version)) for name, version in versions.items()})
    found = sorted(conflicts(newest), key=lambda conflict: Version(conflict.since), reverse=True)
    bounds = {conflict.package: conflict.since for conflict in found}
    return " ".join(f'"{name}<{bounds[name]}"' for name in _UNPINNED if name in bounds)
