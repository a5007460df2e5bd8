"""What became of the names and command lines that scripts for 2.x use."""

from __future__ import annotations

from mmmigrate.knowledge.porting import by_name

HELPERS = "mmmigrate.scripting"

# mmdet gave most names from several modules, so these go by the last part of a name.
SCRIPT_NAMES = by_name(
    {
        HELPERS: """
            build_detector=build_model build_dataset=build_data build_dataloader=make_loader
            train_detector=train_model inference_detector=detect_by_class single_gpu_test=detect_all
            show_result_pyplot=show_detections MMDataParallel=OnDevice CustomDataset=MiddleFormatDataset
            """,
        "mmdet.apis": "init_detector",
        "mmdet.datasets": "CocoDataset VOCDataset XMLDataset CityscapesDataset",
        "mmdet.evaluation": "get_classes coco_classes voc_classes eval_map eval_recalls",
        "mmdet.registry": "DATASETS",
        "mmdet.structures.mask": "encode_mask_results BitmapMasks PolygonMasks",
        "mmdet.utils": "collect_env",
        "mmengine.device": "get_device",
        "mmengine.logging": "print_log",
        "mmengine.runner": "set_random_seed",
        "mmengine.dist": "init_random_seed=sync_random_seed",
    }
)
SAME_IN_MMDET = ("mmdet.__version__", "mmdet.__file__", "mmdet.__path__", "mmdet.apis", "mmdet.datasets")
LOAD_CHECKPOINTS = ("init_detector", "load_checkpoint")

MOVED_MODULES = {
    "mmdet.core": "mmdet.structures mmdet.models.task_modules mmdet.evaluation mmdet.engine",
    "mmdet.core.anchor": "mmdet.models.task_modules.prior_generators",
    "mmdet.core.bbox": "mmdet.structures.bbox mmdet.models.task_modules",
    "mmdet.core.evaluation": "mmdet.evaluation",
    "mmdet.core.mask": "mmdet.structures.mask",
    "mmdet.core.post_processing": "mmdet.models.layers mmdet.models.test_time_augs",
    "mmdet.core.utils": "mmdet.models.utils mmdet.utils",
    "mmdet.core.visualization": "mmdet.visualization",
    "mmdet.datasets.builder": "mmdet.registry",
    "mmdet.datasets.pipelines": "mmdet.datasets.transforms mmcv.transforms",
    "mmdet.models.builder": "mmdet.registry",
    "mmdet.ops": "mmcv.ops",
    "mmcv.fileio": "mmengine.fileio",
    "mmcv.parallel": "mmengine.model",
    "mmcv.runner": "mmengine.runner mmengine.hooks mmengine.optim mmengine.model",
    "mmcv.utils": "mmengine.utils mmengine.config mmengine.registry",
}
"""The modules that are gone, with those that took their content."""

OLD_ATTRIBUTES = {
    **dict.fromkeys(
        ("data_infos", "get_ann_info", "prepare_train_img"), "use `dataset.get_data_info(index)`"
    ),
    **dict.fromkeys(("format_results", "results2json"), "use CocoMetric with format_only=True"),
    **dict.fromkeys(("simple_test", "aug_test", "forward_test"), "use `model.test_step(batch)`"),
    "forward_train": "use `model.train_step(batch, optim_wrapper)`",
    "forward_dummy": "call the model with mode='tensor'",
}
"""What datasets and detectors of 2.x had, with what does the job in 3.x."""

MIDDLE_FORMAT_OVERRIDES = frozenset(
    """
    __init__ __len__ __getitem__ _filter_imgs evaluate format_results get_cat_ids load_proposals pre_pipeline
    prepare_train_img prepare_test_img
    """.split()  # noqa: SIM905
)
"""The methods of CustomDataset that 3.x never calls, or calls otherwise."""

