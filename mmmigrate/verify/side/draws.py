"""Random numbers that are the same on both sides, though their code draws them otherwise."""

from __future__ import annotations

import contextlib
import functools
import zlib
from typing import Any, Iterator, Sequence

import numpy as np
import torch

from mmmigrate.verify.recorder.chance import seed_all
from mmmigrate.verify.recorder.samples import pipelines_of

DRAWS_IN_OTHER_ORDER = "PhotoMetricDistortion"


class Draws:
    def __init__(self, skipped: Sequence[str]) -> None:
        self.skipped, self._seed = set(skipped), 0
        self._known: set[Any] = set()
        # From one seed, releases of torch draw the same `rand`, but not the same `bernoulli_`.
        torch.Tensor.bernoulli_ = lambda tensor, p=0.5: tensor.copy_(torch.rand(tensor.shape) < p)
        torch.nn.functional.dropout = self._dropout

    def seed(self, *key: Any) -> None:
        self._seed = zlib.crc32(repr(key).encode())
        seed_all(self._seed)

    def _dropout(self, input: Any, p: float = 0.5, training: bool = True, inplace: bool = False) -> Any:
        """Drops along the last axis only: 3.x has swapped the others in its transformers."""
        if not training or not 0 < p < 1:
            return input * 0 if training and p else input
        kept = np.random.RandomState(self._seed).random_sample(input.shape[-1]) >= p
        return input * torch.from_numpy(kept).to(input) / (1 - p)

    def align(self, dataset: Any) -> None:
        """Call it before drawing from a dataset, since a hook may have changed its pipeline."""
        for holder in _datasets(dataset):
            if hasattr(type(holder), "_rand_another"):  # 2.x picks among images of the same shape.
                type(holder)._rand_another = lambda own, *_: np.random.randint(len(own))
        for kind in {
            type(step) for pipeline in pipelines_of(dataset) for step in _nested(pipeline)
        } - self._known:
            self._known.add(kind)
            names = {base.__name__ for base in kind.__mro__}
            if DRAWS_IN_OTHER_ORDER in names:
                kind.__call__ = self._by_question(kind.__call__)
            elif names & self.skipped:
                kind.__call__ = self._skip()

    def _skip(self) -> Any:
        def call(transform: Any, results: Any) -> Any:
            self.seed(self._seed)
            return results

        return call

    def _by_question(self, method: Any) -> Any:
        def call(transform: Any, results: Any) -> Any:
            with _answers_from(self._seed):
                return method(transform, results)

        return call


@contextlib.contextmanager
def _answers_from(seed: int) -> Iterator[None]:
    """What numpy draws depends on what it is asked for, and not on what it was asked before."""

    def draw(name: str, *arguments: Any) -> Any:
        state = np.random.RandomState(zlib.crc32(repr((seed, name, [*map(float, arguments)])).encode()))
        return getattr(state, name)(*arguments)

    stock = {name: getattr(np.random, name) for name in ("randint", "uniform", "permutation")}
    vars(np.random).update({name: functools.partial(draw, name) for name in stock})
    try:
        yield
    finally:
        vars(np.random).update(stock)


def _datasets(dataset: Any) -> Iterator[Any]:
    yield dataset
    held = vars(dataset)
    for inner in (held.get("dataset"), held.get("carried"), *held.get("datasets", ())):
        if inner is not None:
            yield from _datasets(inner)


def _nested(value: Any) -> Iterator[Any]:
    for item in value if isinstance(value, (list, tuple)) else [value]:
        if hasattr(item, "__dict__"):
            yield item
            yield from _nested(vars(item).get("transforms", ()))
