"""Edits of a config as people write them. Each is a script between `HEADER` and the dump of `cfg`."""

HEADER = """import copy
import os
from mmcv import Config
cfg = Config.fromfile('base.py')
root, epochs, on = os.getcwd(), int('7'), bool(os.getcwd())
"""

EDITS = {
    "paths": """
cfg.data_root = 'pets/'
cfg.data.train.data_root = cfg.data_root
cfg.data.train.ann_file = 'train.json'
cfg.data.val.data_root = 'pets/'
cfg.data.val.ann_file = 'val.json'
cfg.data.val.img_prefix = 'images/'
cfg.data['test']['ann_file'] = os.path.join(root, 'test.json')
""",
    "unknown paths": """
cfg.data.val.data_root = root
print(cfg.data.val.img_prefix)
cfg.data.val.ann_file = f'{epochs}.json'
""",
    "classes": """
names = ('cat', 'dog')
cfg.data.train.classes = names
cfg.data.val.classes = names
cfg.model.roi_head.bbox_head.num_classes = len(names)
""",
    "schedule": """
cfg.optimizer.lr = 0.02 / 8
cfg.lr_config.warmup = None
cfg.lr_config.step = [3, 5]
cfg.runner.max_epochs = epochs
cfg.evaluation.interval = cfg.runner.max_epochs
cfg.log_config.interval = 10
cfg.checkpoint_config = dict(interval=3, max_keep_ckpts=2)
cfg.seed = 0
cfg.gpu_ids = [0]
""",
    "another policy": """
cfg.lr_config = dict(policy='CosineAnnealing', warmup='linear', warmup_iters=epochs, min_lr_ratio=0.01)
cfg.optimizer = dict(type='AdamW', lr=1e-4, paramwise_cfg=dict(norm_decay_mult=0.0))
cfg.optimizer_config.grad_clip = None
cfg.fp16 = dict(loss_scale=256.0)
cfg.runner.max_epochs = 24
""",
    "merging": """
cfg.merge_from_dict({'data.samples_per_gpu': 4, 'optimizer.momentum': 0.8, 'evaluation.metric': ['bbox']})
cfg.data.train.update(ann_file='a.json', filter_empty_gt=False)
cfg.evaluation.update(dict(save_best='bbox_mAP', classwise=True))
cfg.data.workers_per_gpu = 3
""",
    "pipelines": """
size = (320, 256)
cfg.data.train.pipeline[2].img_scale = size
cfg.data.test.pipeline[1]['img_scale'] = size
cfg.data.train.pipeline.insert(3, dict(type='RandomCrop', crop_size=(100, 120)))
cfg.log_config.hooks.append(dict(type='TensorboardLoggerHook'))
cfg.data.train.pipeline[4].flip_ratio = 0.25
""",
    "whole pipelines": """
norm = dict(mean=[1.0, 2.0, 3.0], std=[4.0, 5.0, 6.0], to_rgb=False)
steps = [
    dict(type='LoadImageFromFile'),  # From the disk.
    dict(type='LoadAnnotations', with_bbox=True),
    dict(type='Resize', img_scale=[(200, 100), (200, 150)], keep_ratio=True),
    dict(type='RandomFlip', flip_ratio=0.5),
    dict(type='Normalize', **norm),
    dict(type='Pad', size_divisor=32),
    dict(type='DefaultFormatBundle'),
    dict(type='Collect', keys=['img', 'gt_bboxes', 'gt_labels'])]
cfg.data.train.pipeline = steps
cfg.test_pipeline[1].transforms[2].update(norm)
cfg.data.val.pipeline = cfg.test_pipeline
cfg.data.test.pipeline = cfg.test_pipeline
""",
    "branches and aliases": """
train = cfg.data.train
train.img_prefix = 'more/'
if on:
    cfg.optimizer.lr = 0.5
    cfg.data.val.ann_file = 'other.json'
else:
    cfg.optimizer.lr = 0.1
cfg.optimizer.weight_decay *= 2
cfg.optimizer.lr = cfg.optimizer.lr / 4
del cfg.lr_config['warmup']
""",
    "a wrapper": """
cfg.data.train = dict(type='RepeatDataset', times=3, dataset=cfg.data.train)
cfg.data.train['dataset'].ann_file = 'many.json'
cfg.model.test_cfg.rcnn.score_thr = 0.3
cfg.resume_from = None
cfg.work_dir = 'elsewhere'
""",
}
