# Migrated to MMDetection 3.3 by mmmigrate.
# mmmigrate config --to 3.3 --from 2.28
model = dict(backbone=dict(type='PyramidVisionTransformerV2'))
optim_wrapper = dict(
    type='OptimWrapper',
    optimizer=dict(type='AdamW', lr=1e-4, weight_decay=0.05),
    paramwise_cfg=dict(
        bias_decay_mult=0.0,
        norm_decay_mult=1.0,
        custom_keys={'ffn.layers.1.bias': dict(decay_mult=1.0)}))
