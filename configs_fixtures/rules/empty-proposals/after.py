# Migrated to MMDetection 2.28 by mmmigrate.
# mmmigrate config --from 2.11
model = dict(
    rpn_head=dict(type='RPNHead', in_channels=256),
    test_cfg=dict(
        rpn=dict(
            nms=dict(type='nms', iou_threshold=0.7),
            max_per_img=1000,
            # 0 would now drop empty proposals.
            min_bbox_size=-1)))
