# Migrated to MMDetection 2.28 by mmmigrate.
# mmmigrate config --from 2.7
model = dict(
    bbox_head=dict(type='SSDHead', num_classes=20),
    test_cfg=dict(
        # No limit: -1 would now lose a candidate.
        nms_pre=1000000,
        score_thr=0.02,
        max_per_img=200))
