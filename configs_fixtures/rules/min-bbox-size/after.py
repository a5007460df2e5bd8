# Migrated to MMDetection 3.3 by mmmigrate.
# mmmigrate config --to 3.3 --from 2.28
model = dict(
    bbox_head=dict(type='FCOSHead', num_classes=3, in_channels=256),
    test_cfg=dict(
        nms_pre=1000,
        # Even 0 would drop boxes that 2.x kept.
        min_bbox_size=-1))
