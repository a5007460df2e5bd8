"""The loaders of 3.x, as the hooks of 2.x know them."""

from __future__ import annotations

from typing import Any

from . import batches, package

_FIRST_WITH_ENDLESS_SAMPLERS = (2, 19)


def old_batch(data: Any) -> dict[str, Any]:
    if "old_sample" not in data["data_samples"][0]:
        raise AttributeError("`data_batch` has the form of 2.x only where the dataset is carried")
    return batches.as_loaded(data)


class _View:
    _inner: Any

    def __init__(self, inner: Any) -> None:
        self.__dict__["_inner"] = inner

    def __len__(self) -> int:
        return len(self._inner)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._inner, name, value)


class _StockDataset(_View):
    def __getattr__(self, name: str) -> Any:
        if name == "CLASSES":
            return self._inner.metainfo.get("classes")
        if name == "dataset":
            return _StockDataset(self._inner.dataset)
        raise AttributeError(f"the dataset is not carried, so it lacks the `{name}` of 2.x")


class Loader(_View):
    def __iter__(self) -> Any:
        return map(old_batch, self._inner)

    def __getattr__(self, name: str) -> Any:
        if name == "dataset":
            dataset = self._inner.dataset
            return dataset.carried if hasattr(dataset, "carried") else _StockDataset(dataset)
        # In 3.x the batch sampler has these.
        return getattr(self._inner.batch_sampler if name in ("batch_size", "sampler") else self._inner, name)


class IterLoader:
    """That of a run of iterations."""

    def __init__(self, loop: Any) -> None:
        self._dataloader, self._count = Loader(loop.dataloader), 0
        self._is_endless = package.release() >= _FIRST_WITH_ENDLESS_SAMPLERS
        # Workers copy the dataset as they start, which has to be after the hooks' `before_run`.
        self._batches = loop.dataloader_iterator = type(loop.dataloader_iterator)(loop.dataloader)

    @property
    def epoch(self) -> int:
        return 0 if self._is_endless else max(self._count - 1, 0) // len(self)

    def __len__(self) -> int:
        return len(self._dataloader.dataset if self._is_endless else self._dataloader)

    def draw(self) -> Any:
        self._count += 1
        return next(self._batches)

    def __next__(self) -> Any:
        return old_batch(self.draw())
