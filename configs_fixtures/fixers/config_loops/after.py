# Migrated to MMDetection 3.5 by mmmigrate.
from mmengine import Config

cfg = Config.fromfile('../../mask_rcnn_2x.py')
split = 'train'
cfg.train_dataloader.dataset.data_prefix.img = f'{split}/'
split = 'val'
cfg.val_dataloader.dataset.data_prefix.img = f'{split}/'
