# Migrated to MMDetection 3.3 by mmmigrate.
# mmmigrate config --to 3.3 --from 2.28
param_scheduler = [
    dict(
        type='LinearLR',
        start_factor=0.001,
        by_epoch=False,
        begin=0,
        # One more, because the scheduler takes end - 1 steps.
        end=501),
    dict(type='MultiStepLR', milestones=[8, 11], gamma=0.1, by_epoch=True)
]
