# Migrated to MMDetection 3.5 by mmmigrate.
from mmmigrate.scripting import load_model as init_detector


def run(net, batch):
    # TODO(mmmigrate): a model of 3.x is run with data samples, and gives data samples
    return net(**batch)


run(init_detector('a.py', 'a.pth').eval(), {})
