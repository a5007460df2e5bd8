# Migrated to MMDetection 2.28 by mmmigrate.
# mmmigrate config --from 1.0
model = dict(
    type='mmmigrate.Exact',
    of='FastRCNN',
    backbone=dict(type='ResNet', depth=50),
    roi_head=dict(
        type='StandardRoIHead',
        bbox_roi_extractor=dict(
            type='SingleRoIExtractor', roi_layer=dict(type='RoIPool', output_size=7), out_channels=256, featmap_strides=[4]),
        bbox_head=dict(
            type='Shared2FCBBoxHead',
            num_classes=3,
            bbox_coder=dict(
                type='LegacyDeltaXYWHBBoxCoder',
                target_means=[0.0, 0.0, 0.0, 0.0],
                target_stds=[0.1, 0.1, 0.2, 0.2]))),
    train_cfg=None,
    test_cfg=dict(rcnn=dict(score_thr=0.05, nms=dict(type='nms', iou_threshold=0.5), max_per_img=100)))
load_from = 'work_dirs/first_try/epoch_12.pth'
custom_imports = dict(
    imports=['mmmigrate.hook', 'mmmigrate.exact'], allow_failed_imports=False)
