"""What became of the names that modules for 2.x import, and what 3.x can still do for such code."""

from __future__ import annotations

from typing import Literal, Mapping

Kind = Literal["model", "data", "hook", "optimizer", "runner"]
"""What a registered type is for. Two kinds may each have a type of one name."""

CARRIED_SCOPE = "carried"
"""The package of carried code, and the scope of its types. A number follows if the name is taken."""


def by_name(modules: Mapping[str, str]) -> dict[str, str]:
    """From 'module': 'Name Old=New' to {'Name': 'module.Name', 'Old': 'module.New'}."""
    pairs = ((module, entry.partition("=")) for module, names in modules.items() for entry in names.split())
    return {old: f"{module}.{new or old}" for module, (old, _, new) in pairs}


# mmcv 1.x gave most names from several modules, so these tables go by the last part of a name.
MMCV_MOVED = by_name(
    {
        "mmengine": "Config ConfigDict DictAction",
        "mmengine.fileio": "load dump FileClient BaseStorageBackend list_from_file dict_from_file",
        "mmengine.utils": """
            ProgressBar Timer track_progress track_iter_progress track_parallel_progress check_file_exist
            concat_list slice_list is_str is_list_of is_tuple_of is_seq_of is_filepath mkdir_or_exist scandir
            symlink fopen digit_version get_git_hash import_modules_from_strings deprecated_api_warning
            is_method_overridden has_method iter_cast list_cast tuple_cast to_1tuple to_2tuple to_3tuple
            to_4tuple to_ntuple requires_package
            """,
        "mmengine.utils.dl_utils": "TORCH_VERSION collect_env load_url",
        "mmengine.utils.dl_utils.parrots_wrapper": """
            _BatchNorm _InstanceNorm _ConvNd _ConvTransposeMixin _AvgPoolNd _MaxPoolNd _AdaptiveAvgPoolNd
            _AdaptiveMaxPoolNd get_build_config
            """,
        "mmengine.model": """
            bias_init_with_prob caffe2_xavier_init constant_init kaiming_init normal_init trunc_normal_init
            uniform_init xavier_init initialize update_init_info revert_sync_batchnorm ConstantInit
            XavierInit NormalInit TruncNormalInit UniformInit KaimingInit Caffe2XavierInit PretrainedInit
            MMDistributedDataParallel
            """,
        "mmengine.model.weight_init": "trunc_normal_",
        "mmengine.dist": "get_dist_info master_only init_dist",
        "mmengine.runner": "set_random_seed get_priority Priority",
        "mmengine.runner.checkpoint": """
            load_checkpoint load_state_dict _load_checkpoint _load_checkpoint_with_prefix CheckpointLoader
            get_state_dict weights_to_cpu get_torchvision_models get_external_models get_mmcls_models
            """,
        "mmcv.cnn": "ContextBlock ConvWS2d conv_ws_2d GeneralizedAttention NonLocal2D=NonLocal2d",
        "mmcv.cnn.bricks": "build_plugin_layer",
        "mmcv.ops": """
            DeformConv=DeformConv2d DeformConvPack=DeformConv2dPack deform_conv=deform_conv2d
            ModulatedDeformConv=ModulatedDeformConv2d ModulatedDeformConvPack=ModulatedDeformConv2dPack
            modulated_deform_conv=modulated_deform_conv2d
            """,
    }
)
LAYER_REGISTRIES = frozenset(
    """
    CONV_LAYERS NORM_LAYERS ACTIVATION_LAYERS PADDING_LAYERS UPSAMPLE_LAYERS PLUGIN_LAYERS DROPOUT_LAYERS
    POSITIONAL_ENCODING ATTENTION FEEDFORWARD_NETWORK TRANSFORMER_LAYER TRANSFORMER_LAYER_SEQUENCE
    """.split()  # noqa: SIM905
)
MMCV_ADAPTED = {
    **{
        name: name
        for name in """
        BaseModule Sequential ModuleList ModuleDict DataContainer Registry build_from_cfg build_model_from_cfg
        MODELS HOOKS Hook OPTIMIZERS OPTIMIZER_BUILDERS DefaultOptimizerConstructor MMDataParallel
        is_module_wrapper auto_fp16 force_fp32 cast_tensor_type get_logger print_log jit
        """.split()  # noqa: SIM905
    },
    **dict.fromkeys(LAYER_REGISTRIES, "LAYERS"),
    **dict.fromkeys(("RUNNERS", "RUNNER_BUILDERS", "MODULE_WRAPPERS", "INITIALIZERS"), "UNUSED"),
}
"""The names that carried code takes from the adapters' `mmcv1` module, with their names there."""
MMCV_GONE_MODULES = frozenset(
    f"mmcv.{name}"
    for name in """
    runner parallel utils fileio engine onnx tensorrt device cnn.utils.weight_init cnn.utils.sync_bn
    cnn.bricks.registry cnn.builder runner.hooks runner.hooks.hook runner.hooks.logger runner.checkpoint
    runner.optimizer runner.dist_utils runner.fp16_utils runner.base_module runner.utils utils.config
    utils.logging utils.registry utils.path utils.misc utils.parrots_wrapper parallel.data_container
    """.split()  # noqa: SIM905
)
MMCV_KEPT = frozenset({"mmcv.utils.ext_loader"})
MMCV_GONE = frozenset({"DeformRoIPooling", "DeformRoIPoolingPack", "ModulatedDeformRoIPoolingPack", "Runner"})
"""What is gone from the modules that remain."""

