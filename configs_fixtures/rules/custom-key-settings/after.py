# Migrated to MMDetection 3.3 by mmmigrate.
# mmmigrate config --to 3.3 --from 2.28
optim_wrapper = dict(
    type='OptimWrapper',
    optimizer=dict(type='SGD', lr=0.01),
    paramwise_cfg=dict(custom_keys=dict(neck=dict(lr_mult=2))))
