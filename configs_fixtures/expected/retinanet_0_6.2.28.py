# Migrated to MMDetection 2.28 by mmmigrate.
# RetinaNet for road signs, written for mmdet 0.6: the datasets do their own augmentation.
num_signs = 12

model = dict(
    type='mmmigrate.Exact',
    of='RetinaNet',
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
    test_cfg=dict(nms_pre=1000, min_bbox_size=0, score_thr=0.05, nms=dict(type='nms', iou_threshold=0.5), max_per_img=50))

data_root = 'data/signs/'
img_norm_cfg = dict(mean=[102.9801, 115.9465, 122.7717], std=[1.0, 1.0, 1.0], to_rgb=False)
held_out = dict(
    type='mmmigrate.Exact',
    of='CustomDataset',
    ann_file=data_root + 'val.pkl',
    img_prefix=data_root + 'frames/',
    test_mode=True,
    pipeline=[
        dict(type='LoadImageFromFile'),
        dict(
            type='MultiScaleFlipAug',
            img_scale=(1280, 720),
            flip=False,
            transforms=[
                dict(type='mmmigrate.Exact', of='Resize', keep_ratio=True),
                dict(type='RandomFlip'),
                dict(type='Normalize', **img_norm_cfg),
                dict(type='Pad', size_divisor=32),
                dict(type='ImageToTensor', keys=['img']),
                dict(type='Collect', keys=['img'])
            ])
    ])
data = dict(
    samples_per_gpu=2,
    workers_per_gpu=2,
    train=dict(
        type='mmmigrate.Exact',
        of='CustomDataset',
        ann_file=data_root + 'train.pkl',
        img_prefix=data_root + 'frames/',
        pipeline=[
            dict(type='LoadImageFromFile', to_float32=True),
            dict(type='LoadAnnotations', with_bbox=True),
            dict(
                type='PhotoMetricDistortion',
                brightness_delta=48,
                hue_delta=6),
            dict(
                type='mmmigrate.Exact',
                of='Resize',
                img_scale=[(1280, 576), (1280, 720)],
                keep_ratio=True,
                multiscale_mode='range'),
            dict(
                type='RandomFlip',
                flip_ratio=0.0  # a mirrored arrow is another sign
            ),
            dict(type='Normalize', **img_norm_cfg),
            dict(type='Pad', size_divisor=32),
            dict(type='DefaultFormatBundle'),
            dict(type='Collect', keys=['img', 'gt_bboxes', 'gt_labels'])
        ]
        # dusk and rain
    ),
    val=held_out,
    test=held_out)

optimizer = dict(type='SGD', lr=0.0025, momentum=0.9, weight_decay=0.0001)
optimizer_config = dict(grad_clip=dict(max_norm=35, norm_type=2))
lr_config = dict(policy='CosineAnnealing', warmup='linear', warmup_iters=500, warmup_ratio=1.0 / 3, min_lr=0)
runner = dict(type='EpochBasedRunner', max_epochs=20)
checkpoint_config = dict(interval=1)
log_config = dict(interval=50, hooks=[dict(type='TextLoggerHook')])
dist_params = dict(backend='nccl')
log_level = 'INFO'
work_dir = './work_dirs/signs'
load_from = None
resume_from = None
workflow = [('train', 1)]
custom_imports = dict(imports=['mmmigrate.exact'], allow_failed_imports=False)
