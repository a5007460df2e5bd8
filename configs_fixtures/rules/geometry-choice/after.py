# Migrated to MMDetection 2.28 by mmmigrate.
# mmmigrate config --from 1.0
model = dict(
    type='mmmigrate.Exact',
    of='FCOS',
    backbone=dict(type='ResNet', depth=50),
    neck=None,
    bbox_head=dict(type='FCOSHead', num_classes=80, in_channels=2048, strides=[32]))
custom_imports = dict(imports=['mmmigrate.exact'], allow_failed_imports=False)
