# Migrated to MMDetection 3.5 by mmmigrate.
# mmmigrate config --to 3.5
default_scope = 'mmdet'
model = dict(
    type='mmmigrate.DINO',
    with_box_refine=True,
    as_two_stage=True,
    backbone=dict(type='ResNet', depth=18),
    encoder=dict(num_layers=1, layer_cfg=dict(self_attn_cfg=dict(embed_dims=256))),
    decoder=dict(num_layers=1, post_norm_cfg=None, layer_cfg=dict(cross_attn_cfg=dict(embed_dims=256))),
    positional_encoding=dict(num_feats=128),
    bbox_head=dict(type='DINOHead', num_classes=80, loss_cls=dict(type='FocalLoss', use_sigmoid=True)),
    dn_cfg=dict(group_cfg=dict(dynamic=True, num_dn_queries=100)))
load_from = 'dino_on_3_3.pth'
custom_imports = dict(imports=['mmmigrate.compat'], allow_failed_imports=False)
