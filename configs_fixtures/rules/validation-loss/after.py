# Migrated to MMDetection 3.3 by mmmigrate.
# mmmigrate config --to 3.3
val_dataloader = dict(
    batch_size=1,
    num_workers=2,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(
        type='CocoDataset',
        ann_file='val.json',
        test_mode=True,
        data_prefix=dict(img=''),
        pipeline=[dict(type='LoadImageFromFile')]))
val_evaluator = dict(type='CocoMetric', ann_file='val.json', metric='bbox')
custom_hooks = [dict(type='mmmigrate.ValLossHook', interval=2)]
val_cfg = dict(type='ValLoop')
custom_imports = dict(imports=['mmmigrate.compat'], allow_failed_imports=False)
