# Migrated to MMDetection 3.5 by mmmigrate.
# mmmigrate config --to 3.5
default_scope = 'mmdet'
model = dict(bbox_head=dict(type='mmmigrate.RTMDetInsSepBNHead', num_classes=3, in_channels=96))
custom_imports = dict(imports=['mmmigrate.compat'], allow_failed_imports=False)
