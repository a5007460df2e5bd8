from mmcv import Config

cfg = Config.fromfile('../../mask_rcnn_2x.py')


def shorten(config):
    config.runner.max_epochs = 1


shorten(cfg)
print(cfg.optimizer.lr)
