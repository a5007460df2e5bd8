# mmmigrate config --from 1.0
model = dict(
    type='FastRCNN',
    backbone=dict(type='ResNet', depth=50),
    bbox_roi_extractor=dict(
        type='SingleRoIExtractor', roi_layer=dict(type='RoIPool', out_size=7), out_channels=256, featmap_strides=[4]),
    bbox_head=dict(type='SharedFCBBoxHead', num_fcs=2, num_classes=4),
    train_cfg=None,
    test_cfg=dict(rcnn=dict(score_thr=0.05, nms=dict(type='nms', iou_thr=0.5), max_per_img=100)))
load_from = 'work_dirs/first_try/epoch_12.pth'
