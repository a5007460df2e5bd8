"""What became of each name and module of mmdet 2.x and mmcv 1.x."""

from __future__ import annotations

from typing import Literal, NamedTuple

from mmmigrate.knowledge.aliases import DROPPED_ALIASES, DROPPED_MODULES
from mmmigrate.knowledge.releases import Release

Role = Literal["script", "ported", "carried"]
"""What a file is on 3.x: a program, an ordinary module, or 2.x code that runs behind the adapters."""

HELPERS = "mmmigrate.scripting"

SAME: tuple[Role, ...] = ("script", "ported", "carried")
"""The successor is the same thing in another place."""
ALIKE: tuple[Role, ...] = ("script", "ported")
"""It does the same among the parts of 3.x. Carried code keeps the old one, or takes the adapter."""
IN_SCRIPTS: tuple[Role, ...] = ("script",)
IN_MODULES: tuple[Role, ...] = ("ported",)

_FIRST_3X = Release(3, 0)


class Name(NamedTuple):
    within: str
    """Old releases gave most names from several modules, so a row holds for all those below this one."""
    name: str
    successor: str | None
    roles: tuple[Role, ...]
    """The files that may take the successor."""
    adapter: str | None
    """What stands in for it in carried code, from the adapters' `mmcv1` module."""
    until: Release
    """The first release of mmdet whose users cannot import it from its old place."""


def _rows(
    within: str,
    home: str | None,
    roles: tuple[Role, ...],
    names: str,
    adapter: bool | str = False,
    until: Release = _FIRST_3X,
) -> list[Name]:
    """`Old=New` renames. With `adapter=True` the adapter has the old name."""
    pairs = (entry.partition("=") for entry in names.split())
    return [
        Name(
            within,
            old,
            home and f"{home}.{new or old}",
            roles,
            old if adapter is True else adapter or None,
            until,
        )
        for old, _, new in pairs
    ]


