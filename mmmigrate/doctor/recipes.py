"""The command that installs a release of mmdet with everything that fits it."""

from __future__ import annotations

import shlex

from packaging.version import Version

from mmmigrate.doctor.environment import Environment, Package
from mmmigrate.doctor.versions import conflicts
from mmmigrate.knowledge.requirements import (
    FORKED,
    OPERATORS_IN_MMCV,
    OWN_COCO_TOOLS,
    published_name,
    recipe_for,
    within,
)

_UNPINNED = ("numpy", "yapf", "setuptools", "pillow")
_REPOSITORY = "https://github.com/open-mmlab/mmdetection"


def install_command(mmdet: Version, checkout: str | None = None) -> str:
    """For a new environment with the Python of `recipe_for(mmdet)`. mmdet comes from `checkout`, if given."""
    recipe = recipe_for(mmdet)
    pinned = {"mmcv": recipe.mmcv, **({"mmengine": recipe.mmengine} if recipe.mmengine else {})}
    stack = [f"{published_name(name, mmdet)}=={version}" for name, version in pinned.items()]
    bounds = _bounds(
        {**pinned, "mmdet": str(mmdet), "torch": recipe.torch, "torchvision": recipe.torchvision}
    )
    first = [f"torch=={recipe.torch}", f"torchvision=={recipe.torchvision}", *bounds, *_tools(mmdet)]
    own = f"-e {shlex.quote(checkout)}" if checkout else None
    if within(mmdet, OPERATORS_IN_MMCV):
        # mim finds the mmcv that is built for a torch.
        stack += [] if own else [f"{published_name('mmdet', mmdet)}=={mmdet}"]
        last = [
            f"mim install {' '.join(stack)}",
            *([f"pip install --no-build-isolation {own}"] if own else []),
        ]
    else:
        tag = f"v{mmdet.major}.{mmdet.minor}{'rc' + str(mmdet.pre[1]) if mmdet.pre else f'.{mmdet.micro}'}"
        first, last = (
            [*first, *stack],
            [f"pip install --no-build-isolation {own or f'git+{_REPOSITORY}@{tag}'}"],
        )
    coco = ["pip install --no-build-isolation mmpycocotools"] if within(mmdet, OWN_COCO_TOOLS) else []
    return " && ".join([f"pip install {' '.join(first)}", *coco, *last])


def _tools(mmdet: Version) -> list[str]:
    """What the later steps need, and what the release imports without requiring it."""
    if within(mmdet, FORKED):
        return ['"setuptools>=80"', "onedl-mim"]
    # A later OpenCV would raise numpy again.
    opencv, compiling = '"opencv-python<4.11"', ['"cython<3"', "wheel"]
    if not within(mmdet, OPERATORS_IN_MMCV):
        return [opencv, *compiling, "pycocotools"]
    return [opencv, *(compiling if within(mmdet, OWN_COCO_TOOLS) else []), "openmim"]


def _bounds(pinned: dict[str, str]) -> list[str]:
    """Upper bounds for the packages whose newest release would conflict."""
    versions = {**dict.fromkeys(_UNPINNED, "9999"), **pinned}
    newest = Environment({name: Package(name, Version(version)) for name, version in versions.items()})
    found = sorted(conflicts(newest), key=lambda conflict: Version(conflict.since), reverse=True)
    bounds = {conflict.package: conflict.since for conflict in found}
    return [f'"{name}<{bounds[name]}"' for name in _UNPINNED if name in bounds]
