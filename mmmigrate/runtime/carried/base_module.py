"""Modules that initialise themselves as those of mmcv 1.x did."""

from __future__ import annotations

from typing import Any

import mmengine.model
import torch


class BaseModule(mmengine.model.BaseModule):
    def init_weights(self) -> None:
        if isinstance(self.init_cfg, dict) and self.init_cfg["type"] == "Pretrained":
            # mmengine would initialise the children first, which shows wherever the checkpoint has gaps.
            mmengine.model.initialize(self, self.init_cfg)
        else:
            super().init_weights()


class Sequential(BaseModule, torch.nn.Sequential):
    def __init__(self, *modules: Any, init_cfg: Any = None) -> None:
        mmengine.model.BaseModule.__init__(self, init_cfg)
        torch.nn.Sequential.__init__(self, *modules)


class ModuleList(BaseModule, torch.nn.ModuleList):
    def __init__(self, modules: Any = None, init_cfg: Any = None) -> None:
        mmengine.model.BaseModule.__init__(self, init_cfg)
        torch.nn.ModuleList.__init__(self, modules)


class ModuleDict(BaseModule, torch.nn.ModuleDict):
    def __init__(self, modules: Any = None, init_cfg: Any = None) -> None:
        mmengine.model.BaseModule.__init__(self, init_cfg)
        torch.nn.ModuleDict.__init__(self, modules)
