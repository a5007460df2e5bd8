# mmmigrate config --to 3.3 --from 2.28
model = dict(train_cfg=dict(rpn=[dict(assigner=dict(type='RegionAssigner'))]))
data = dict(train=dict(type='CocoDataset', ann_file='train.json'))
