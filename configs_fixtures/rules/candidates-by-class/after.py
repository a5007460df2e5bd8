# Migrated to MMDetection 2.28 by mmmigrate.
# mmmigrate config --from 2.11
model = dict(
    bbox_head=dict(type='mmmigrate.RetinaHead', num_classes=3, in_channels=256),
    test_cfg=dict(nms_pre=1000, by_anchor=True))
custom_imports = dict(imports=['mmmigrate.compat'], allow_failed_imports=False)
