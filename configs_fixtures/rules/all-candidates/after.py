# Migrated to MMDetection 2.28 by mmmigrate.
# mmmigrate config --from 2.7
model = dict(
    bbox_head=dict(type='FCOSHead', num_classes=20, in_channels=256),
    test_cfg=dict(
        # No limit: -1 would now lose a candidate.
        nms_pre=1000000,
        max_per_img=200))
