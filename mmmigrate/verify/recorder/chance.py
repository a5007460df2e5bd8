"""Random numbers that are the same in both installs."""

import contextlib
import random
from typing import Any, Iterator

import numpy as np
import torch


def seed_all(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    torch.default_generator.manual_seed(seed)


def next_random_number() -> int:
    """Two runs from one seed that get the same number here have drawn equally many before it."""
    return int(np.random.randint(2**30)) ^ random.getrandbits(30)


@contextlib.contextmanager
def training_without_chance(model: Any) -> Iterator[None]:
    """Training mode without dropout, with samplers that take their first candidates. It leaves no trace."""
    state = {key: value.clone() for key, value in model.state_dict().items() if torch.is_tensor(value)}
    randperm, rand = torch.randperm, torch.rand

    def first_ones(count: int, **options: Any) -> Any:
        return torch.arange(count, device=options.get("device"))

    def by_numpy(*size: Any, **options: Any) -> Any:
        # torch's own numbers depend on its release and on the device.
        like = rand(*size, **options)
        return like.copy_(torch.from_numpy(np.random.random_sample(tuple(like.shape))))

    model.train()
    for module in model.modules():
        if type(module).__name__.startswith("Drop") or isinstance(module, torch.nn.MultiheadAttention):
            module.training = False
    torch.randperm, torch.rand = first_ones, by_numpy
    try:
        yield
    finally:
        torch.randperm, torch.rand = randperm, rand
        for key, value in model.state_dict().items():
            if key in state:
                value.copy_(state[key])
        for parameter in model.parameters():
            parameter.grad = None
        model.eval()
