from mmdet.datasets import CocoDataset

CocoDataset.CLASSES = ('boat', 'buoy')
