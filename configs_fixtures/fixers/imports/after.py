# Migrated to MMDetection 3.5 by mmmigrate.
import mmcv
import mmengine.fileio
from mmdet.core import bbox2result
from mmdet.evaluation import get_classes
from mmmigrate.scripting import build_data as build_dataset


def load(settings, build_dataset=build_dataset):
    print(len(build_dataset(settings)), mmengine.fileio.load('a.json'), get_classes('coco'))
    # TODO(mmmigrate): `mmdet.core.bbox2result` of 2.x has no known successor in 3.x
    return bbox2result([], [], 1)
