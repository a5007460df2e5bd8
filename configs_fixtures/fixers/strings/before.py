import os

import mmdet

print(mmdet.__version__)
os.system('python tools/train.py a.py --cfg-options optimizer.lr=0.1')
