# Migrated to MMDetection 3.3 by mmmigrate.
# Faster R-CNN for the orchard survey: finds fruit in photos taken between the rows.
classes = ('apple', 'pear', 'plum')
gpus = 2
epochs = 24
batch = 4  # fits in 11 GB at this image size

model = dict(
    type='mmmigrate.Exact',
    of='FasterRCNN',
    data_preprocessor=dict(
        type='DetDataPreprocessor',
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        bgr_to_rgb=True,
        pad_size_divisor=32),
    backbone=dict(
        type='ResNet',
        depth=50,
        num_stages=4,
        out_indices=(0, 1, 2, 3),
        frozen_stages=1,  # the stem and the first stage
        style='pytorch',
        init_cfg=dict(type='Pretrained', checkpoint='torchvision://resnet50')),
    neck=dict(
        type='FPN',
        in_channels=[256 * 2**i for i in range(4)],
        out_channels=256,
        num_outs=5),
    rpn_head=dict(
        type='RPNHead',
        in_channels=256,
        feat_channels=256,
        anchor_generator=dict(
            type='LegacyAnchorGenerator',
            center_offset=0.5,
            scales=[4],  # fruit is small
            # Nearly round, so no long anchors.
            ratios=[0.8, 1.0, 1.25],
            strides=[4, 8, 16, 32, 64]),
        bbox_coder=dict(
            type='LegacyDeltaXYWHBBoxCoder',
            target_means=[.0, .0, .0, .0],
            target_stds=[1.0, 1.0, 1.0, 1.0]),
        loss_cls=dict(
            type='CrossEntropyLoss', use_sigmoid=True, loss_weight=1.0),
        loss_bbox=dict(type='SmoothL1Loss', beta=1.0 / 9.0, loss_weight=1.0)),
    roi_head=dict(
        type='StandardRoIHead',
        # second stage
        bbox_roi_extractor=dict(
            type='SingleRoIExtractor',
            roi_layer=dict(
                type='RoIAlign',
                output_size=7,
                sampling_ratio=2,
                aligned=False),
            out_channels=256,
            featmap_strides=[4, 8, 16, 32]),
        bbox_head=dict(
            type='Shared2FCBBoxHead',
            in_channels=256,
            fc_out_channels=1024,
            roi_feat_size=7,
            num_classes=len(classes),
            bbox_coder=dict(
                type='LegacyDeltaXYWHBBoxCoder',
                target_means=[0., 0., 0., 0.],
                target_stds=[0.1, 0.1, 0.2, 0.2]),
            reg_class_agnostic=False,
            loss_cls=dict(
                type='CrossEntropyLoss', use_sigmoid=False, loss_weight=1.0),
            loss_bbox=dict(type='SmoothL1Loss', beta=1.0, loss_weight=1.0))),
    # How boxes are matched and sampled in training.
    train_cfg=dict(
        rpn=dict(
            assigner=dict(
                type='MaxIoUAssigner',
                pos_iou_thr=0.7,
                neg_iou_thr=0.3,
                min_pos_iou=0.3,
                match_low_quality=True,
                ignore_iof_thr=-1),
            sampler=dict(
                type='RandomSampler',
                num=256,
                pos_fraction=0.5,
                neg_pos_ub=-1,
                add_gt_as_proposals=False),
            allowed_border=0,
            pos_weight=-1,
            debug=False),
        rpn_proposal=dict(
            nms_pre=2000,
            max_per_img=2000,
            nms=dict(type='nms', iou_threshold=0.7),
            nms_post=2000,
            min_bbox_size=0),
        rcnn=dict(
            assigner=dict(
                type='MaxIoUAssigner',
                pos_iou_thr=0.5,
                neg_iou_thr=0.5,
                min_pos_iou=0.5,
                match_low_quality=True,
                ignore_iof_thr=-1),
            sampler=dict(
                type='RandomSampler',
                num=512,
                pos_fraction=1 / 3,  # a full tree has hundreds of positives
                neg_pos_ub=-1,
                add_gt_as_proposals=True),
            pos_weight=-1,
            debug=False)),
    test_cfg=dict(
        rpn=dict(
            nms_pre=1000,
            max_per_img=1000,
            nms=dict(type='nms', iou_threshold=0.7),
            nms_post=1000,
            min_bbox_size=0),
        rcnn=dict(
            score_thr=0.05,
            # Fruit hangs in clusters: plain NMS lost the ones behind.
            nms=dict(type='soft_nms', iou_threshold=0.5, min_score=0.05),
            max_per_img=300)))

