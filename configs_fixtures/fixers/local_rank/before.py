import argparse

import mmdet

parser = argparse.ArgumentParser(mmdet.__version__)
parser.add_argument('--local_rank', type=int, default=0)
