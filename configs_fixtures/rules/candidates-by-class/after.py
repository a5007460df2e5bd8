# Migrated to MMDetection 2.28 by mmmigrate.
# mmmigrate config --from 2.11
model = dict(
    bbox_head=dict(type='RetinaHead', num_classes=3, in_channels=256),
    test_cfg=dict(
        # 1000 anchors times 3 classes.
        nms_pre=3000))
