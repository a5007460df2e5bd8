# Migrated to MMDetection 3.5 by mmmigrate.
from mmengine import Config

cfg = Config.fromfile('../../mask_rcnn_2x.py')
cfg.train_cfg = dict(
    type='mmmigrate.EpochBasedTrainLoop',
    max_epochs=cfg.train_cfg.max_epochs + (1 + 1),
    val_interval=2,
)
