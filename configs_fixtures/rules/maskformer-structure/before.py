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
                type='DetrTransformerEncoder',
                num_layers=1,
                transformerlayers=dict(
                    type='BaseTransformerLayer',
                    attn_cfgs=dict(type='MultiScaleDeformableAttention', embed_dims=256, num_levels=3),
                    operation_order=('self_attn', 'norm', 'ffn', 'norm'))),
            positional_encoding=dict(type='SinePositionalEncoding', num_feats=128)),
        transformer_decoder=dict(
            type='DetrTransformerDecoder',
            num_layers=3,
            return_intermediate=True,
            transformerlayers=dict(
                type='DetrTransformerDecoderLayer',
                attn_cfgs=dict(type='MultiheadAttention', embed_dims=256, num_heads=4),
                feedforward_channels=1024,
                operation_order=('cross_attn', 'norm', 'self_attn', 'norm', 'ffn', 'norm')))))
