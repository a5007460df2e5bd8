# mmmigrate config --from 1.0
model = dict(type='RetinaNet', backbone=dict(type='ResNet', depth=18),
    neck=None, bbox_head=dict(type='RetinaHead', num_classes=4, in_channels=64))
data = dict(train=dict(type='VOCDataset', ann_file='ids.txt', img_prefix='VOC2007/', pipeline=[
    dict(type='LoadAnnotations', with_seg=True),
    dict(type='Pad', size_divisor=32),
    dict(type='DefaultFormatBundle')]))
