# Migrated to MMDetection 3.5 by mmmigrate.
# mmmigrate config --to 3.5
default_scope = 'mmdet'
model = dict(
    roi_head=dict(
        bbox_head=dict(cls_predictor_cfg=dict(type='NormedLinear', temperature=20))))
