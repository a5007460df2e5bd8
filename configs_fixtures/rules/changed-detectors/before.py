# mmmigrate config --to 3.3 --from 2.28
model = dict(
    roi_head=dict(
        type='MaskScoringRoIHead',
        mask_head=dict(type='FCNMaskHead', num_classes=3),
        mask_iou_head=dict(type='MaskIoUHead', num_classes=3)))
