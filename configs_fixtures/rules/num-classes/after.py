# Migrated to MMDetection 2.28 by mmmigrate.
classes = ('cat', 'dog')
model = dict(
    type='mmmigrate.Exact',
    of='FCOS',
    backbone=dict(type='ResNet', depth=50),
    neck=dict(type='FPN', in_channels=[256, 512, 1024, 2048], out_channels=256, num_outs=5),
    bbox_head=dict(type='FCOSHead', in_channels=256, num_classes=len(classes)))
custom_imports = dict(imports=['mmmigrate.exact'], allow_failed_imports=False)
