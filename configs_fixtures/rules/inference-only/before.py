# mmmigrate config --to 3.3 --from 2.28
model = dict(
    type='RPN',
    backbone=dict(type='ResNet', depth=18, out_indices=(3, )),
    neck=None,
    rpn_head=dict(type='RPNHead', in_channels=512),
    test_cfg=dict(rpn=dict(nms_pre=1000, max_per_img=100, nms=dict(type='nms', iou_threshold=0.7))))
data = dict(test=dict(pipeline=[dict(type='LoadImageFromFile')]))
