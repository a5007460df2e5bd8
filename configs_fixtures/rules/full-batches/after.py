# Migrated to MMDetection 3.3 by mmmigrate.
# mmmigrate config --to 3.3
model = dict(
    type='RetinaNet',
    data_preprocessor=dict(type='DetDataPreprocessor'),
    backbone=dict(type='ResNet', depth=18),
    neck=dict(type='FPN', in_channels=[64, 128, 256, 512], out_channels=64, num_outs=6, norm_cfg=dict(type='BN')),
    bbox_head=dict(type='RetinaHead', num_classes=3, in_channels=64))
train_dataloader = dict(
    batch_size=8,
    num_workers=2,
    sampler=dict(type='DefaultSampler', shuffle=True),
    batch_sampler=dict(type='mmmigrate.AspectRatioBatchSampler'),
    dataset=dict(
        type='CocoDataset',
        ann_file='train.json',
        filter_cfg=dict(filter_empty_gt=True, min_size=32),
        data_prefix=dict(img=''),
        pipeline=[dict(type='LoadImageFromFile')]))
default_scope = 'mmdet'
default_hooks = dict(
    timer=dict(type='IterTimerHook'),
    logger=dict(type='LoggerHook', interval=50),
    param_scheduler=dict(type='ParamSchedulerHook'),
    checkpoint=dict(type='CheckpointHook', interval=1),
    sampler_seed=dict(type='DistSamplerSeedHook'),
    visualization=dict(type='DetVisualizationHook'))
visualizer = dict(
    type='DetLocalVisualizer',
    vis_backends=[dict(type='LocalVisBackend')],
    name='visualizer')
log_processor = dict(type='LogProcessor', window_size=50, by_epoch=True)
custom_imports = dict(imports=['mmmigrate.compat'], allow_failed_imports=False)
