"""What each release of mmdet runs with on today's Python, with nothing compiled."""

from __future__ import annotations

from typing import NamedTuple

from packaging.version import Version

from mmmigrate.knowledge.releases import V2, last_version
from mmmigrate.knowledge.requirements import FORK_NAMES, FORKED, within


class Companions(NamedTuple):
    """The last mmcv that these releases of mmdet accept. A row holds up to the next one."""

    since: str
    mmcv: str
    mmengine: str | None = None


COMPANIONS = (
    Companions("0", "0.2.16"),
    Companions("1.1", "0.4.4"),
    Companions("2.0", "0.5.8"),
    Companions("2.1", "0.6.1"),
    Companions("2.2", "0.6.2"),
    Companions("2.3.0rc0", "1.0.5"),
    Companions("2.4", "1.1.6"),
    Companions("2.6", "1.2.7"),
    Companions("2.11", "1.4.0"),
    Companions("2.19", "1.5.0"),
    Companions("2.24", "1.6.0"),
    Companions("2.25.1", "1.7.0"),
    Companions("2.26", "1.7.2"),
    Companions("3.0.0rc0", "2.0.1", "0.10.7"),
    Companions("3.2", "2.1.0", "0.10.7"),
    Companions("3.4.0rc0", "2.3.6", "0.10.12"),
)

LIBRARIES = (
    *("addict", "matplotlib", "numpy", "packaging", "pillow", "pycocotools", "pyyaml", "requests", "rich"),
    *("scipy", "shapely", "six", "termcolor", "terminaltables", "tqdm", "yapf", "torch", "torchvision"),
    # These have pkg_resources with its `packaging`, and do not yet warn of it. They bring distutils too.
    "setuptools!=70.*,<80.9",
)
"""What mmdet, mmcv and mmengine import between them. OpenCV is chosen for each machine."""
FORK_LIBRARIES = ("imageio", "scikit-image")
FORK_AUGMENTER = "imaug"
"""3.5 imports it. It is installed without what it asks for, two OpenCVs that overwrite each other."""
OPENCV = (
    "opencv-python",
    "opencv-python-headless",
    "opencv-contrib-python",
    "opencv-contrib-python-headless",
)
DISTRIBUTIONS = {
    "mmdet": ("mmdet", FORK_NAMES["mmdet"]),
    "mmcv": ("mmcv", "mmcv-full", "mmcv-lite", FORK_NAMES["mmcv"]),
    "mmengine": ("mmengine", "mmengine-lite", FORK_NAMES["mmengine"]),
}
"""The names under which each package may be installed."""
NOT_NEEDED = frozenset(
    """
    mmpycocotools pycocotools-windows openmim cython ninja pillow-simd pkg-resources dataclasses
    """.split()  # noqa: SIM905
)
"""What only served to compile, or is part of something that is installed anyway."""
RENAMED = {"sklearn": "scikit-learn", "mmlvis": "lvis"}
REQUIREMENTS_FOR_DEVELOPERS = ("build", "docs", "optional", "readthedocs", "tests", "albu", "mminstall")
"""The files in mmdet's `requirements/` that installing mmdet did not read, and that each fork inherits."""

KNOWN_IMPORTS = {
    **{
        name: name
        for name in """
        albumentations easydict einops fairscale ftfy fvcore graphviz h5py imagecorruptions loguru lvis
        mmpretrain pandas prettytable regex seaborn tensorboard tensorboardX timm wandb xmltodict yacs
        """.split()  # noqa: SIM905
    },
    "IPython": "ipython",
    "sklearn": "scikit-learn",
    "skimage": "scikit-image",
    "mmseg": "mmsegmentation",
    "mmcls": "mmcls",
}
"""The package for each import that projects often leave out of their requirements. No other is guessed."""
IMPORTS_OF_TYPES = {
    "Albu": "albumentations",
    **dict.fromkeys(("LVISDataset", "LVISV05Dataset", "LVISV1Dataset"), "lvis"),
    "TensorboardLoggerHook": "tensorboard",
    "TensorboardVisBackend": "tensorboard",
}
VERSIONS_FOR_MMDET = (
    ("albumentations", "<3.4.0rc0", "==1.3.1"),
    ("timm", "<3.0.0rc0", "<0.7"),
    ("mmcls", "<3.0.0rc0", "<1"),
    ("mmcls", "", ">=1.0.0rc0"),
    ("mmsegmentation", "<2.19", "<0.21"),
    ("mmsegmentation", "<3.0.0rc0", "<1"),
)
"""Where a project names no version: the package, the releases of mmdet, and the versions that suit those."""


def fitting_versions(name: str, mmdet: Version, has_moved_code: bool) -> str:
    """A requirement. Moved code keeps the libraries that it was written with, but not the toolboxes."""
    release = Version(last_version(V2)) if has_moved_code and not name.startswith("mm") else mmdet
    rows = (versions for one, span, versions in VERSIONS_FOR_MMDET if one == name and within(release, span))
    return name + next(rows, "")


STOCK_EXTENSIONS = frozenset(
    """
    nms_cpu nms_cuda nms_ext soft_nms_cpu roi_align_cuda roi_align_ext roi_pool_cuda roi_pool_ext
    deform_conv_cuda deform_conv_ext deform_pool_cuda deform_pool_ext sigmoid_focal_loss_cuda
    sigmoid_focal_loss_ext masked_conv2d_cuda masked_conv2d_ext carafe_cuda carafe_ext carafe_naive_cuda
    carafe_naive_ext compiling_info MultiScaleDeformableAttention apex
    corner_pool_ext affine_grid_cuda grid_sampler_cuda
    """.split()  # noqa: SIM905
)
"""Those that `runtime.ops.old_extensions` stands in for."""


def companions_of(mmdet: Version, least_mmcv: Version | None = None) -> Companions:
    """A fork may ask for a later mmcv than its release did."""
    first = max(index for index, row in enumerate(COMPANIONS) if Version(row.since) <= mmdet)
    rows = [row for row in COMPANIONS[first:] if bool(row.mmengine) == bool(COMPANIONS[first].mmengine)]
    return next((row for row in rows if not least_mmcv or Version(row.mmcv) >= least_mmcv), rows[-1])


def distribution(package: str, mmdet: Version) -> str:
    return FORK_NAMES[package] if within(mmdet, FORKED) else package


def checkout_command(mmdet: Version) -> str:
    """How to get a release that pip does not have."""
    tag = f"v{mmdet.major}.{mmdet.minor}" + (f"rc{mmdet.pre[1]}" if mmdet.pre else f".{mmdet.micro}")
    return f"git clone -b {tag} https://github.com/open-mmlab/mmdetection"