OLD_FLAGS = {
    **dict.fromkeys(
        ("--eval-options", "--format-only"), "--cfg-options, for the settings of `test_evaluator`"
    ),
    **dict.fromkeys(("--gpus", "--gpu-ids", "--gpu-id"), "CUDA_VISIBLE_DEVICES"),
    **dict.fromkeys(("--deterministic", "--diff-seed"), "--cfg-options, for the settings of `randomness`"),
    "--no-validate": "--cfg-options val_cfg=None val_dataloader=None val_evaluator=None",
    "--show-score-thr": "--cfg-options default_hooks.visualization.score_thr=...",
}
"""The flags that tools/train.py and tools/test.py have lost, with what takes their place."""
FLAGS_FOR_KEYS = {"--eval": "evaluation.metric", "--seed": "seed"}
"""Flags that are gone too, with the key of 2.x that said the same."""
RENAMED_FLAGS = {"--resume-from": "--resume", "--auto-resume": "--resume", "--options": "--cfg-options"}

SHELL_SUFFIXES = (".sh", ".bash", ".slurm", ".sbatch")
STOCK_SCRIPT_FOLDERS = ("tools", "demo", "tests", "docs", "docs_zh-CN", ".dev_scripts", "docker")
"""Where a checkout of mmdet has scripts of its own."""

USUAL_CONFIG = """
model = dict()
img_norm_cfg = dict(mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375], to_rgb=True)
train_pipeline = [
    dict(type='LoadImageFromFile'), dict(type='LoadAnnotations', with_bbox=True),
    dict(type='Resize', img_scale=(1333, 800), keep_ratio=True), dict(type='RandomFlip', flip_ratio=0.5),
    dict(type='Normalize', **img_norm_cfg), dict(type='Pad', size_divisor=32),
    dict(type='DefaultFormatBundle'), dict(type='Collect', keys=['img', 'gt_bboxes', 'gt_labels'])]
test_pipeline = [
    dict(type='LoadImageFromFile'),
    dict(type='MultiScaleFlipAug', img_scale=(1333, 800), flip=False, transforms=[
        dict(type='Resize', keep_ratio=True), dict(type='RandomFlip'), dict(type='Normalize', **img_norm_cfg),
        dict(type='Pad', size_divisor=32), dict(type='ImageToTensor', keys=['img']),
        dict(type='Collect', keys=['img'])])]
data = dict(
    samples_per_gpu=2, workers_per_gpu=2,
    train=dict(type='CocoDataset', ann_file='train.json', img_prefix='train/', pipeline=train_pipeline),
    val=dict(type='CocoDataset', ann_file='val.json', img_prefix='val/', pipeline=test_pipeline),
    test=dict(type='CocoDataset', ann_file='test.json', img_prefix='test/', pipeline=test_pipeline))
evaluation = dict(interval=1, metric='bbox')
optimizer = dict(type='SGD', lr=0.02, momentum=0.9, weight_decay=0.0001)
optimizer_config = dict(grad_clip=None)
lr_config = dict(policy='step', warmup='linear', warmup_iters=500, warmup_ratio=0.001, step=[8, 11])
runner = dict(type='EpochBasedRunner', max_epochs=12)
checkpoint_config = dict(interval=1)
log_config = dict(interval=50, hooks=[dict(type='TextLoggerHook')])
custom_hooks = [dict(type='NumClassCheckHook')]
dist_params = dict(backend='nccl')
load_from = None
resume_from = None
workflow = [('train', 1)]
"""
"""The layout that most configs of 2.x share. It stands in for a config that is not at hand."""

RARER_SETTINGS = """
evaluation = dict(interval=2, metric='segm', save_best='auto')
log_config = dict(interval=9, hooks=[dict(type='TextLoggerHook'), dict(type='TensorboardLoggerHook')])
optimizer_config, fp16 = dict(grad_clip=dict(max_norm=35)), dict(loss_scale=512.0)
momentum_config = dict(policy='cyclic', target_ratio=(0.85, 1), cyclic_times=1, step_ratio_up=0.4)
auto_scale_lr = dict(enable=True, base_batch_size=16)
custom_imports = dict(imports=['mine'])
auto_resume = cudnn_benchmark = find_unused_parameters = True
seed = opencv_num_threads = gpus = 2
gpu_ids = device_ids = [1]
device, log_level, mp_start_method, work_dir = 'cuda', 'DEBUG', 'spawn', 'work'
resume_from = 'work/latest.pth'
train_cfg, test_cfg = dict(debug=False), dict(score_thr=0.05)
"""
"""With `USUAL_CONFIG`, a value other than the default for each setting, for `rules KEY` to follow."""
