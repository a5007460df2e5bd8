model = dict(
    backbone=dict(type='SwinTransformer', embed_dim=96, ape=False, use_checkpoint=False, frozen_stages=2))
runner = dict(type='EpochBasedRunner', max_epochs=36)
