# Migrated to MMDetection 3.3 by mmmigrate.
# mmmigrate config --to 3.3
train_dataloader = dict(
    batch_size=2,
    num_workers=2,
    sampler=dict(type='DefaultSampler', shuffle=True),
    batch_sampler=dict(type='mmmigrate.AspectRatioBatchSampler'),
    dataset=dict(
        type='mmmigrate.Exact',
        of='CocoDataset',
        ann_file='train.json',
        filter_cfg=dict(filter_empty_gt=True, min_size=32),
        data_prefix=dict(img=''),
        pipeline=[
            dict(type='LoadImageFromFile'),
            dict(
                type='mmmigrate.Exact',
                of='Resize',
                scale=(1333, 800),
                keep_ratio=True),
            dict(type='PackDetInputs'),
        ]))
custom_imports = dict(imports=['mmmigrate.exact', 'mmmigrate.compat'])
