"""What scripts and command lines for 2.x take for granted."""

from __future__ import annotations

MIDDLE_FORMAT_OVERRIDES = frozenset(
    """
    __init__ __len__ __getitem__ _filter_imgs evaluate format_results get_cat_ids load_proposals pre_pipeline
    prepare_train_img prepare_test_img
    """.split()  # noqa: SIM905
)
"""The methods of CustomDataset that 3.x never calls, or calls otherwise."""

TOOL_FLAGS = frozenset(
    """
    --work-dir --amp --auto-scale-lr --resume --cfg-options --launcher --local_rank --local-rank --show
    --show-dir --wait-time --tta --help
    """.split()  # noqa: SIM905
)
"""The flags of 3.x's tools/train.py and tools/test.py, but for `--out`, which saves another form."""
OLD_FLAGS = {
    "--format-only": "use --cfg-options test_evaluator.format_only=True test_evaluator.outfile_prefix=...",
    **dict.fromkeys(("--gpus", "--gpu-ids", "--gpu-id"), "use CUDA_VISIBLE_DEVICES"),
    "--deterministic": "use --cfg-options randomness.deterministic=True",
    "--diff-seed": "use --cfg-options randomness.diff_rank_seed=True",
    "--no-validate": "use --cfg-options val_cfg=None val_dataloader=None val_evaluator=None",
    "--show-score-thr": "use --cfg-options default_hooks.visualization.score_thr=...",
    "--gpu-collect": "use --cfg-options test_evaluator.collect_device=gpu",
    **dict.fromkeys(("--fuse-conv-bn", "--tmpdir"), "leave it out: the results do not depend on it"),
    "--out": "port the code that reads the file: it has a dict for each image, with `pred_instances`",
}
"""The flags that those tools have lost or changed, with what to do."""
FLAGS_FOR_KEYS = {"--eval": "evaluation.metric=", "--seed": "seed=", "--eval-options": "evaluation."}
"""Flags that are gone too, with the start of the option of 2.x that said the same."""
RENAMED_FLAGS = {"--resume-from": "--resume", "--auto-resume": "--resume"}
OPTIONS_FLAG = {"train": "--cfg-options", "test": "--eval-options"}
"""What `--options` meant to each tool."""

TOOLS = {"train": ("train_detector(", "run_training"), "test": ("_test(", "run_testing")}
"""For each tool, a call that it has, and the helper that takes its place."""
IDLE_IN_TOOLS = frozenset({"fuse_module", "fuse_conv_bn", "get_root_logger", "collect_env"})
"""No result depends on where a tool takes these from."""
_OF_BOTH: dict[str, object] = dict(work_dir=None, cfg_options=None, gpu_ids=None, gpus=1)
TOOL_DEFAULTS: dict[str, dict[str, object]] = {
    "train": {
        **_OF_BOTH,
        **dict.fromkeys(("resume_from", "seed")),
        **dict.fromkeys(("auto_resume", "no_validate", "validate", "deterministic", "diff_seed"), False),
    },
    "test": {
        **_OF_BOTH,
        **dict(out=None, eval=None, eval_options=None, show_score_thr=0.3, format_only=False),
    },
}
"""The flags of 2.x that those helpers take, with their stock defaults."""

SET_BY_TOOLS = frozenset(
    """
    work_dir load_from resume_from auto_resume seed gpus gpu_ids device runner checkpoint_config evaluation
    """.split()  # noqa: SIM905
)
"""The settings that the tools of 2.x may change before the training reads them."""

SHELL_SUFFIXES = (".sh", ".bash", ".slurm", ".sbatch")
STOCK_SCRIPT_FOLDERS = ("tools", "demo", "tests", "docs", "docs_zh-CN", ".dev_scripts", "docker")
"""Where a checkout of mmdet has scripts of its own."""

SAME_IN_EVERY_LAYOUT = frozenset(
    """
    work_dir load_from resume_from seed device gpu_ids log_level samples_per_gpu workers_per_gpu test_mode
    num_classes score_thr max_per_img metric classwise
    """.split()  # noqa: SIM905
)
"""The keys whose place in 3.x does not depend on the rest of the config."""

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
