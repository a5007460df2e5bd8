# mmmigrate config --to 3.5
default_scope = 'mmdet'
model = dict(bbox_head=dict(type='RTMDetInsSepBNHead', num_classes=3, in_channels=96))
