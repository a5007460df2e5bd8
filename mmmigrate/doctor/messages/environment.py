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
    ENV,
    Cause,
)

CAUSES = (
    Cause(
        VERSIONS_DO_NOT_FIT,
        "an mmdet before 2.2.1 runs on mmcv 1.x",
        "mmcv 1.0 changed `impad` and took in mmdet's layers, and those releases do not check its version.",
        ENV,
        ("impad() takes 1 positional argument", "{ConvWS,ConvAWS} is already registered in conv layer"),
    ),
    Cause(
        VERSIONS_DO_NOT_FIT,
        "TOOLBOX does not take the installed mmcv, mmengine or mmdet",
        "Each release of a toolbox takes a narrow range of them, which the message names.",
        "install a release of TOOLBOX that takes them; or keep it, and install it into an environment from "
        "`mmmigrate env --to 2.28 -o mmdet-env` if it asks for mmcv 1.x, and from `--to 3.3` if for 2.x",
        ("{MMCV,MMEngine,MMDetection,MMDET}==... is used but incompatible",),
    ),
    Cause(
        NO_OPERATORS,
        "mmcv's own build fails",
        "It needs an old setuptools, Python and compiler. pip builds it in an environment of its own, so "
        "installing another setuptools changes nothing.",
        ENV,
        (
            "pip-build-env- ... No module named 'pkg_resources'",
            "{Failed building wheel for,Could not build wheels for} {mmcv,onedl-mmcv}",
            "Failed to build ...mmcv",
            "in get_version ... KeyError: '__version__'",
        ),
    ),
    Cause(
        NO_OPERATORS,
        "the project's operators do not compile against this torch",
        "They use parts of torch's C++ interface that are gone. mmmigrate has stock ones in PyTorch.",
        "in the project's folder, run `mmmigrate env . -o ../mmdet-env`",
        ("'AT_CHECK' was not declared", 'identifier "AT_CHECK" is undefined', "THC/THC.h: No such file"),
    ),
    Cause(
        OPERATORS_DO_NOT_FIT,
        "mmcv has no such operator for this device",
        "It has few for Apple's GPU, and lacks several for the CPU.",
        f"to use PyTorch's operators, {ENV}, with a --python that has no compiled mmcv; "
        "or on a Mac pass device='cpu'",
        ("implementation for device {mps,cpu}... not found",),
    ),
    Cause(
        TOO_NEW,
        "the script does not know the launcher's `--local-rank`",
        "Before torch 2 the launcher spelt it `--local_rank`.",
        f"write add_argument('--local_rank', '--local-rank', ...) in the script; or {ENV}",
        ("unrecognized arguments: --local-rank",),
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
        ENV,
        (
            "No module named 'mmcv._ext'",
            "cannot import name '{deform_conv_cuda,deform_conv_ext,nms_cpu,nms_ext,roi_align_cuda}'",
        ),
    ),
    Cause(
        OPERATORS_DO_NOT_FIT,
        "the operators were built for another torch or CUDA",
        "They have to be installed again after each change of torch.",
        ENV,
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
        "A new GPU needs a new torch, for which upstream has built no mmcv.",
        f"install a torch that knows this GPU; then {ENV}",
        (
            "no kernel image is available for execution",
            "is not compatible with the current PyTorch installation",
        ),
    ),
    Cause(
        NO_OPERATORS,
        "the fork's mmcv has no compiled operators",
        "The fork imports without them, and stops where one is first used.",
        ENV,
        ("RuntimeError: ... requires mmcv to be compiled with ops",),
    ),
    Cause(
        TOO_NEW,
        "Python is too new for openmim",
        "openmim brings setuptools 60.2.0, which Python 3.12 cannot import. Upstream has no mmcv for this "
        "Python that its mmdet takes.",
        f'run `pip install "setuptools>=80"` to repair the environment; then {ENV}',
        ("module 'pkgutil' has no attribute 'ImpImporter'",),
    ),
    Cause(
        TOO_NEW,
        "Cython is too new for mmpycocotools",
        "mmdet up to 2.11 needs that package, which has no wheel and compiles only with Cython 0.29.",
        ENV,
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
        ENV,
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
        ENV,
        (f"FormatCode() got an {ARGUMENT}'verify'",),
    ),
    Cause(
        TOO_NEW,
        "setuptools is too new, or absent",
        "torch before 2.2 and mmengine use parts of pkg_resources that setuptools has removed.",
        'pip install "setuptools!=70.*,<80.9"',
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
        ENV,
        (
            "in _get_stream ... 'int' object has no attribute 'type'",
            "has no attribute '_use_replicated_tensor_module'",
        ),
    ),
    Cause(
        TOO_NEW,
        "torch is too new for the checkpoint loader",
        "From 2.6 on, torch.load refuses the training state that mmengine saves with the weights.",
        f"with mmdet, add 'mmmigrate.hook' to `custom_imports`, or {ENV}; without mmdet, which both need, "
        "set TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD=1 if you trust the file, since it can then run any code",
        ("Weights only load failed",),
    ),
)
