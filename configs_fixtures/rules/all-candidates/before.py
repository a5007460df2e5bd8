# mmmigrate config --from 2.7
model = dict(bbox_head=dict(type='FCOSHead', num_classes=20, in_channels=256), test_cfg=dict(max_per_img=200))
