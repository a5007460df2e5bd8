"""Lets CocoMetric take a list of `iou_thrs` on numpy 2. Configs for 3.5 name this module in `custom_imports`.

pycocotools compares the thresholds with a number and passes the result to `numpy.where`. For a list that
result is a plain False, which numpy 2.1 and later refuse.
"""

import functools
from typing import Any

import numpy
from mmdet.evaluation import CocoMetric

__all__: "list[str]" = []

_stock = CocoMetric.__init__


@functools.wraps(_stock)
def _with_array(self: Any, *arguments: Any, **keywords: Any) -> None:
    _stock(self, *arguments, **keywords)
    self.iou_thrs = numpy.array(self.iou_thrs, ndmin=1)


CocoMetric.__init__ = _with_array
