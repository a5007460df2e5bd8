# Migrated to MMDetection 3.5 by mmmigrate.
from mmdet.registry import DATASETS
from mmdet.datasets import CocoDataset


@DATASETS.register_module()
class Boats(CocoDataset):
    CLASSES = ('boat', 'buoy')
    PALETTE = [(1, 2, 3), (4, 5, 6)]
    METAINFO = dict(classes=CLASSES, palette=PALETTE)
