# Migrated to MMDetection 3.5 by mmmigrate.
from mmengine import Config

cfg = Config.fromfile('../../mask_rcnn_2x.py')
cfg.optim_wrapper.optimizer.lr = 0.01
cfg.train_dataloader.batch_size = 4
