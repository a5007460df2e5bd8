# mmmigrate config --from 1.0
model = dict(
    type='RetinaNet',
    backbone=dict(type='ResNet', depth=18),
    neck=None,
    bbox_head=dict(type='RetinaHead', num_classes=4, in_channels=64))
optimizer = dict(type='SGD', lr=0.01, weight_decay=0.0001, paramwise_options=dict(norm_decay_mult=0))
