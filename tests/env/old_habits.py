"""What code of 2020 took for granted. It runs in the environment of an overlay on mmdet 2.7."""

import argparse
import inspect
import os
import pickle
from collections import Sequence  # noqa: UP035

import numpy as np
import pkg_resources
import torch
from mmcv import Config
from mmcv.parallel import DataContainer, MMDataParallel
from mmcv.runner.checkpoint import get_torchvision_models
from mmdet.utils import own
from numpy.lib.twodim_base import tri
from PIL import Image
from pycocotools.coco import COCO
from torch._six import container_abcs


def raised(kind, function, *arguments):
    try:
        function(*arguments)
    except kind as error:
        return str(error)
    raise AssertionError(f"{function} raised no {kind}")


class Trap:
    def __reduce__(self):
        return os.mkdir, ("ran",)


class Sum(torch.nn.Module):
    def forward(self, boxes):
        return [tuple(one.shape) for one in boxes]

    def train_step(self, batch, optimizer):
        return self(**batch)


assert "`turn` is a compiled operator" in raised(NotImplementedError, own.turn_ext.turn)
assert np.zeros(1, np.int).dtype == np.int64 and Sequence is container_abcs.Sequence and Image.ANTIALIAS == 1
assert np.float32 in np.sctypes["float"] and tri is np.tri and inspect.getargspec(raised)[0][0] == "kind"
assert pkg_resources.get_distribution("mmdet").version == "2.7.0"
assert Config(dict(model=dict(depth=50))).pretty_text == "model = dict(depth=50)\n"
assert "resnet50-0676ba61" in get_torchvision_models()["resnet50"]

os.makedirs("elsewhere/configs")
with open("elsewhere/configs/child.py", "w") as file:
    file.write("_base_ = 'base.py'\n")
assert Config.fromfile(file.name).depth == 50

parser = argparse.ArgumentParser()
parser.add_argument("--local_rank", type=int)
assert parser.parse_args().local_rank == 3

coco = COCO()
coco.dataset = dict(categories=[dict(id=7, name="boat")])
assert coco.get_cat_ids(cat_names=["boat"]) == [7] and coco.cat_img_map == {}

torch.save(dict(options=argparse.Namespace(rate=np.float64(0.1)), weight=torch.ones(1).cuda()), "own.pth")
assert torch.load("own.pth", map_location="cpu")["options"].rate == 0.1
torch.save(Trap(), "trap.pth")
assert "mkdir" in raised(pickle.UnpicklingError, torch.load, "trap.pth") and not os.path.exists("ran")

batch = DataContainer([[torch.ones(2, 4), torch.ones(3, 4)]])
assert MMDataParallel(Sum().cuda(0), device_ids=[0])(boxes=batch) == [(2, 4), (3, 4)]
image = torch.tensor([-1.0, 2.0], requires_grad=True)
with own.apex.amp.scale_loss(own.forward(image).sum(), None) as loss:
    loss.backward()
assert image.grad.tolist() == [1, 2]
assert MMDataParallel(Sum(), device_ids=[0]).train_step(dict(boxes=batch), None) == [(2, 4), (3, 4)]
print("all mended")
