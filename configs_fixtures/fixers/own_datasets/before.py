from mmdet.datasets import DATASETS, CocoDataset


@DATASETS.register_module()
class Boats(CocoDataset):
    CLASSES = ('boat', 'buoy')
    PALETTE = [(1, 2, 3), (4, 5, 6)]