# Aliases that numpy, Python and torch have dropped since.
DROPPED_ALIASES = {
    **{f"numpy.{name}": name for name in ("int", "float", "bool", "object", "str", "complex")},
    "numpy.long": "int",
    "numpy.float_": "numpy.float64",
    "numpy.Inf": "numpy.inf",
    "numpy.NaN": "numpy.nan",
    "numpy.product": "numpy.prod",
    "torch._six.container_abcs": "collections.abc",
    "torch._six.inf": "math.inf",
    **{
        f"collections.{name}": f"collections.abc.{name}"
        for name in ("Iterable", "Sequence", "Mapping", "MutableMapping", "Callable")
    },
}

# Up to 2.11, mmdet asked for OpenMMLab's forks of these packages, by their version numbers.
FIRST_WITH_PLAIN_COCO_API = (2, 12)
FORKED_API_VERSIONS = ("12.0.2", "10.5.3")
SNAKE_CASE_COCO = {"pycocotools.coco.COCO": "mmdet.datasets.api_wrappers.COCO"}

OTHER_TOOLBOXES = frozenset({"mmseg", "mmcls", "mmpose", "mmaction", "mmdet3d", "mmocr", "mmedit", "mmtrack"})
"""Their releases for mmcv 1.x cannot be installed beside 3.x."""

REGISTRY_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("DATASETS", "PIPELINES"), "data"),
    "HOOKS": "hook",
    **dict.fromkeys(("OPTIMIZERS", "OPTIMIZER_BUILDERS"), "optimizer"),
    "RUNNERS": "runner",
}
"""Any other registry holds parts of a model."""

LEAF_REGISTRIES = frozenset({"BACKBONES", "NECKS", "LOSSES", "MODELS", "CONV_LAYERS", "NORM_LAYERS"}) | {
    "ACTIVATION_LAYERS",
    "PLUGIN_LAYERS",
}
LEAF_NAMES = {
    **dict.fromkeys(LEAF_REGISTRIES, "mmdet.registry.MODELS"),
    **by_name(
        {
            "mmengine.model": """
                BaseModule Sequential ModuleList ModuleDict is_module_wrapper=is_model_wrapper
                """,
            "mmengine.logging": "print_log",
            "mmdet.registry": "DATASETS",
            "mmdet.datasets": "CocoDataset",
            "mmdet.models.backbones.resnet": "ResNet ResNetV1d BasicBlock Bottleneck",
            "mmdet.models.necks": "FPN",
            "mmdet.models.layers": "ResLayer SELayer InvertedResidual CSPLayer PatchEmbed PatchMerging",
            "mmdet.models.utils": "make_divisible",
            "mmdet.utils": "reduce_mean",
            "mmdet.models.losses.utils": "weighted_loss weight_reduce_loss reduce_loss",
            "mmdet.structures.bbox": "bbox_overlaps",
        }
    ),
}
"""What a backbone, neck, loss or layer may take from mmdet and mmcv, and still be an ordinary 3.x module."""
LEAF_SLOTS = ("backbone", "neck", "norm_cfg", "conv_cfg", "act_cfg", "dcn", "plugins")
"""The keys of a model under which 3.x calls a part as 2.x did. So are those that begin with `loss`."""

FIRST_WITH_INIT_CFG = (2, 12)
"""Earlier parts initialise through `init_weights(pretrained)`, which no later detector calls so."""
FIRST_DETECTING_AS_V3 = (2, 18)
"""Before it, `nms_pre` counted anchors and not pairs of anchor and class."""

GONE_IN_V3 = (
    *("mmdet.core", "mmdet.ops", "mmdet.models.builder", "mmdet.datasets.builder"),
    *("mmdet.datasets.pipelines", "mmdet.datasets.custom", "mmdet.utils.get_root_logger"),
)
REGISTRIES_OF_V2 = ("BACKBONES", "NECKS", "HEADS", "LOSSES", "DETECTORS", "DATASETS", "PIPELINES")
GONE_WITHIN_V2 = ("mmdet.ops", "mmdet.core.fp16", "mmdet.core.auto_fp16", "mmdet.core.force_fp32")

TRAINING_MODULES = (
    "apis/train",
    "apis/test",
    "datasets/builder",
    "datasets/samplers",
    "core/evaluation/eval_hooks",
)
"""The parts of 2.x whose work the loops and samplers of 3.x have taken over."""

RUNNER_ATTRIBUTES = frozenset(
    """
    model optimizer epoch iter inner_iter max_epochs max_iters rank world_size logger work_dir timestamp
    model_name mode meta outputs log_buffer data_loader current_lr
    """.split()  # noqa: SIM905
)
"""What a carried hook can ask of the runner."""

PLAIN_TRANSFORMS = frozenset(
    """
    LoadImageFromFile LoadAnnotations Resize RandomFlip Normalize Pad DefaultFormatBundle ImageToTensor
    Collect MultiScaleFlipAug
    """.split()  # noqa: SIM905
)
"""With these, 3.x's pipeline hands a model all that 2.x's did."""
PLAIN_INPUTS = frozenset({"img", "gt_bboxes", "gt_labels", "gt_masks"})

# By these a model shows that it is for another toolbox.
FOREIGN_MODEL_KEYS = frozenset(
    {"decode_head", "keypoint_head", "cls_head", "voxel_layer", "pts_voxel_layer", "generator", "tracker"}
)
FOREIGN_MODEL_TYPES = frozenset({"ImageClassifier", "EncoderDecoder", "TopDown", "BottomUp"})
