# Migrated to MMDetection 3.3 by mmmigrate.
# mmmigrate config --to 3.3 --from 2.28
val_dataloader = dict(
    batch_size=1,
    num_workers=2,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(
        type='XMLDataset',
        metainfo=dict(classes=('table', )),
        ann_file='val.txt',
        data_prefix=dict(sub_data_root='VOC2012/'),
        test_mode=True))
val_evaluator = dict(type='VOCMetric', metric='mAP', eval_mode='area')
val_cfg = dict(type='ValLoop')
