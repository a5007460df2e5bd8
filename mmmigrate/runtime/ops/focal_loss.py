"""The sigmoid focal loss of each logit, and its slope."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
from torch.nn import functional

from .kernel import precise

_LEAST = torch.finfo(torch.float32).tiny


class Focal(NamedTuple):
    gamma: float
    alpha: float
    first_label: int = 0
    is_in_mmdet: bool = False
    """Unlike mmcv's, the kernel in mmdet ignored negative labels, and took log(1 - p) from the logit."""

    def loss(self, logits: Any, labels: Any) -> Any:
        hit, log_hit, miss, log_miss = self._chances(logits)
        return self._choose(labels, -(miss**self.gamma) * log_hit, -(hit**self.gamma) * log_miss)

    def slope(self, logits: Any, labels: Any) -> Any:
        hit, log_hit, miss, log_miss = self._chances(logits)
        if_class = miss**self.gamma * (self.gamma * hit * log_hit - miss)
        return self._choose(labels, if_class, hit**self.gamma * (hit - self.gamma * miss * log_miss))

    def _chances(self, logits: Any) -> tuple[Any, ...]:
        (logits,) = precise(logits)
        hit = logits.sigmoid()
        miss = 1 - hit
        log_miss = functional.logsigmoid(-logits) if self.is_in_mmdet else miss.clamp(min=_LEAST).log()
        return hit, hit.clamp(min=_LEAST).log(), miss, log_miss

    def _choose(self, labels: Any, if_class: Any, otherwise: Any) -> Any:
        labels = labels.reshape(-1, 1)
        is_class = labels - self.first_label == torch.arange(if_class.shape[1], device=labels.device)
        values = torch.where(is_class, self.alpha * if_class, (1 - self.alpha) * otherwise)
        return values * (labels >= 0) if self.is_in_mmdet else values
