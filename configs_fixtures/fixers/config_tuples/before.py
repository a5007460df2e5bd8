from mmcv import Config

cfg = Config.fromfile('../../mask_rcnn_2x.py')
cfg.optimizer.lr, cfg.data.samples_per_gpu = 0.01, 4
