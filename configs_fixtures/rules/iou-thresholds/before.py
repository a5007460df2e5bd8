# mmmigrate config --to 3.5
default_scope = 'mmdet'
val_evaluator = dict(type='CocoMetric', ann_file='val.json', iou_thrs=[0.5])
