"""2.x initialised a model on the CPU, moved it with `cuda()`, wrapped it, and then built the optimizer.

mmengine moves it with `to()`, wraps it and builds the optimizer before it initialises.
"""

from __future__ import annotations

import functools
from typing import Any
from unittest.mock import patch

import torch
from mmengine.model import BaseModel, is_model_wrapper
from mmengine.runner import Runner

from .parallel import device_of


class Placed(BaseModel):
    carried_class: Any
    _is_moving = False

    def to(self, *args: Any, **kwargs: Any) -> Any:
        self._placement = args, kwargs
        device = torch._C._nn._parse_to(*args, **kwargs)[0]
        is_overridden = self.carried_class.cuda is not torch.nn.Module.cuda and not self._is_moving
        if is_overridden and device is not None and device != device_of(self):
            # The override moves what torch does not see, such as a teacher. It serves any device this way.
            with patch.object(torch.Tensor, "cuda", lambda tensor, *_, **__: tensor.to(device)):
                self._is_moving = True
                self.carried_class.cuda(self)
                self._is_moving = False
        return super().to(*args, **kwargs)

    def _apply(self, function: Any, *args: Any, **kwargs: Any) -> Any:
        for hidden in self.__dict__.values():  # A teacher is kept out of the state dict.
            if isinstance(hidden, torch.nn.Module):
                hidden._apply(function)
        return super()._apply(function, *args, **kwargs)

    def init_weights(self, *args: Any, **kwargs: Any) -> None:
        if self.__dict__.pop("_is_just_initialised", False):
            return
        device, placement = device_of(self), self.__dict__.get("_placement")
        if device.type not in ("cpu", "meta"):
            self.to("cpu")
        self._initialise(*args, **kwargs)
        if placement:
            self.to(*placement[0], **placement[1])
        self.to(device)


def initialise_before_training() -> None:
    """A runner does not know that it is to train, and so to initialise, until its `train` is called."""
    stock = Runner.train

    @functools.wraps(stock)
    def train(runner: Any) -> Any:
        model = runner.model.module if is_model_wrapper(runner.model) else runner.model
        if isinstance(model, Placed):
            model.init_weights()
            model._is_just_initialised = True
            if runner.distributed:  # The wrapper has noted which parameters there are to train.
                runner.model = runner.wrap_model(runner.cfg.get("model_wrapper_cfg"), model)
        return stock(runner)

    Runner.train = train
