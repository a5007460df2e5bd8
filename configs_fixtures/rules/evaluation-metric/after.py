# Migrated to MMDetection 2.28 by mmmigrate.
# mmmigrate config --from 1.0
model = dict(roi_head=dict(mask_head=dict(type='FCNMaskHead')))
data = dict(
    val=dict(
        type='mmmigrate.Exact',
        of='CocoDataset',
        ann_file='val.json',
        pipeline=[]))
evaluation = dict(interval=1, metric=['bbox', 'segm'])
custom_imports = dict(imports=['mmmigrate.exact'], allow_failed_imports=False)
