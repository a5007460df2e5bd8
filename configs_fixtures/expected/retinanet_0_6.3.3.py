# Migrated to MMDetection 3.3 by mmmigrate.
# RetinaNet for road signs, written for mmdet 0.6: the datasets do their own augmentation.
num_signs = 12

model = dict(
    type='mmmigrate.Exact',
    of='RetinaNet',
    data_preprocessor=dict(
        type='DetDataPreprocessor',
        mean=[102.9801, 115.9465, 122.7717],
        std=[1.0, 1.0, 1.0],
        bgr_to_rgb=False,
        pad_size_divisor=32),
    backbone=dict(
        type='ResNet',
        depth=50,
        frozen_stages=1,
        norm_cfg=dict(type='BN', requires_grad=False),  # two images a step are too few for it
        style='caffe',
        init_cfg=dict(
            type='Pretrained',
            checkpoint='open-mmlab://detectron/resnet50_caffe')),
    neck=dict(
        type='FPN',
        in_channels=[256, 512, 1024, 2048],
        out_channels=256,
        start_level=1,
        add_extra_convs=True,
        num_outs=5),
    bbox_head=dict(
        type='RetinaHead',
        num_classes=num_signs,
        in_channels=256,
        anchor_generator=dict(
            type='LegacyAnchorGenerator',
            center_offset=0.5,
            octave_base_scale=2,  # signs are seen from far away
            scales_per_octave=3,
            ratios=[1.0, 2.0],
            strides=[8, 16, 32, 64, 128]),
        loss_cls=dict(
            type='FocalLoss',
            use_sigmoid=True,
            gamma=1.5,
            alpha=0.25,
            loss_weight=1.0),
        loss_bbox=dict(type='SmoothL1Loss', beta=0.11, loss_weight=1.0),
        bbox_coder=dict(
            type='LegacyDeltaXYWHBBoxCoder',
            target_means=[0.0, 0.0, 0.0, 0.0],
            target_stds=[1.0, 1.0, 1.0, 1.0])),
    train_cfg=dict(
        assigner=dict(
            type='MaxIoUAssigner',
            pos_iou_thr=0.5,
            neg_iou_thr=0.4,
            min_pos_iou=0,
            match_low_quality=True),
        allowed_border=-1,
        pos_weight=-1,
        debug=False),
    test_cfg=dict(
        nms_pre=1000,
        # Even 0 would drop boxes that 2.x kept.
        min_bbox_size=-1,
        score_thr=0.05,
        nms=dict(type='nms', iou_threshold=0.5),
        max_per_img=50))

data_root = 'data/signs/'
held_out = dict(
    type='mmmigrate.CustomDataset',
    ann_file=data_root + 'val.pkl',
    data_prefix=dict(img=data_root + 'frames/'),
    test_mode=True,
    pipeline=[
        dict(type='LoadImageFromFile'),
        dict(
            type='mmmigrate.Exact',
            of='Resize',
            scale=(1280, 720),
            keep_ratio=True),
        dict(type='LoadAnnotations', with_bbox=True),
        dict(
            type='PackDetInputs',
            meta_keys=(
                'img_id', 'img_path', 'ori_shape', 'img_shape', 'scale_factor'
            ))
    ])
train_dataloader = dict(
    batch_size=2,
    num_workers=2,
    sampler=dict(type='DefaultSampler', shuffle=True),
    batch_sampler=dict(type='mmmigrate.AspectRatioBatchSampler'),
    dataset=dict(
        type='mmmigrate.CustomDataset',
        ann_file=data_root + 'train.pkl',
        data_prefix=dict(img=data_root + 'frames/'),
        filter_cfg=dict(filter_empty_gt=True, min_size=32),
        pipeline=[
            dict(type='LoadImageFromFile', to_float32=True),
            dict(type='LoadAnnotations', with_bbox=True),
            dict(
                type='mmmigrate.PhotoMetricDistortion',
                brightness_delta=48,
                hue_delta=6),
            dict(
                type='mmmigrate.Exact',
                of='RandomResize',
                scale=[(1280, 576), (1280, 720)],
                keep_ratio=True),
            dict(
                type='RandomFlip',
                prob=0.0  # a mirrored arrow is another sign
            ),
            dict(type='PackDetInputs')
        ]
        # dusk and rain
    ))
val_dataloader = dict(
    batch_size=1,
    num_workers=2,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=held_out)
test_dataloader = val_dataloader
val_evaluator = dict(type='VOCMetric', metric='mAP', eval_mode='area')
test_evaluator = val_evaluator
val_cfg = dict(type='ValLoop')
test_cfg = dict(type='TestLoop')
custom_imports = dict(
    imports=['mmmigrate.exact', 'mmmigrate.compat'],
    allow_failed_imports=False)

optim_wrapper = dict(
    type='OptimWrapper',
    optimizer=dict(type='SGD', lr=0.0025, momentum=0.9, weight_decay=0.0001),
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
        type='CosineAnnealingLR',
        T_max=20,
        eta_min=0,
        begin=0,
        end=20,
        by_epoch=True)
]
train_cfg = dict(type='EpochBasedTrainLoop', max_epochs=20, val_interval=1)
default_scope = 'mmdet'
default_hooks = dict(
    timer=dict(type='IterTimerHook'),
    logger=dict(type='LoggerHook', interval=50),
    param_scheduler=dict(type='ParamSchedulerHook'),
    checkpoint=dict(type='CheckpointHook', interval=1),
    sampler_seed=dict(type='DistSamplerSeedHook'),
    visualization=dict(type='DetVisualizationHook'))
visualizer = dict(
    type='DetLocalVisualizer',
    vis_backends=[dict(type='LocalVisBackend')],
    name='visualizer')
log_processor = dict(type='LogProcessor', window_size=50, by_epoch=True)
env_cfg = dict(
    cudnn_benchmark=False,
    mp_cfg=dict(mp_start_method='fork', opencv_num_threads=0),
    dist_cfg=dict(backend='nccl'))
log_level = 'INFO'
work_dir = './work_dirs/signs'
load_from = None
resume = False
