# Migrated to MMDetection 3.5 by mmmigrate.
import os

import mmdet

print(mmdet.__version__)
# TODO(mmmigrate): `optimizer.lr=` is for the tools of 2.x
os.system('python tools/train.py a.py --cfg-options optimizer.lr=0.1')
