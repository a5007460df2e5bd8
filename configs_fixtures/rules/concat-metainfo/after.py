# Migrated to MMDetection 3.3 by mmmigrate.
# mmmigrate config --to 3.3 --from 2.28
train_dataloader = dict(
    batch_size=2,
    num_workers=2,
    sampler=dict(type='DefaultSampler', shuffle=True),
    batch_sampler=dict(type='AspectRatioBatchSampler'),
    dataset=dict(
        type='ConcatDataset',
        ignore_keys=['dataset_type', 'classes', 'palette'],
        datasets=[
            dict(
                type='CocoDataset',
                metainfo=dict(classes=('table', )),
                ann_file='train.json',
                filter_cfg=dict(filter_empty_gt=True, min_size=32),
                data_prefix=dict(img='')),
            dict(
                type='VOCDataset',
                metainfo=dict(classes=('table', )),
                ann_file='train.txt',
                data_prefix=dict(sub_data_root='VOC2007/'),
                filter_cfg=dict(filter_empty_gt=True, min_size=32))]))
