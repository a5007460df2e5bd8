# Migrated to MMDetection 3.3 by mmmigrate.
# mmmigrate config --to 3.3 --from 2.28
model = dict(
    type='RPN',
    data_preprocessor=dict(type='DetDataPreprocessor'),
    backbone=dict(type='ResNet', depth=18, out_indices=(3, )),
    neck=None,
    rpn_head=dict(type='RPNHead', in_channels=512),
    train_cfg=None,
    test_cfg=dict(rpn=dict(nms_pre=1000, max_per_img=100, nms=dict(type='nms', iou_threshold=0.7))))
test_dataloader = dict(
    batch_size=1,
    num_workers=2,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(
        type='CocoDataset', pipeline=[dict(type='LoadImageFromFile')]))
test_evaluator = dict(type='CocoMetric', ann_file=None, metric='bbox')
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
test_cfg = dict(type='TestLoop')
