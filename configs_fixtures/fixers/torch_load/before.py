import mmdet
import torch

print(mmdet.__version__, torch.load('old.pth', map_location='cpu')['meta'])
