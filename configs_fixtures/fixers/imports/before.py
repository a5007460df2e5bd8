import mmcv
from mmdet.core import bbox2result, get_classes
from mmdet.datasets import build_dataset


def load(settings, build_dataset=build_dataset):
    print(len(build_dataset(settings)), mmcv.load('a.json'), get_classes('coco'))
    return bbox2result([], [], 1)