# fmt: off
NAMES = [
    *_rows("mmcv", "mmengine", SAME, "Config ConfigDict DictAction"),
    *_rows("mmcv", "mmengine.fileio", SAME, """
        load dump FileClient BaseStorageBackend list_from_file dict_from_file"""),
    *_rows("mmcv", "mmengine.utils", SAME, """
        ProgressBar Timer track_progress track_iter_progress track_parallel_progress check_file_exist
        concat_list slice_list is_str is_list_of is_tuple_of is_seq_of is_filepath mkdir_or_exist scandir
        symlink fopen digit_version get_git_hash import_modules_from_strings deprecated_api_warning
        is_method_overridden has_method iter_cast list_cast tuple_cast to_1tuple to_2tuple to_3tuple
        to_4tuple to_ntuple requires_package"""),
    *_rows("mmcv", "mmengine.utils.dl_utils", SAME, "TORCH_VERSION collect_env load_url"),
    *_rows("mmcv", "mmengine.utils.dl_utils.parrots_wrapper", SAME, """
        _BatchNorm _InstanceNorm _ConvNd _ConvTransposeMixin _AvgPoolNd _MaxPoolNd _AdaptiveAvgPoolNd
        _AdaptiveMaxPoolNd get_build_config"""),
    *_rows("mmcv", "mmengine.model", SAME, """
        bias_init_with_prob caffe2_xavier_init constant_init kaiming_init normal_init trunc_normal_init
        uniform_init xavier_init initialize update_init_info revert_sync_batchnorm ConstantInit XavierInit
        NormalInit TruncNormalInit UniformInit KaimingInit Caffe2XavierInit PretrainedInit
        MMDistributedDataParallel"""),
    *_rows("mmcv", "mmengine.model.weight_init", SAME, "trunc_normal_"),
    *_rows("mmcv", "mmengine.dist", SAME, "get_dist_info master_only init_dist"),
    *_rows("mmcv", "mmengine.runner", SAME, "set_random_seed get_priority Priority"),
    *_rows("mmcv", "mmengine.runner.checkpoint", SAME, """
        load_checkpoint load_state_dict _load_checkpoint _load_checkpoint_with_prefix CheckpointLoader
        get_state_dict weights_to_cpu get_torchvision_models get_external_models get_mmcls_models"""),
    *_rows("mmcv", "mmcv.cnn", SAME, """
        ContextBlock ConvWS2d conv_ws_2d GeneralizedAttention NonLocal2D=NonLocal2d build_plugin_layer"""),
    *_rows("mmcv", "mmcv.ops", SAME, """
        DeformConv=DeformConv2d DeformConvPack=DeformConv2dPack deform_conv=deform_conv2d
        ModulatedDeformConv=ModulatedDeformConv2d ModulatedDeformConvPack=ModulatedDeformConv2dPack
        modulated_deform_conv=modulated_deform_conv2d"""),
    *_rows("mmcv", "mmengine.model", ALIKE, """
        BaseModule Sequential ModuleList ModuleDict is_module_wrapper=is_model_wrapper""", adapter=True),
    *_rows("mmcv", "mmengine.logging", ALIKE, "print_log", adapter=True),
    *_rows("mmcv", HELPERS, IN_SCRIPTS, "MMDataParallel=OnDevice", adapter=True),
    *_rows("mmcv", "mmdet.registry", IN_MODULES, "MODELS", adapter=True),
    *_rows("mmcv", "mmdet.registry", IN_MODULES, """
        CONV_LAYERS=MODELS NORM_LAYERS=MODELS ACTIVATION_LAYERS=MODELS PLUGIN_LAYERS=MODELS""", "LAYERS"),
    *_rows("mmcv", None, (), """
        PADDING_LAYERS UPSAMPLE_LAYERS DROPOUT_LAYERS POSITIONAL_ENCODING ATTENTION FEEDFORWARD_NETWORK
        TRANSFORMER_LAYER TRANSFORMER_LAYER_SEQUENCE""", "LAYERS"),
    *_rows("mmcv", None, (), "RUNNERS RUNNER_BUILDERS MODULE_WRAPPERS INITIALIZERS", "UNUSED"),
    *_rows("mmcv", None, (), """
        DataContainer Registry build_from_cfg build_model_from_cfg HOOKS Hook OPTIMIZERS OPTIMIZER_BUILDERS
        DefaultOptimizerConstructor auto_fp16 force_fp32 cast_tensor_type get_logger jit LogBuffer
        save_checkpoint obj_from_dict""", adapter=True),
    *_rows("mmcv", None, (), "DeformRoIPooling DeformRoIPoolingPack ModulatedDeformRoIPoolingPack Runner"),

    *_rows("mmdet", HELPERS, IN_SCRIPTS, """
        init_detector=load_model build_detector=build_model train_detector=train_model
        build_dataset=build_data build_dataloader=make_loader CustomDataset=MiddleFormatDataset
        inference_detector=detect_by_class single_gpu_test=detect_all show_result_pyplot=show_detections
        get_root_logger=root_logger"""),
    *_rows("mmdet", "mmdet.datasets", IN_SCRIPTS, "VOCDataset XMLDataset CityscapesDataset"),
    *_rows("mmdet", "mmdet.evaluation", IN_SCRIPTS, """
        get_classes coco_classes voc_classes eval_map eval_recalls"""),
    *_rows("mmdet.core.evaluation", "mmdet.evaluation", IN_SCRIPTS, "bbox_overlaps"),
    *_rows("mmdet", "mmdet.structures.mask", IN_SCRIPTS, "encode_mask_results BitmapMasks PolygonMasks"),
    *_rows("mmdet", "mmdet.utils", IN_SCRIPTS, "collect_env"),
    *_rows("mmdet", "mmengine.device", IN_SCRIPTS, "get_device"),
    *_rows("mmdet", "mmengine.runner", IN_SCRIPTS, "set_random_seed"),
    *_rows("mmdet", "mmengine.dist", IN_SCRIPTS, "init_random_seed=sync_random_seed"),
    *_rows("mmdet", "mmengine.logging", ALIKE, "print_log"),
    *_rows("mmdet", "mmdet.registry", ALIKE, "DATASETS"),
    *_rows("mmdet", "mmdet.datasets", ALIKE, "CocoDataset"),
    *_rows("mmdet", "mmdet.models.backbones.resnet", ALIKE, "ResNet ResNetV1d"),
    *_rows("mmdet.models.backbones.resnet", "mmdet.models.backbones.resnet", ALIKE, "BasicBlock Bottleneck"),
    *_rows("mmdet", "mmdet.models.necks", ALIKE, "FPN"),
    *_rows("mmdet", "mmdet.models.layers", ALIKE, """
        ResLayer SELayer InvertedResidual CSPLayer PatchEmbed PatchMerging"""),
    *_rows("mmdet", "mmdet.models.utils", ALIKE, "make_divisible"),
    *_rows("mmdet", "mmdet.utils", ALIKE, "reduce_mean"),
    *_rows("mmdet", "mmdet.models.losses.utils", ALIKE, "weighted_loss weight_reduce_loss reduce_loss"),
    *_rows("mmdet", "mmdet.structures.bbox", ALIKE, "bbox_overlaps"),
    *_rows("mmdet", "mmdet.registry", IN_MODULES, "BACKBONES=MODELS NECKS=MODELS LOSSES=MODELS MODELS"),
    *_rows("mmdet", None, (), "HEADS DETECTORS PIPELINES"),
    *_rows("mmdet.core", None, (), "auto_fp16 force_fp32", until=Release(2, 5)),
]
# fmt: on