# The survey, exported in COCO's format.
dataset_type = 'CocoDataset'
data_root = 'data/orchard/'
img_scale = (1333, 800)
train_pipeline = [
    dict(type='LoadImageFromFile'),
    dict(type='LoadAnnotations', with_bbox=True),
    dict(
        type='mmmigrate.Exact', of='Resize', scale=img_scale, keep_ratio=True),
    dict(type='mmmigrate.Exact', of='RandomFlip', prob=0.5),
    # dict(type='PhotoMetricDistortion'),  # made ripe plums look like apples
    dict(type='PackDetInputs'),
]
test_pipeline = [
    dict(type='LoadImageFromFile'),
    dict(
        type='mmmigrate.Exact', of='Resize', scale=img_scale, keep_ratio=True),
    dict(type='LoadAnnotations', with_bbox=True),
    dict(
        type='PackDetInputs',
        meta_keys=(
            'img_id', 'img_path', 'ori_shape', 'img_shape', 'scale_factor'
        ))
]
train_dataloader = dict(
    batch_size=batch,
    num_workers=2,
    sampler=dict(type='DefaultSampler', shuffle=True),
    batch_sampler=dict(type='mmmigrate.AspectRatioBatchSampler'),
    dataset=dict(
        type='mmmigrate.Exact',
        of=dataset_type,
        metainfo=dict(classes=classes),
        ann_file=data_root + 'train.json',
        data_prefix=dict(img=data_root + 'images/'),
        filter_cfg=dict(filter_empty_gt=True, min_size=32),
        pipeline=train_pipeline))
val_dataloader = dict(
    batch_size=1,
    num_workers=2,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(
        type='mmmigrate.Exact',
        of=dataset_type,
        metainfo=dict(classes=classes),
        ann_file=data_root + 'val.json',
        data_prefix=dict(img=data_root + 'images/'),
        test_mode=True,
        pipeline=test_pipeline))
test_dataloader = dict(
    batch_size=1,
    num_workers=2,
    sampler=dict(type='DefaultSampler', shuffle=False),
    # The north field, which is in neither of the others.
    dataset=dict(
        type='mmmigrate.Exact',
        of=dataset_type,
        metainfo=dict(classes=classes),
        ann_file=data_root + 'north_field.json',
        data_prefix=dict(img=data_root + 'images/'),
        test_mode=True,
        pipeline=test_pipeline))
val_evaluator = dict(
    type='mmmigrate.Exact',
    of='CocoMetric',
    ann_file=data_root + 'val.json',
    metric='bbox')
test_evaluator = dict(
    type='mmmigrate.Exact',
    of='CocoMetric',
    ann_file=data_root + 'north_field.json',
    metric='bbox')
val_cfg = dict(type='ValLoop')
test_cfg = dict(type='TestLoop')
custom_imports = dict(
    imports=['mmmigrate.exact', 'mmmigrate.compat'],
    allow_failed_imports=False)

# 0.02 suits 16 images a step; scale it to ours.
optim_wrapper = dict(
    type='OptimWrapper',
    optimizer=dict(
        type='SGD', lr=0.02 * gpus * batch / 16, momentum=0.9, weight_decay=0.0001),
    clip_grad=dict(max_norm=35, norm_type=2))
param_scheduler = [
    dict(
        type='LinearLR',
        start_factor=1.0 / 3,
        by_epoch=False,
        begin=0,
        # One more, because the scheduler takes end - 1 steps.
        end=501),
    dict(
        type='MultiStepLR',
        milestones=[epochs * 2 // 3, epochs - 2],
        gamma=0.1,
        by_epoch=True)
]

train_cfg = dict(type='EpochBasedTrainLoop', max_epochs=epochs, val_interval=2)
# yapf:disable
default_scope = 'mmdet'
default_hooks = dict(
    timer=dict(type='IterTimerHook'),
    logger=dict(type='LoggerHook', interval=20),
    param_scheduler=dict(type='ParamSchedulerHook'),
    checkpoint=dict(type='CheckpointHook', interval=2),
    sampler_seed=dict(type='DistSamplerSeedHook'),
    visualization=dict(type='DetVisualizationHook'))
visualizer = dict(
    type='DetLocalVisualizer',
    vis_backends=[
        dict(type='LocalVisBackend'),
        # dict(type='TensorboardLoggerHook')
    ],
    name='visualizer')
log_processor = dict(type='LogProcessor', window_size=20, by_epoch=True)
# yapf:enable
env_cfg = dict(
    cudnn_benchmark=False,
    mp_cfg=dict(mp_start_method='fork', opencv_num_threads=0),
    dist_cfg=dict(backend='nccl'))
log_level = 'INFO'
work_dir = f'./work_dirs/orchard_r50_{epochs}e'
load_from = None
resume = False
del gpus  # Only this file reads it.
