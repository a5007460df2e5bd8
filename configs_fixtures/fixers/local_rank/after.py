# Migrated to MMDetection 3.5 by mmmigrate.
import argparse

import mmdet

parser = argparse.ArgumentParser(mmdet.__version__)
parser.add_argument('--local_rank', '--local-rank', type=int, default=0)
