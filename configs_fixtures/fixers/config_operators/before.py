from mmcv import Config

cfg = Config.fromfile('../../mask_rcnn_2x.py')
cfg.runner.max_epochs += 1 + 1
