"""What each release of mmdet needs.

From 2.3.0 on, the ranges of mmcv and mmengine are the asserts in the wheel's `__init__.py`, and the lowest
torch is its README's. Earlier releases assert nothing: their lowest mmcv is that of their requirements, and
they pass `impad` a shape by position, which mmcv 1.0 refuses. Their operators use `AT_CHECK`, gone in torch
1.5, or `THC.h`, gone in 1.11. The fork asserts nothing either: its ranges are those of its wheel's extras.
"""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version


class Needs(NamedTuple):
    since: str
    """A row holds up to the next one."""
    mmcv: str
    torch: str
    mmengine: str | None = None


NEEDS = (
    Needs("0.5", ">=0.2.6,<1.0", ">=0.4.1,<1.5"),
    Needs("1.0rc0", ">=0.2.10,<1.0", ">=1.1,<1.5"),
    Needs("1.0", ">=0.2.15,<1.0", ">=1.1,<1.5"),
    Needs("1.1", ">=0.3.1,<1.0", ">=1.1,<1.5"),
    Needs("2.0", ">=0.5.1,<=0.5.8", ">=1.3,<1.11"),
    Needs("2.1", ">=0.5.9,<=0.6.1", ">=1.3,<1.11"),
    Needs("2.2", "==0.6.2", ">=1.3,<1.11"),
    Needs("2.3.0rc0", ">=1.0.2,<=1.0.5", ">=1.3"),
    Needs("2.3", "==1.0.5", ">=1.3"),
    # These assert `<= [1, 2]` and `<= [1, 3]` on a list of three numbers, which 1.2.0 and 1.3.0 fail.
    Needs("2.4", ">=1.1.1,<1.2", ">=1.3"),
    Needs("2.5", ">=1.1.5,<1.2", ">=1.3"),
    Needs("2.6", ">=1.1.5,<1.3", ">=1.3"),
    Needs("2.8", ">=1.2.4,<1.3", ">=1.3"),
    Needs("2.11", ">=1.2.4,<=1.4.0", ">=1.3"),
    Needs("2.12", ">=1.3.2,<=1.4.0", ">=1.3"),
    Needs("2.14", ">=1.3.8,<=1.4.0", ">=1.3"),
    Needs("2.19", ">=1.3.8,<=1.5.0", ">=1.5"),
    Needs("2.20", ">=1.3.17,<=1.5.0", ">=1.5"),
    Needs("2.24", ">=1.3.17,<=1.6.0", ">=1.5"),
    Needs("2.25.1", ">=1.3.17,<=1.7.0", ">=1.5"),
    Needs("2.26", ">=1.3.17,<=1.8.0", ">=1.5"),
    Needs("3.0.0rc0", ">=2.0.0rc0,<2.1.0", ">=1.6", "<0.2.0"),
    Needs("3.0.0rc2", ">=2.0.0rc0,<2.1.0", ">=1.6", ">=0.1.0,<1.0.0"),
    Needs("3.0.0rc3", ">=2.0.0rc0,<2.1.0", ">=1.6", ">=0.3.0,<1.0.0"),
    Needs("3.0.0rc6", ">=2.0.0rc4,<2.1.0", ">=1.6", ">=0.6.0,<1.0.0"),
    Needs("3.0", ">=2.0.0rc4,<2.1.0", ">=1.6", ">=0.7.1,<1.0.0"),
    Needs("3.1", ">=2.0.0rc4,<2.1.0", ">=1.8", ">=0.7.1,<1.0.0"),
    Needs("3.2", ">=2.0.0rc4,<2.2.0", ">=1.8", ">=0.7.1,<1.0.0"),
    Needs("3.4", ">=2.0.0", ">=1.8", ">=0.8.3,<1.0.0"),
    Needs("3.5", ">=2.0.0", ">=2.4", ">=0.8.3,<1.0.0"),
)
KNOWN = ">=0.5,<3.6"
FORKED = ">=3.4.0rc0"
FORK_NAMES = {"mmdet": "onedl-mmdetection", "mmcv": "onedl-mmcv", "mmengine": "onedl-mmengine"}
"""The fork is imported under upstream's names, and installed under these."""
FORK_PYTHON = ">=3.10"
OPERATORS_IN_MMCV = ">=2.3.0rc0"
"""Earlier releases compile operators of their own, and are installed from a checkout."""
WEIGHTS_ONLY_TORCH = ">=2.6"
"""Their `torch.load` defaults to `weights_only=True`."""
OWN_OPERATORS = "ops/nms/*nms*.*"


class Conflict(NamedTuple):
    """A release of `package` took away something that `user` needs."""

    package: str
    since: str
    user: str
    user_versions: str
    effect: str
    severity: Literal["error", "warning", "note"]
    """An error stops every run, a warning some features."""
    evidence: tuple[str, str] | None = None
    """A file of `user`, and the pattern in it that fails. Where the file is there, it decides."""
    mmdet_versions: str = ""
    spared: str | None = None
    """Later releases of `package` that have it again."""
    only_with: str | None = None
    """A package without which nothing fails."""
    instead: str | None = None
    """What to install, if not an earlier `package`."""
    stops_type: str | None = None
    """For a config with this type, a warning is an error."""

    @property
    def is_mended(self) -> bool:
        """Whether it does no harm in an environment from `mmmigrate env`."""
        return self.user.startswith("mm") and not self.instead


