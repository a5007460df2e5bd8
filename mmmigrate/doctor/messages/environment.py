"""Messages that come of packages that do not fit together."""

from __future__ import annotations

from mmmigrate.doctor.codes import (
    NO_OPERATORS,
    NOT_INSTALLED,
    OPERATORS_DO_NOT_FIT,
    TOO_NEW,
    VERSIONS_DO_NOT_FIT,
)
from mmmigrate.doctor.messages.cause import (
    ARGUMENT,
    DOCTOR,
    FORK,
    Cause,
)

CAUSES = (
    Cause(
        VERSIONS_DO_NOT_FIT,
        "an mmdet before 2.2.1 runs on mmcv 1.x",
        "mmcv 1.0 changed `impad` and took in mmdet's layers, and those releases do not check its version.",
        DOCTOR,
        ("impad() takes 1 positional argument", "{ConvWS,ConvAWS} is already registered in conv layer"),
    ),
    Cause(
        VERSIONS_DO_NOT_FIT,
        "mmdet does not take the installed mmcv or mmengine",
        "Each release of mmdet takes a narrow range of both.",
        DOCTOR,
        ("{MMCV,MMEngine}==... is used but incompatible",),
    ),
    Cause(
        VERSIONS_DO_NOT_FIT,
        "code for mmdet 3.x runs on an older mmdet or mmcv",
        "These modules came with mmdet 3.0 and mmcv 2.0.",
        DOCTOR,
        ("No module named '{mmcv.transforms,mmdet.registry,mmdet.structures,mmdet.evaluation}'",),
    ),
    Cause(
        NOT_INSTALLED,
        "a part of the stack is not installed for this Python",
        "It may be in another environment, or be an old checkout that was never built.",
        DOCTOR,
        ("No module named '{mmdet,mmcv,mmengine,mmdet.version}'",),
    ),
    Cause(
        NO_OPERATORS,
        "the compiled operators are missing",
        "They are in mmcv-full before 2.0 and in mmcv, not mmcv-lite, from then on. Before 2.3, mmdet "
        "builds its own.",
        DOCTOR,
        (
            "No module named 'mmcv._ext'",
            "cannot import name '{deform_conv_cuda,deform_conv_ext,nms_cpu,nms_ext,roi_align_cuda}'",
        ),
    ),
    Cause(
        OPERATORS_DO_NOT_FIT,
        "the operators were built for another torch or CUDA",
        "They have to be installed again after each change of torch.",
        DOCTOR,
        (
            "{mmcv/_ext,mmdet/ops/}...so: undefined symbol",
            "{libcudart,libc10,libtorch}...: cannot open shared object file",
            "DLL load failed while importing _ext",
            "miss in module _ext",
            "implementation for device cuda:... not found",
            "is not compiled with GPU support",
        ),
    ),
    Cause(
        OPERATORS_DO_NOT_FIT,
        "torch or the operators were not built for this GPU",
        "A new GPU needs a new torch, for which upstream has no mmcv. The maintained fork has.",
        f"install mmcv again on this machine; if torch is too old for the GPU, {FORK}",
        (
            "no kernel image is available for execution",
            "is not compatible with the current PyTorch installation",
        ),
    ),
    Cause(
        NO_OPERATORS,
        "the fork's mmcv has no compiled operators",
        "The fork imports without them, and stops where one is first used.",
        DOCTOR,
        ("RuntimeError: ... requires mmcv to be compiled with ops",),
    ),
    Cause(
        TOO_NEW,
        "Python is too new for openmim",
        "openmim brings setuptools 60.2.0, which Python 3.12 cannot import. Upstream has no mmcv for this "
        "Python that its mmdet takes.",
        f'run `pip install "setuptools>=80"` to repair the environment; then use Python 3.11, or {FORK}',
        ("module 'pkgutil' has no attribute 'ImpImporter'",),
    ),
    Cause(
        TOO_NEW,
        "Cython is too new for mmpycocotools",
        "mmdet up to 2.11 needs that package, which has no wheel and compiles only with Cython 0.29.",
        'pip install "cython<3" wheel numpy && pip install --no-build-isolation mmpycocotools',
        ("{Failed building wheel for,Failed to build,Could not build wheels for} mmpycocotools",),
    ),
    Cause(
        TOO_NEW,
        "torch is too new for mmengine",
        "From 2.5 on torch has an Adafactor, as transformers has. mmengine before 0.10.6 registers both "
        "under one name.",
        "pip install mmengine==0.10.7",
        ("Adafactor is already registered in optimizer",),
    ),
    Cause(
        TOO_NEW,
        "albumentations is too new for mmdet",
        "From 1.4.7 on it refuses the keys that upstream's Albu passes along with the image.",
        "pip install albumentations==1.3.1",
        ("ValueError: Key ... is not in available keys",),
    ),
    Cause(
        TOO_NEW,
        "numpy is too new for pycocotools with a list of `iou_thrs`",
        "From 2.1 on, numpy refuses the comparison that pycocotools makes with them.",
        "add 'mmmigrate.coco' to `custom_imports`, or remove `iou_thrs`",
        ("in _summarize ... Calling nonzero on 0d arrays is not allowed",),
    ),
    Cause(
        TOO_NEW,
        "numpy is too new for mmdet",
        "numpy 1.24 removed these names, which mmdet used before 3.0.",
        'pip install "numpy<1.24"',
        ("module 'numpy' has no attribute '{int,float,bool,object}'",),
    ),
    Cause(
        TOO_NEW,
        "numpy is too new for torch or another compiled package",
        "What was built before numpy 2 cannot use it. That includes torch before 2.3.",
        'pip install "numpy<2"',
        ("compiled using NumPy 1.x cannot be run in", "Numpy is not available", "numpy.dtype size changed"),
    ),
    Cause(
        TOO_NEW,
        "yapf is too new",
        "mmcv before 1.7.2 and mmengine before 0.8.5 pass an argument that yapf 0.40.2 removed.",
        'pip install "yapf<0.40.2"',
        (f"FormatCode() got an {ARGUMENT}'verify'",),
    ),
    Cause(
        TOO_NEW,
        "setuptools is too new, or absent",
        "torch before 2.2 and mmengine use parts of pkg_resources that setuptools has removed.",
        'pip install "setuptools<70"',
        ("cannot import name 'packaging' from 'pkg_resources'", "No module named 'pkg_resources'"),
    ),
    Cause(
        TOO_NEW,
        "setuptools is too new for torch's TensorBoard module",
        "torch before 1.11 counts on setuptools to import `distutils.version`.",
        'pip install "setuptools<59.6"',
        ("module '...distutils' has no attribute 'version'",),
    ),
    Cause(
        TOO_NEW,
        "Pillow is too new for torchvision or torch",
        "Pillow lacks the first name in 7.0 and from 9 on, and the second from 10 on.",
        DOCTOR,
        ("cannot import name 'PILLOW_VERSION'", "module 'PIL.Image' has no attribute 'ANTIALIAS'"),
    ),
    Cause(
        TOO_NEW,
        "torch is too new for mmcv 1.x on a GPU",
        "mmcv's data-parallel wrappers use private parts of torch that 2.1 changed.",
        f"use a torch before 2.1, or {FORK}",
        (
            "in _get_stream ... 'int' object has no attribute 'type'",
            "has no attribute '_use_replicated_tensor_module'",
        ),
    ),
    Cause(
        TOO_NEW,
        "torch is too new for the checkpoint loader",
        "From 2.6 on, torch.load refuses the training state that mmengine saves with the weights.",
        f"add 'mmmigrate.hook' to `custom_imports`, which reads it safely; or {FORK}",
        ("Weights only load failed",),
    ),
)
