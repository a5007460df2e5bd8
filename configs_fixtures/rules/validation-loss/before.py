# mmmigrate config --to 3.3
data = dict(val=dict(type='CocoDataset', ann_file='val.json', pipeline=[dict(type='LoadImageFromFile')]))
workflow = [('train', 2), ('val', 1)]
