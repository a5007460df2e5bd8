# Migrated to MMDetection 3.5 by mmmigrate.
from mmengine import Config

cfg = Config.fromfile('../../mask_rcnn_2x.py')


def shorten(config):
    config.train_cfg = dict(type='mmmigrate.EpochBasedTrainLoop', max_epochs=1, val_interval=2)


shorten(cfg)
print(cfg.optim_wrapper.optimizer.lr)
