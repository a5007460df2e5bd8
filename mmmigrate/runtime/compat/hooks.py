"""Hooks that average, save and report."""

from __future__ import annotations

import copy
from collections import defaultdict
from typing import Any

import torch
from mmdet.registry import HOOKS
from mmengine import hooks
from mmengine.dist import all_reduce_dict, is_main_process
from mmengine.model import is_model_wrapper

from mmmigrate.runtime.subclassing import registered

_TRAINED_FIRST = "state_dict_is_trained"


@registered(HOOKS)
class EMAHook(hooks.EMAHook):
    """The average starts at the first weights, and takes in each `interval`-th step from `first_step` on.

    `warm_up` limits the momentum at the start. Without `save_average`, only the best checkpoint has the
    average as its `state_dict`.
    """

    def __init__(
        self, warm_up: int | None = None, first_step: int = 0, save_average: bool = True, **options: Any
    ) -> None:
        super().__init__(**options)
        self.warm_up, self.first_step, self.save_average = warm_up, first_step, save_average

    def before_train(self, runner: Any) -> None:
        super().before_train(runner)
        self.momentum, self.best = self.ema_model.momentum, runner.message_hub.get_info("best_ckpt")
        if runner.iter == 0:
            self.ema_model.module.load_state_dict(self.src_model.state_dict())

    def after_train_iter(self, runner: Any, *unused: Any, **options: Any) -> None:
        step, average = runner.iter, self.ema_model
        if self.warm_up is not None:
            average.momentum = min(self.momentum, (1 + step) / (self.warm_up + step))
        averaged = average.avg_parameters
        for name, source in (
            self.src_model.state_dict().items() if step % average.interval == self.first_step else ()
        ):
            if name in averaged and source.is_floating_point():
                average.avg_func(averaged[name].data, source, step)
        if not average.update_buffers:
            for kept, source in zip(average.module.buffers(), self.src_model.buffers()):
                kept.copy_(source)
        average.steps += 1

    def before_save_checkpoint(self, runner: Any, checkpoint: Any) -> None:
        super().before_save_checkpoint(runner, checkpoint)
        # The checkpoint hook notes the name of a new best one just before it saves that.
        best, self.best = self.best, runner.message_hub.get_info("best_ckpt")
        is_best = best != self.best
        if not self.save_average and not is_best:
            self._swap_ema_state_dict(checkpoint)
            checkpoint["meta"][_TRAINED_FIRST] = True

    def after_load_checkpoint(self, runner: Any, checkpoint: Any) -> None:
        if runner._resume and checkpoint.get("meta", {}).get(_TRAINED_FIRST):
            self._swap_ema_state_dict(checkpoint)
        super().after_load_checkpoint(runner, checkpoint)


@registered(HOOKS)
class CheckpointHook(hooks.CheckpointHook):
    """`max_keep_ckpts` counts intervals back from the newest checkpoint, and a best one saves no other."""

    def __init__(self, max_keep_ckpts: int = -1, **options: Any) -> None:
        super().__init__(**options)
        self.kept_intervals, self.due = max_keep_ckpts, -1

    def _save_checkpoint(self, runner: Any) -> None:
        self.due = (runner.epoch if self.by_epoch else runner.iter) + 1
        super()._save_checkpoint(runner)
        step = self.due - self.kept_intervals * self.interval
        while min(step, self.kept_intervals, self.interval) > 0 and is_main_process():
            path = self.file_backend.join_path(self.out_dir, self.filename_tmpl.format(step))
            if not self.file_backend.isfile(path):
                break
            self.file_backend.remove(path)
            step -= self.interval

    def _save_checkpoint_with_step(self, runner: Any, step: int, meta: Any) -> None:
        if step == self.due:
            super()._save_checkpoint_with_step(runner, step, meta)


@registered(HOOKS)
class ValLossHook(hooks.Hook):
    """The `val` phase of `workflow`: logs the losses on the validation set, read with the train pipeline."""

    def __init__(self, interval: int = 1) -> None:
        self.interval = interval

    def before_train(self, runner: Any) -> None:
        loader = copy.deepcopy(runner.cfg.train_dataloader)
        trained = loader["dataset"]
        while "pipeline" not in trained:
            trained = trained["dataset"]
        loader["dataset"] = {**runner.cfg.val_dataloader["dataset"], "test_mode": False}
        loader["dataset"].update({key: trained[key] for key in ("pipeline", "filter_cfg") if key in trained})
        self.loader = runner.build_dataloader(loader, seed=runner.seed)

    @torch.no_grad()
    def after_train_epoch(self, runner: Any) -> None:
        if not (self.every_n_epochs(runner, self.interval) or self.is_last_train_epoch(runner)):
            return
        model = runner.model.module if is_model_wrapper(runner.model) else runner.model
        model.eval()
        sums: dict[str, Any] = defaultdict(float)
        for data in self.loader:
            batch = model.data_preprocessor(data, True)
            for name, loss in model.parse_losses(model(**batch, mode="loss"))[1].items():
                sums[f"val/{name}"] += loss / len(self.loader)
        model.train()
        all_reduce_dict(sums, op="mean")
        means = {name: float(total) for name, total in sums.items()}
        listed = "  ".join(f"{name}: {mean:.4f}" for name, mean in means.items())
        runner.logger.info(f"Epoch(val) [{runner.epoch + 1}]  {listed}")
        runner.visualizer.add_scalars(means, step=runner.epoch + 1)
