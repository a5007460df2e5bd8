from mmcv import Config

cfg = Config.fromfile('../../mask_rcnn_2x.py')
for split in ('train', 'val'):
    cfg.data[split].img_prefix = f'{split}/'
