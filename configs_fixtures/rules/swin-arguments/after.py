# Migrated to MMDetection 2.28 by mmmigrate.
model = dict(
    backbone=dict(
        type='SwinTransformer',
        embed_dims=96,
        use_abs_pos_embed=False,
        with_cp=False,
        frozen_stages=1,
        drop_path_rate=0.2,
        convert_weights=True))
runner = dict(type='EpochBasedRunner', max_epochs=36)
