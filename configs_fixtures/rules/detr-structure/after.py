# Migrated to MMDetection 3.3 by mmmigrate.
# mmmigrate config --to 3.3 --from 2.28
attention = dict(embed_dims=256, num_heads=4, batch_first=True)
model = dict(
    type='DETR',
    backbone=dict(type='ResNet', depth=18, out_indices=(3, )),
    neck=dict(
        type='ChannelMapper',
        in_channels=[512],
        kernel_size=1,
        out_channels=256,
        act_cfg=None,
        norm_cfg=None,
        num_outs=1),
    num_queries=50,
    encoder=dict(
        num_layers=3,
        layer_cfg=dict(
            self_attn_cfg=attention,
            ffn_cfg=dict(embed_dims=256, feedforward_channels=1024)),
        init_cfg=dict(type='Xavier', layer='Linear', distribution='uniform')),
    decoder=dict(
        num_layers=3,
        return_intermediate=True,
        layer_cfg=dict(
            self_attn_cfg=attention,
            cross_attn_cfg=attention,
            ffn_cfg=dict(embed_dims=256, feedforward_channels=1024)),
        init_cfg=dict(type='Xavier', layer='Linear', distribution='uniform')),
    positional_encoding=dict(num_feats=128, normalize=True),
    bbox_head=dict(
        type='DETRHead',
        num_classes=3,
        embed_dims=256,
        loss_cls=dict(type='CrossEntropyLoss')))