_VERIFY = "every config dump, the first step of training, fails on FormatCode's `verify`"
_UPSTREAM_MMENGINE = "<0.10.8rc0"
_PACKAGING_IS_BACK = ">=71,<82"
_CPP_EXTENSION = ("utils/cpp_extension.py", "from pkg_resources import packaging")
CONFLICTS = (
    Conflict("numpy", "2", "torch", "<2.3", "torch cannot exchange arrays with numpy 2", "error"),
    Conflict(
        "numpy",
        "1.24",
        "mmdet",
        "<2.27",
        "`np.bool` and `np.int` are gone, which stops polygon masks, VOC's mAP and class balancing",
        "error",
        ("core/evaluation/mean_ap.py", r"np\.bool\b"),
    ),
    Conflict(
        "numpy",
        "1.24",
        "mmdet",
        ">=2.27,<3.0.0rc6",
        "`np.int` is gone, which stops IoUBalancedNegSampler, and class balancing on data other than COCO",
        "warning",
        ("core/bbox/samplers/iou_balanced_neg_sampler.py", r"np\.int\b"),
    ),
    Conflict(
        "yapf", "0.40.2", "mmcv", ">=0.5.8,<1.7.2", _VERIFY, "error", ("utils/config.py", "verify=True")
    ),
    Conflict("yapf", "0.40.2", "mmengine", "<0.8.5", _VERIFY, "error", ("config/config.py", "verify=True")),
    Conflict(
        "setuptools",
        "70",
        "torch",
        ">=1.10,<2.2",
        "torch.utils.cpp_extension cannot import `packaging` from pkg_resources, and mmcv needs that module",
        "error",
        _CPP_EXTENSION,
        "<3.0.0rc0",
        _PACKAGING_IS_BACK,
    ),
    Conflict(
        "setuptools",
        "70",
        "torch",
        ">=1.10,<2.2",
        "torch.utils.cpp_extension cannot be imported, which stops building mmcv, and training on a GPU",
        "warning",
        _CPP_EXTENSION,
        ">=3.0.0rc0",
        _PACKAGING_IS_BACK,
    ),
    Conflict(
        "setuptools",
        "82",
        "mmengine",
        _UPSTREAM_MMENGINE,
        "pkg_resources is gone, which stops a `_base_` that starts with `mmdet::`",
        "warning",
        ("utils/package_utils.py", "import pkg_resources"),
    ),
    Conflict(
        "setuptools",
        "59.6",
        "torch",
        ">=1.8,<1.11",
        "torch.utils.tensorboard fails on `distutils.version`, which stops logging to TensorBoard",
        "warning",
        ("utils/tensorboard/__init__.py", r"distutils\.version\.LooseVersion"),
    ),
    Conflict(
        "pillow",
        "7",
        "torchvision",
        "<0.5",
        "torchvision cannot import `PILLOW_VERSION`",
        "error",
        ("transforms/functional.py", "import .*PILLOW_VERSION"),
        spared=">=7.1,<9",
    ),
    Conflict(
        "pillow",
        "10",
        "torch",
        "<2",
        "`Image.ANTIALIAS` is gone, which stops logging images to TensorBoard",
        "warning",
        ("utils/tensorboard/summary.py", r"\bImage\.ANTIALIAS\)"),
    ),
    Conflict(
        "torch",
        "2.1",
        "mmcv",
        "<2.0.0rc0",
        "it runs on the CPU, but on a GPU its MMDataParallel fails in `_get_stream`",
        "note",
        ("parallel/_functions.py", r"_get_stream\(device\)"),
    ),
    Conflict(
        "torch",
        "2.6",
        "mmengine",
        _UPSTREAM_MMENGINE,
        "torch.load now refuses the training state in the checkpoints that mmengine writes",
        "warning",
        ("runner/checkpoint.py", r"torch\.load\(filename, map_location=map_location\)"),
    ),
    Conflict(
        "torch",
        "2.5",
        "mmengine",
        "<0.10.6",
        "torch and transformers each have an Adafactor, and importing mmengine stops when it registers both",
        "error",
        only_with="transformers",
        instead="mmengine==0.10.7",
    ),
    Conflict(
        "albumentations",
        "1.4.7",
        "mmdet",
        "<3.4.0rc0",
        "it refuses the keys that Albu passes with the image, which stops every pipeline with that step",
        "warning",
        spared=">=2.0.8",
        instead="albumentations==1.3.1",
        stops_type="Albu",
    ),
)


def parse_version(text: str) -> Version | None:
    """Also reads the likes of `2.5.0+` and `1.0.rc0+unknown`, which checkouts write."""
    match = re.match(r"v?\d{1,6}(\.\d{1,9}){0,3}(\.?rc\d{1,3})?", text.strip())
    try:
        return Version(match[0]) if match else None
    except InvalidVersion:
        return None


def within(version: Version, versions: str) -> bool:
    return SpecifierSet(versions).contains(version, prereleases=True)


def needs_of(mmdet: Version) -> Needs | None:
    rows = [row for row in NEEDS if Version(row.since) <= mmdet]
    return rows[-1] if within(mmdet, KNOWN) else None
