# Migrated to MMDetection 2.28 by mmmigrate.
# mmmigrate config --from 1.0
model = dict(bbox_head=dict(type='FCOSHead', num_classes=3, in_channels=256))
data = dict(
    train=dict(type='mmmigrate.Exact', of='CustomDataset', ann_file='train.pkl', pipeline=[]))
custom_imports = dict(imports=['mmmigrate.exact'], allow_failed_imports=False)
