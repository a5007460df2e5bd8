import torch
from mmdet.datasets import CocoDataset

print(CocoDataset.CLASSES, torch.load('old.pth')['meta']['CLASSES'])
