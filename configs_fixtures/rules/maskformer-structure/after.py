# Migrated to MMDetection 3.3 by mmmigrate.
# mmmigrate config --to 3.3 --from 2.28
model = dict(
    panoptic_head=dict(
        type='Mask2FormerHead',
        in_channels=[64, 128, 256, 512],
        feat_channels=256,
        out_channels=256,
        loss_cls=dict(type='CrossEntropyLoss', class_weight=[1.0] * 134),
        pixel_decoder=dict(
            type='MSDeformAttnPixelDecoder',
            encoder=dict(
                num_layers=1,
                layer_cfg=dict(
                    self_attn_cfg=dict(embed_dims=256, num_levels=3, batch_first=True),
                    ffn_cfg=dict(embed_dims=256, feedforward_channels=1024))),
            positional_encoding=dict(num_feats=128)),
        transformer_decoder=dict(
            num_layers=3,
            return_intermediate=True,
            layer_cfg=dict(
                cross_attn_cfg=dict(embed_dims=256, num_heads=4, batch_first=True),
                self_attn_cfg=dict(embed_dims=256, num_heads=4, batch_first=True),
                ffn_cfg=dict(embed_dims=256, feedforward_channels=1024)))))
