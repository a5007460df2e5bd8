# Migrated to MMDetection 2.28 by mmmigrate.
runner = dict(type='EpochBasedRunner', max_epochs=36)
fp16 = dict(loss_scale='dynamic')
optimizer_config = dict(grad_clip=None)
