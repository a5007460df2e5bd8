# Migrated to MMDetection 3.3 by mmmigrate.
# mmmigrate config --to 3.3
custom_imports = dict(imports=['thaw', 'mmmigrate.compat'])
custom_hooks = [dict(type='ThawHook', epoch=2)]
optim_wrapper = dict(
    type='OptimWrapper',
    optimizer=dict(type='SGD', lr=0.01, weight_decay=0.0001),
    constructor='mmmigrate.DefaultOptimWrapperConstructor',
    paramwise_cfg=dict(norm_decay_mult=0.))
