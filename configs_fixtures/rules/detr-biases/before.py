# mmmigrate config --to 3.3 --from 2.28
attention = dict(type='MultiheadAttention', embed_dims=256, num_heads=4)
model = dict(
    type='DETR',
    backbone=dict(type='ResNet', depth=18, out_indices=(3, )),
    bbox_head=dict(
        type='DETRHead',
        num_classes=3,
        in_channels=512,
        num_query=50,
        loss_cls=dict(type='CrossEntropyLoss'),
        transformer=dict(
            type='Transformer',
            encoder=dict(
                type='DetrTransformerEncoder',
                num_layers=3,
                transformerlayers=dict(
                    type='BaseTransformerLayer',
                    attn_cfgs=attention,
                    operation_order=('self_attn', 'norm', 'ffn', 'norm'))),
            decoder=dict(
                type='DetrTransformerDecoder',
                num_layers=3,
                return_intermediate=True,
                transformerlayers=dict(
                    type='DetrTransformerDecoderLayer',
                    attn_cfgs=attention,
                    feedforward_channels=1024,
                    operation_order=('self_attn', 'norm', 'cross_attn', 'norm', 'ffn', 'norm'))))))
