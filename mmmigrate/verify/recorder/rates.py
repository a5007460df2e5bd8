"""Each parameter's rate and decay, and the rate and momentum over the whole schedule."""

import math
from typing import Any, Dict, List

import numpy as np
import torch

# A long run's epochs are shortened, in both installs alike, so that following it takes seconds.
_MOST_ITERATIONS, _UNKNOWN_EPOCH, _POINTS, _MOST_GROUPS = 100000, 1000, 500, 4
SLACK = 2
"""The number of iterations by which 3.x's schedulers can be early or late."""


def identify_parameters(model: Any) -> Dict[str, List[float]]:
    """The size and a checksum of each trained parameter, by which it is known if its name has changed."""
    trained = ((name, tensor) for name, tensor in model.named_parameters() if tensor.requires_grad)
    return {name: [tensor.numel(), tensor.detach().double().abs().sum().item()] for name, tensor in trained}


def _momentum_of(group: Dict[str, Any]) -> float:
    return float(group["betas"][0] if "betas" in group else group.get("momentum", 0))


def _scaled_groups(mmdet: Any) -> List[Dict[str, Any]]:
    """The optimizer's groups as a run on one GPU starts with them."""
    scaling = mmdet.cfg.get("auto_scale_lr") or {}
    is_scaled = scaling.get("enable") and scaling.get("base_batch_size")
    factor = mmdet.settings()["batch_size"] / scaling["base_batch_size"] if is_scaled else 1
    groups = [dict(group, lr=group["lr"] * factor) for group in mmdet.optimizer().param_groups]
    return [group for group in groups if any(tensor.requires_grad for tensor in group["params"])]


def record_optimizer(mmdet: Any, earlier: Any) -> Dict[str, Any]:
    values = {
        id(tensor): dict(
            lr=group["lr"], weight_decay=group.get("weight_decay", 0), momentum=_momentum_of(group)
        )
        for group in _scaled_groups(mmdet)
        for tensor in group["params"]
        if tensor.requires_grad
    }
    named = {
        name: values[id(tensor)] for name, tensor in mmdet.model.named_parameters() if id(tensor) in values
    }
    return dict(settings=mmdet.settings(), parameters=identify_parameters(mmdet.model), values=named)


def _epoch_length(mmdet: Any) -> int:
    settings = mmdet.settings()
    try:
        length = math.ceil(len(mmdet.dataset("train")) / settings["batch_size"])
        length = length if mmdet.has_whole_data else _UNKNOWN_EPOCH
    except (OSError, KeyError, AttributeError):
        length = _UNKNOWN_EPOCH
    return int(max(min(length, _MOST_ITERATIONS // (settings["max_epochs"] or 1)), 1))


def _stand_in_optimizer(groups: List[Dict[str, Any]]) -> Any:
    """One group for each of the highest rates and the lowest."""
    by_rate = {float("{:.9g}".format(group["lr"])): group for group in groups}
    rates = sorted(by_rate, reverse=True)
    has_betas = "betas" in groups[0]
    key = "betas" if has_betas else "momentum"
    return (torch.optim.Adam if has_betas else torch.optim.SGD)(
        [
            {"params": [torch.zeros(1, requires_grad=True)], "lr": rate, key: by_rate[rate].get(key, 0)}
            for rate in rates[:-1][: _MOST_GROUPS - 1] + rates[-1:]
        ],
        lr=1.0,
    )


def record_schedule(mmdet: Any, earlier: Any) -> Dict[str, Any]:
    """At each point: the momentum and each group's rate, and their least and greatest within `SLACK`."""
    settings, optimizer = mmdet.settings(), _stand_in_optimizer(_scaled_groups(mmdet))
    epoch_length = earlier["epoch_length"] if earlier else _epoch_length(mmdet)
    length = (1, settings["max_iters"]) if settings["max_iters"] else (settings["max_epochs"], epoch_length)
    groups = optimizer.param_groups
    steps = mmdet.follow_schedule(optimizer, *length)
    table = np.array([[_momentum_of(groups[0])] + [group["lr"] for group in groups] for _ in steps])
    # Closer together at the start, for the warm-up.
    spread = np.concatenate([np.linspace(1, len(table), _POINTS), np.geomspace(1, len(table), _POINTS // 5)])
    points = [point["iteration"] for point in earlier["points"]] if earlier else np.unique(spread.round()) - 1
    return dict(
        epoch_length=epoch_length, points=[_point(table, int(at)) for at in points if at < len(table)]
    )


def _point(table: Any, at: int) -> Dict[str, Any]:
    near = table[max(at - SLACK, 0) : at + SLACK + 1]
    return dict(iteration=at, values=table[at].tolist(), low=near.min(0).tolist(), high=near.max(0).tolist())
