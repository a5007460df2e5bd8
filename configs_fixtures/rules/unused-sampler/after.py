# Migrated to MMDetection 3.3 by mmmigrate.
# mmmigrate config --to 3.3 --from 2.28
model = dict(
    bbox_head=dict(
        type='mmmigrate.SSDHead',
        num_classes=3,
        in_channels=[512],
        anchor_generator=dict(type='AnchorGenerator', scales=[8], ratios=[1.0], strides=[16])),
    train_cfg=dict(sampler=dict(type='PseudoSampler')))
custom_imports = dict(imports=['mmmigrate.compat'], allow_failed_imports=False)
