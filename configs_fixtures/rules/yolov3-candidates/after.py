# Migrated to MMDetection 3.3 by mmmigrate.
# mmmigrate config --to 3.3 --from 2.28
model = dict(
    bbox_head=dict(type='YOLOV3Head', num_classes=3, in_channels=[96, 96, 96]),
    test_cfg=dict(
        # No limit, as in 2.x.
        nms_pre=10000000,
        conf_thr=0.005))
