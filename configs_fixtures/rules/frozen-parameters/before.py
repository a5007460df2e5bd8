# mmmigrate config --to 3.3
custom_imports = dict(imports=['thaw'])
custom_hooks = [dict(type='ThawHook', epoch=2)]
optimizer = dict(type='SGD', lr=0.01, weight_decay=0.0001, paramwise_cfg=dict(norm_decay_mult=0.))
