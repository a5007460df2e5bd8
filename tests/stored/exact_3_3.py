# Migrated to MMDetection 3.3 by mmmigrate.
# A very small RetinaNet with a softmax, written for 1.x.
model = dict(
    type='mmmigrate.Exact',
    of='RetinaNet',
    data_preprocessor=dict(
        type='DetDataPreprocessor',
        mean=[128, 128, 128],
        std=[64, 64, 64],
        bgr_to_rgb=True,
        pad_size_divisor=8),
    backbone=dict(type='ResNet', depth=18, base_channels=2, stem_channels=2, num_stages=2, strides=(1, 2), dilations=(1, 1), out_indices=(0, 1)),
    neck=dict(type='FPN', in_channels=[2, 4], out_channels=4, num_outs=2),
    bbox_head=dict(type='RetinaHead', num_classes=2, in_channels=4, stacked_convs=1, feat_channels=4,
                   anchor_generator=dict(
                       type='LegacyAnchorGenerator',
                       center_offset=0.5,
                       octave_base_scale=4,
                       scales_per_octave=1,
                       ratios=[1.0],
                       strides=[4, 8]),
                   loss_cls=dict(type='CrossEntropyLoss', use_sigmoid=False),
                   bbox_coder=dict(
                       type='LegacyDeltaXYWHBBoxCoder',
                       target_means=[0.0, 0.0, 0.0, 0.0],
                       target_stds=[1.0, 1.0, 1.0, 1.0])),
    test_cfg=dict(nms_pre=10, min_bbox_size=-1, score_thr=0.05, nms=dict(type='nms', iou_threshold=0.5), max_per_img=4))
test_dataloader = dict(
    batch_size=1,
    num_workers=0,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(
        type='mmmigrate.Exact',
        of='CocoDataset',
        ann_file='test.json',
        data_prefix=dict(img='images/'),
        metainfo=dict(classes=('cat', 'dog')),
        test_mode=True,
        pipeline=[
            dict(type='LoadImageFromFile'),
            dict(
                type='mmmigrate.Exact',
                of='Resize',
                scale=(64, 48),
                keep_ratio=True),
            dict(type='LoadAnnotations', with_bbox=True),
            dict(type='PackDetInputs', meta_keys=('img_id', 'img_path', 'ori_shape', 'img_shape', 'scale_factor'))]))
test_evaluator = dict(
    type='mmmigrate.Exact', of='CocoMetric', ann_file='test.json', metric='bbox')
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
test_cfg = dict(type='TestLoop')
custom_imports = dict(
    imports=['mmmigrate.hook', 'mmmigrate.exact'], allow_failed_imports=False)
mmmigrate_hook = dict(strict=True)
