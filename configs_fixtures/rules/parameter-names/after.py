# Migrated to MMDetection 3.3 by mmmigrate.
# mmmigrate config --to 3.3 --from 2.28
model = dict(
    type='RPN',
    backbone=dict(type='ResNet', depth=18, out_indices=(3, )),
    neck=None,
    rpn_head=dict(type='RPNHead', in_channels=512),
    train_cfg=None,
    test_cfg=dict(rpn=dict(nms_pre=1000)))
optim_wrapper = dict(
    type='OptimWrapper',
    optimizer=dict(type='SGD', lr=0.01),
    paramwise_cfg=dict(custom_keys={'rpn_head': dict(lr_mult=2), 'bbox_head.': dict(lr_mult=2)}))
