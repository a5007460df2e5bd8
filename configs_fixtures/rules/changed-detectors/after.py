# Migrated to MMDetection 3.3 by mmmigrate.
# mmmigrate config --to 3.3 --from 2.28
model = dict(
    roi_head=dict(
        type='mmmigrate.MaskScoringRoIHead',
        mask_head=dict(type='FCNMaskHead', num_classes=3),
        mask_iou_head=dict(type='MaskIoUHead', num_classes=3)))
custom_imports = dict(imports=['mmmigrate.compat'], allow_failed_imports=False)