class Module(NamedTuple):
    successors: str = ""
    """The modules that took its content."""
    until: Release = _FIRST_3X
    advice: str | None = None
    """For a module whose job 3.x no longer does."""


USE_MMDEPLOY = (
    "3.x has no exporter: use MMDeploy's tools/deploy.py with the migrated config, "
    "or export in the old project, in an environment from `mmmigrate env`"
)
GONE_MODULES = {
    "mmdet.core": Module("mmdet.structures mmdet.models.task_modules mmdet.evaluation mmdet.engine"),
    "mmdet.core.anchor": Module("mmdet.models.task_modules.prior_generators"),
    "mmdet.core.bbox": Module("mmdet.structures.bbox mmdet.models.task_modules"),
    "mmdet.core.evaluation": Module("mmdet.evaluation"),
    "mmdet.core.export": Module(advice=USE_MMDEPLOY),
    "mmdet.core.fp16": Module(until=Release(2, 5)),
    "mmdet.core.mask": Module("mmdet.structures.mask"),
    "mmdet.core.post_processing": Module("mmdet.models.layers mmdet.models.test_time_augs"),
    "mmdet.core.utils": Module("mmdet.models.utils mmdet.utils"),
    "mmdet.core.visualization": Module("mmdet.visualization"),
    "mmdet.datasets.builder": Module("mmdet.registry"),
    "mmdet.datasets.custom": Module(),
    "mmdet.datasets.pipelines": Module("mmdet.datasets.transforms mmcv.transforms"),
    "mmdet.models.builder": Module("mmdet.registry"),
    "mmdet.ops": Module("mmcv.ops", until=Release(2, 8)),
    "mmcv.fileio": Module("mmengine.fileio"),
    "mmcv.onnx": Module(advice=USE_MMDEPLOY),
    "mmcv.parallel": Module("mmengine.model"),
    "mmcv.runner": Module("mmengine.runner mmengine.hooks mmengine.optim mmengine.model"),
    "mmcv.tensorrt": Module(advice=USE_MMDEPLOY),
    "mmcv.utils": Module("mmengine.utils mmengine.config mmengine.registry"),
    **{
        f"mmcv.{name}": Module()
        for name in """
        engine device cnn.weight_init cnn.utils.weight_init cnn.utils.sync_bn cnn.bricks.registry cnn.builder
        runner.hooks runner.hooks.hook runner.hooks.logger runner.checkpoint runner.optimizer
        runner.dist_utils runner.fp16_utils runner.base_module runner.utils utils.config utils.logging
        utils.registry utils.path utils.misc utils.parrots_wrapper parallel.data_container
        """.split()  # noqa: SIM905
    },
}
_STILL_IN_MMCV = ("mmcv.utils.ext_loader", "mmcv.ops.deform_conv", "mmcv.ops.modulated_deform_conv")
STILL_IN_MMDET = ("mmdet.__version__", "mmdet.__file__", "mmdet.__path__", "mmdet.registry")

