"""Messages that come of the user's own code."""

from __future__ import annotations

from mmmigrate.doctor.codes import (
    VERSIONS_DO_NOT_FIT,
)
from mmmigrate.doctor.messages.cause import (
    ENV,
    NO_SETTING,
    PORT,
    SCRIPT_IS_OLD,
    Cause,
)
from mmmigrate.knowledge.api import USE_MMDEPLOY

CAUSES = (
    Cause(
        VERSIONS_DO_NOT_FIT,
        "code for mmdet 2.x or older runs on mmcv 2 or mmdet 3",
        "The runner, Config, the registries and many helpers moved to mmengine. If the line is in mmdet "
        "itself, its mmcv is too new: `mmmigrate doctor` checks that.",
        PORT,
        (
            "No module named '{mmcv.runner,mmcv.parallel,mmcv.fileio,mmcv.engine,mmcv.cnn.bricks.registry}'",
            "No module named '{mmdet.core,mmdet.datasets.pipelines,mmdet.datasets.custom}'",
            "No module named '{mmdet.datasets.builder,mmdet.models.builder,mmdet.models.utils.builder}'",
            "cannot import name '{Config,ConfigDict,DictAction,Registry,build_from_cfg}' from 'mmcv",
            "cannot import name '{Timer,ProgressBar,print_log,get_logger,digit_version}' from 'mmcv",
            "cannot import name '{constant_init,normal_init,xavier_init,kaiming_init}' from 'mmcv",
            "module 'mmcv' has no attribute '{Config,jit,load,dump,mkdir_or_exist,ProgressBar,Timer}'",
            "module 'mmcv' has no attribute '{list_from_file,track_iter_progress,scandir,is_str,FileClient}'",
            "cannot import name '{build_detector,build_dataset,build_dataloader,replace_ImageToTensor}'",
            "cannot import name '{train_detector,set_random_seed,single_gpu_test,get_root_logger}'",
            "cannot import name '{BACKBONES,NECKS,HEADS,LOSSES,DETECTORS,DATASETS,PIPELINES}' from 'mmdet",
        ),
    ),
    Cause(
        SCRIPT_IS_OLD,
        "a script draws its detections as 2.x did",
        "3.x has neither `show_result` nor `show_result_pyplot`: a visualizer draws. Up to 1.x, "
        "`show_result` was a function of mmdet.apis, and in 2.x it is a method of the model.",
        PORT,
        (
            "object has no attribute 'show_result'",
            "cannot import name '{show_result,show_result_pyplot}'",
        ),
    ),
    Cause(
        SCRIPT_IS_OLD,
        "a script reads the results of 2.x, and gets those of 3.x",
        "`inference_detector` gave a list of arrays, one for each class. It now gives a DetDataSample, "
        "whose `pred_instances` has `bboxes`, `scores` and `labels`.",
        PORT,
        (
            "'DetDataSample' object is not {subscriptable,iterable}",
            "cannot unpack non-iterable DetDataSample object",
            "object of type 'DetDataSample' has no len()",
        ),
    ),
    Cause(
        SCRIPT_IS_OLD,
        "another toolbox has taken the default scope",
        "Types are looked up in the toolbox whose model was built last, and mmdet's are not there.",
        "call init_default_scope('mmdet'), from mmengine.registry, before each use of the detector",
        (
            "{PackDetInputs,DetDataPreprocessor,DetLocalVisualizer} is not in the "
            "{mmaction,mmpose,mmseg,mmocr,mmpretrain,mmcls,mmagic,mmdeploy,mmtrack}::... registry",
        ),
    ),
    Cause(
        SCRIPT_IS_OLD,
        "a script exports a model of 3.x to ONNX by itself",
        "The model takes and gives objects that torch cannot trace.",
        USE_MMDEPLOY,
        ("received an input of unsupported type: {InstanceData,DetDataSample}",),
    ),
    Cause(
        SCRIPT_IS_OLD,
        "code indexes a tensor on the CPU with one on the GPU",
        "torch took that before 1.13. mmdet does it in `multiclass_nms` up to 2.14, and in PointAssigner.",
        f"move the tensor to the index's device at that line; or {ENV}",
        ("indices should be either on cpu or on the same device",),
    ),
    Cause(
        SCRIPT_IS_OLD,
        "code asks for a GPU, and torch sees none",
        "Old releases take a GPU for granted.",
        f"if there is a GPU, install a torch for it; to run on the CPU, {ENV}",
        ("Torch not compiled with CUDA enabled", "Found no NVIDIA driver", "No CUDA GPUs are available"),
    ),
    Cause(
        SCRIPT_IS_OLD,
        "code imports the operators from mmdet",
        "They moved to mmcv in 2.3, and `mmdet.ops` was removed later.",
        f"import them from `mmcv.ops`; for 3.x, {PORT}",
        ("No module named 'mmdet.ops'", "cannot import name 'ops' from 'mmdet'"),
    ),
    Cause(
        SCRIPT_IS_OLD,
        "a script does not set what tools/train.py sets",
        "`train_detector` reads `seed` and `gpu_ids` from the config, and from 2.24 on also `device`.",
        "before it, set cfg.device = get_device() (from mmdet.utils), cfg.gpu_ids = [0] and cfg.seed = 0",
        (NO_SETTING + "'{device,gpu_ids,seed}'",),
    ),
    Cause(
        SCRIPT_IS_OLD,
        "a script is older than the config",
        "`train_cfg` and `test_cfg` moved into `model` in 2.9, and the script still looks for them at the "
        "top. A newer install does not help, unless the line is in mmdet itself or its tools.",
        "call build_detector(cfg.model), without train_cfg=cfg.train_cfg and test_cfg=cfg.test_cfg",
        (NO_SETTING + "'{train_cfg,test_cfg}'",),
    ),
)
