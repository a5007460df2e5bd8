# Migrated to MMDetection 2.28 by mmmigrate.
# A very small RetinaNet with a softmax, written for 1.x.
model = dict(
    type='mmmigrate.Exact',
    of='RetinaNet',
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
    test_cfg=dict(nms_pre=10, min_bbox_size=0, score_thr=0.05, nms=dict(type='nms', iou_threshold=0.5), max_per_img=4))
data = dict(samples_per_gpu=1, workers_per_gpu=0, test=dict(
    type='mmmigrate.Exact',
    of='CocoDataset',
    ann_file='test.json',
    img_prefix='images/',
    classes=('cat', 'dog'),
    pipeline=[
        dict(type='LoadImageFromFile'),
        dict(type='MultiScaleFlipAug', img_scale=(64, 48), flip=False, transforms=[
            dict(type='mmmigrate.Exact', of='Resize', keep_ratio=True), dict(type='RandomFlip'),
            dict(type='Normalize', mean=[128, 128, 128], std=[64, 64, 64], to_rgb=True),
            dict(type='Pad', size_divisor=8), dict(type='ImageToTensor', keys=['img']), dict(type='Collect', keys=['img'])])]))
custom_imports = dict(
    imports=['mmmigrate.hook', 'mmmigrate.exact'], allow_failed_imports=False)
mmmigrate_hook = dict(strict=True)
