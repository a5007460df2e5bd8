# mmmigrate config --to 3.3 --from 2.28
model = dict(backbone=dict(type='PyramidVisionTransformerV2'))
optimizer = dict(type='AdamW', lr=1e-4, weight_decay=0.05, paramwise_cfg=dict(bias_decay_mult=0.0))
