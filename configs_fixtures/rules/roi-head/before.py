model = dict(
    type='FastRCNN',
    backbone=dict(type='ResNet', depth=50),
    bbox_roi_extractor=dict(
        type='SingleRoIExtractor',
        roi_layer=dict(type='RoIPool', output_size=7),
        out_channels=2048,
        featmap_strides=[32]),
    bbox_head=dict(type='BBoxHead', in_channels=2048, num_classes=21),
    train_cfg=None,
    test_cfg=dict(rcnn=dict(score_thr=0.05, nms=dict(type='nms', iou_threshold=0.5), max_per_img=100)))
