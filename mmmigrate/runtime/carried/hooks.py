"""A 2.x hook in the training loop of 3.x."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any, Mapping

import mmengine.hooks
import torch
from mmengine.model import is_model_wrapper

_COUNTS = ("epoch", "iter", "max_epochs", "max_iters", "rank", "world_size")


def _is_due(count: int, interval: int) -> bool:
    return interval > 0 and (count + 1) % interval == 0


class OldHook:
    """The base class of 2.x's hooks."""

    def _nothing(self, runner: Any) -> None:
        pass

    before_run = after_run = before_epoch = after_epoch = before_iter = after_iter = _nothing
    # 2.x called these only for a `val` stage in `workflow`, which 3.x lacks.
    before_val_epoch = after_val_epoch = before_val_iter = after_val_iter = _nothing

    def before_train_epoch(self, runner: Any) -> None:
        self.before_epoch(runner)

    def after_train_epoch(self, runner: Any) -> None:
        self.after_epoch(runner)

    def before_train_iter(self, runner: Any) -> None:
        self.before_iter(runner)

    def after_train_iter(self, runner: Any) -> None:
        self.after_iter(runner)

    def every_n_epochs(self, runner: Any, n: int) -> bool:
        return _is_due(runner.epoch, n)

    def every_n_iters(self, runner: Any, n: int) -> bool:
        return _is_due(runner.iter, n)

    def every_n_inner_iters(self, runner: Any, n: int) -> bool:
        return _is_due(runner.inner_iter, n)

    def end_of_epoch(self, runner: Any) -> bool:
        return bool(runner.inner_iter == len(runner.data_loader) - 1)

    def is_last_epoch(self, runner: Any) -> bool:
        return bool(runner.epoch == runner.max_epochs - 1)

    def is_last_iter(self, runner: Any) -> bool:
        return bool(runner.iter == runner.max_iters - 1)


class Parallel(torch.nn.Module):
    """2.x wrapped the model even for one device, so hooks reach for `runner.model.module`."""

    def __init__(self, module: Any) -> None:
        super().__init__()
        self.module = module

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.module(*args, **kwargs)


def is_module_wrapper(module: Any) -> bool:
    return isinstance(module, Parallel) or bool(is_model_wrapper(module))


class _OldView:
    """A loader or a dataset of 3.x. Its `dataset` is the carried one, or has the `CLASSES` of 2.x."""

    def __init__(self, inner: Any) -> None:
        self.__dict__["_inner"] = inner

    def __len__(self) -> int:
        return len(self._inner)

    def __iter__(self) -> Any:
        return iter(self._inner)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._inner, name, value)

    def __getattr__(self, name: str) -> Any:
        if name == "CLASSES":
            return self._inner.metainfo.get("classes")
        value = getattr(self._inner, name)
        return getattr(value, "carried", _OldView(value)) if name == "dataset" else value


class OldRunner:
    """mmengine's runner, as the hooks of 2.x know it."""

    mode = "train"

    def __init__(self, runner: Any) -> None:
        self._runner = runner
        self.model = runner.model if is_model_wrapper(runner.model) else Parallel(runner.model)
        self.optimizer = runner.optim_wrapper.optimizer
        self.inner_iter = self._inner_iter = 0
        self.outputs: dict[str, Any] = {}
        self.meta: dict[str, Any] = dict(seed=runner.seed, exp_name=runner.experiment_name)
        self.log_buffer = SimpleNamespace(output={}, update=self._log)

    def __getattr__(self, name: str) -> Any:
        name = name.lstrip("_")
        if name in (*_COUNTS, "logger", "work_dir", "timestamp", "model_name"):
            return getattr(self._runner, name)
        raise AttributeError(f"the runner of 3.x has nothing in place of `{name}`")

    @property
    def data_loader(self) -> Any:
        return _OldView(self._runner.train_dataloader)

    def current_lr(self) -> list[float]:
        return [group["lr"] for group in self.optimizer.param_groups]

    def _log(self, values: Mapping[str, Any], count: int = 1) -> None:
        for name, value in values.items():
            if isinstance(value, str):
                self.logger.info(f"{name}: {value}")
            else:
                self._runner.message_hub.update_scalar(f"train/{name}", value)

    def flush(self) -> None:
        self._log(self.log_buffer.output)
        self.log_buffer.output.clear()


class Hook(mmengine.hooks.Hook):
    def __init__(self, old: Any, /, **settings: Any) -> None:
        self.carried = old(**settings)

    def _call(self, stage: str, runner: Any) -> None:
        view = self._view(runner)
        getattr(self.carried, stage)(view)
        view.flush()

    def _view(self, runner: Any) -> Any:
        """One for all hooks, which may leave attributes on it for each other."""
        if not hasattr(runner, "old_runner"):
            runner.old_runner = OldRunner(runner)
        return runner.old_runner

    def before_train(self, runner: Any) -> None:
        # 3.x's own `before_run` comes before the weights are initialised or resumed.
        self._call("before_run", runner)

    def after_train(self, runner: Any) -> None:
        self._call("after_run", runner)

    def before_train_epoch(self, runner: Any) -> None:
        self._call("before_train_epoch", runner)

    def after_train_epoch(self, runner: Any) -> None:
        self._call("after_train_epoch", runner)

    def before_train_iter(self, runner: Any, batch_idx: int, data_batch: Any = None) -> None:
        view = self._view(runner)
        view.inner_iter = view._inner_iter = batch_idx
        self._call("before_train_iter", runner)

    def after_train_iter(
        self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        logged = {name: float(value) for name, value in outputs.items()}
        count = len(data_batch["inputs"])
        self._view(runner).outputs = dict(loss=outputs["loss"], log_vars=logged, num_samples=count)
        self._call("after_train_iter", runner)
