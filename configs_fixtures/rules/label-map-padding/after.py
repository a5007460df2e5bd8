# Migrated to MMDetection 2.28 by mmmigrate.
# mmmigrate config --from 1.0
model = dict(type='mmmigrate.Exact',
    of='RetinaNet', backbone=dict(type='ResNet', depth=18),
    neck=None, bbox_head=dict(
        type='RetinaHead',
        num_classes=3,
        in_channels=64,
        anchor_generator=dict(
            type='LegacyAnchorGenerator',
            center_offset=0.5,
            octave_base_scale=4,
            scales_per_octave=3,
            ratios=[0.5, 1.0, 2.0],
            strides=[4, 8, 16, 32, 64]),
        bbox_coder=dict(
            type='LegacyDeltaXYWHBBoxCoder',
            target_means=[0.0, 0.0, 0.0, 0.0],
            target_stds=[1.0, 1.0, 1.0, 1.0])))
data = dict(train=dict(type='VOCDataset', ann_file='ids.txt', img_prefix='VOC2007/', pipeline=[
    dict(type='LoadAnnotations', with_seg=True),
    dict(type='Pad', size_divisor=32, pad_val=dict(img=0, masks=0, seg=0)),
    dict(type='DefaultFormatBundle', pad_val=dict(img=0, masks=0, seg=0))]))
custom_imports = dict(imports=['mmmigrate.exact'], allow_failed_imports=False)
