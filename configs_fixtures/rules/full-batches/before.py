# mmmigrate config --to 3.3
model = dict(
    type='RetinaNet',
    backbone=dict(type='ResNet', depth=18),
    neck=dict(type='FPN', in_channels=[64, 128, 256, 512], out_channels=64, num_outs=6, norm_cfg=dict(type='BN')),
    bbox_head=dict(type='RetinaHead', num_classes=3, in_channels=64))
data = dict(
    samples_per_gpu=8,
    train=dict(type='CocoDataset', ann_file='train.json', pipeline=[dict(type='LoadImageFromFile')]))