OLD_ATTRIBUTES = {
    **dict.fromkeys(
        ("data_infos", "get_ann_info", "prepare_train_img"), "use `dataset.get_data_info(index)`"
    ),
    **dict.fromkeys(("format_results", "results2json"), "use CocoMetric with format_only=True"),
    **dict.fromkeys(
        ("simple_test", "simple_test_rpn", "simple_test_bboxes", "aug_test", "forward_test", "get_bboxes"),
        "use `model.test_step(batch)`",
    ),
    "forward_train": "use `model.train_step(batch, optim_wrapper)`",
    "forward_dummy": "call the model with mode='tensor'",
    "onnx_export": USE_MMDEPLOY,
}
"""What datasets and detectors of 2.x had, with what does the job in 3.x."""


def in_mmcv(dotted: str) -> str | None:
    """The name as one of mmcv, if it is. `mmdet.ops` passed on those of `mmcv.ops`."""
    if dotted.startswith("mmdet.ops."):
        return f"mmcv.ops.{dotted.rpartition('.')[2]}"
    return dotted if dotted.startswith("mmcv.") and dotted not in _STILL_IN_MMCV else None


_BY_NAME: dict[str, list[Name]] = {}
for _row in sorted(NAMES, key=lambda row: -len(row.within)):
    _BY_NAME.setdefault(_row.name, []).append(_row)


def row_of(dotted: str) -> Name | None:
    full = in_mmcv(dotted) or ("" if dotted in _STILL_IN_MMCV else dotted)
    rows = _BY_NAME.get(dotted.rpartition(".")[2], ())
    return next((row for row in rows if full.startswith(f"{row.within}.")), None)


def successor(dotted: str, role: Role) -> str | None:
    """What a file in that role takes for a name, be that the name itself. None if the table has nothing."""
    if row := row_of(dotted):
        return row.successor if role in row.roles else None
    module, _, name = dotted.rpartition(".")
    if module in DROPPED_MODULES:
        return f"{DROPPED_MODULES[module]}.{name}"
    return in_mmcv(dotted) if dotted.startswith("mmdet.ops.") else DROPPED_ALIASES.get(dotted)


def gone_module(dotted: str) -> str | None:
    """The innermost module that 3.x lacks, of those that the name is or lies in."""
    found = (one for one in GONE_MODULES if f"{dotted}.".startswith(f"{one}."))
    return None if dotted in _STILL_IN_MMCV else max(found, key=len, default=None)


def is_missing(dotted: str, release: Release) -> bool:
    """Whether importing the name fails on that release, as far as the tables tell."""
    row, module = row_of(dotted), gone_module(dotted)
    # A name that has stayed in its package may still be offered by the modules above its new one.
    has_left = row and (row.successor or "").split(".")[:2] != dotted.split(".")[:2]
    ends = [*([row.until] if row and has_left else []), *([GONE_MODULES[module].until] if module else [])]
    return any(release >= end for end in ends)


def is_lost(dotted: str) -> bool:
    """Whether this is a class or function of mmcv 1.x for which even carried code gets nothing."""
    full, row = in_mmcv(dotted), row_of(dotted)
    if full is None or full in GONE_MODULES:
        return False
    return not (row.successor or row.adapter) if row else bool(gone_module(full))
