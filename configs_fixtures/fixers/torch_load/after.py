# Migrated to MMDetection 3.5 by mmmigrate.
from mmmigrate.scripting import safe_load
import mmdet
import torch

print(mmdet.__version__, safe_load('old.pth', map_location='cpu')['meta'])
