# Migrated to MMDetection 3.5 by mmmigrate.
# mmmigrate config --to 3.5
default_scope = 'mmdet'
val_evaluator = dict(
    type='mmmigrate.CocoMetric', ann_file='val.json', iou_thrs=[0.5])
custom_imports = dict(imports=['mmmigrate.compat'], allow_failed_imports=False)
