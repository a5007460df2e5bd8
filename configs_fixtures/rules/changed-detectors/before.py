# mmmigrate config --to 3.3 --from 2.28
model = dict(
    roi_head=dict(
        type='MaskScoringRoIHead',
        mask_roi_extractor=dict(
            type='SingleRoIExtractor', roi_layer=dict(type='RoIAlign', output_size=14), out_channels=256,
            featmap_strides=[4]),
        mask_head=dict(type='FCNMaskHead', num_classes=3),
        mask_iou_head=dict(type='MaskIoUHead', num_classes=3)))
