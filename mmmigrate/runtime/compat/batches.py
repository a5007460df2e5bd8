"""The batches of an epoch."""

from __future__ import annotations

from functools import cached_property
from typing import Any, Iterator

import numpy as np
from mmdet.datasets import samplers
from mmdet.registry import DATA_SAMPLERS

from mmmigrate.runtime.subclassing import registered


@registered(DATA_SAMPLERS)
class AspectRatioBatchSampler(samplers.AspectRatioBatchSampler):
    """Every batch is full: the wide images and the others are each filled up with repeated ones.

    It shuffles by its DefaultSampler's seed and epoch, so that all processes take equally many steps.
    """

    @cached_property
    def _groups(self) -> list[Any]:
        dataset = self.sampler.dataset
        sizes = map(dataset.get_data_info, range(len(dataset)))
        is_wide = np.array([size["width"] > size["height"] for size in sizes], bool)
        return [np.flatnonzero(is_wide), np.flatnonzero(~is_wide)]

    def _steps(self, group: Any) -> int:
        return int(np.ceil(len(group) / (self.batch_size * self.sampler.world_size)))

    def __len__(self) -> int:
        return sum(map(self._steps, self._groups))

    def __iter__(self) -> Iterator[list[int]]:
        chance, processes = (
            np.random.default_rng(self.sampler.seed + self.sampler.epoch),
            self.sampler.world_size,
        )
        batches = [
            np.resize(chance.permutation(group), (self._steps(group) * processes, self.batch_size))
            for group in self._groups
        ]
        yield from (chance.permutation(np.concatenate(batches))[self.sampler.rank :: processes].tolist())
