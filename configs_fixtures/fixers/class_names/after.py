# Migrated to MMDetection 3.5 by mmmigrate.
import torch
from mmmigrate.scripting import class_names
from mmmigrate.scripting import safe_load
from mmdet.datasets import CocoDataset

print(class_names(CocoDataset), class_names(safe_load('old.pth')))
