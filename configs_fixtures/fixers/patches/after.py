# Migrated to MMDetection 3.5 by mmmigrate.
from mmdet.datasets import CocoDataset

# TODO(mmmigrate): this changes mmdet or mmcv, and may have no effect on 3.x
CocoDataset.CLASSES = ('boat', 'buoy')
