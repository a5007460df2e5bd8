"""The parameter groups of `paramwise_cfg`."""

from __future__ import annotations

from typing import Any

import torch
from mmdet.registry import OPTIM_WRAPPER_CONSTRUCTORS
from mmengine import optim

from mmmigrate.runtime.subclassing import registered, twin


@registered(OPTIM_WRAPPER_CONSTRUCTORS)
class DefaultOptimWrapperConstructor(optim.DefaultOptimWrapperConstructor):
    """Frozen parameters get a group with the optimizer's own settings, so they train once a hook thaws them.

    The bias of a depthwise convolution decays as its weight does.
    """

    def add_params(self, params: list[Any], module: Any, *more: Any, **options: Any) -> None:
        constructor = self
        if isinstance(module, torch.nn.Conv2d) and module.groups == module.in_channels:
            decay = self.paramwise_cfg.get("dwconv_decay_mult", 1.0)
            constructor = twin(self, paramwise_cfg={**self.paramwise_cfg, "bias_decay_mult": decay})
        frozen = [tensor for tensor in module.parameters() if not tensor.requires_grad]
        frozen = [tensor for tensor in frozen if tensor.is_floating_point()]
        for tensor in frozen:
            tensor.requires_grad_(True)
        super(DefaultOptimWrapperConstructor, constructor).add_params(params, module, *more, **options)
        for tensor in frozen:
            tensor.requires_grad_(False)
        if frozen:
            params[:] = [
                one if one["params"][0].requires_grad else dict(params=one["params"]) for one in params
            ]
