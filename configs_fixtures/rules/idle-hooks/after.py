# Migrated to MMDetection 3.3 by mmmigrate.
# mmmigrate config --to 3.3 --from 2.28
train_cfg = dict(type='EpochBasedTrainLoop', max_epochs=10, val_interval=1)
custom_hooks = []
