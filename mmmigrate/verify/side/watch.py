"""Feeds a real training its batches, and tells a partner what happens at each of its steps.

Nothing here takes part in the loop. It listens where both releases have to pass: at the data loader, the
model, the optimizer, the evaluation and `torch.save`.
"""

from __future__ import annotations

import contextlib
import copy
import functools
import itertools
import numbers
import os
import re
import sys
import traceback
from typing import Any, Callable, Iterator

import torch

from mmmigrate.verify.recorder.detections import describe_v2, describe_v3
from mmmigrate.verify.recorder.metrics import figures_of
from mmmigrate.verify.recorder.mmdet2 import Mmdet2
from mmmigrate.verify.recorder.mmdet3 import Mmdet3, without_prefixes
from mmmigrate.verify.recorder.samples import measure_sample, watching_transforms
from mmmigrate.verify.side.draws import Draws
from mmmigrate.verify.side.job import Job
from mmmigrate.verify.side.launch import Started, Stop, launch
from mmmigrate.verify.side.own_code import OwnCode, fingerprints
from mmmigrate.verify.side.process import redirect
from mmmigrate.verify.side.settings import shorten, take_offline
from mmmigrate.verify.side.trace import at_the_backbone, traced
from mmmigrate.verify.side.weights import accept_inverted_boxes, load_hidden

save = torch.save
"""Unwatched."""

_LARGEST_BATCH, _DRAWN_EPOCH, _LARGEST_GRADIENT = 2, 1000, 10.0
# Any other sampler may need its batch whole, as one that mixes labelled images with others does.
_STOCK_SAMPLER = re.compile(r"(Group|Random|Sequential|Default|Infinite(Group)?(Batch)?)Sampler")
_NOT_IN_THE_STEP = ("params", "initial_lr", "initial_momentum", "foreach", "fused", "differentiable")
_SAVES_THE_BEST = ("_save_ckpt", "_save_best_checkpoint", "save_best_checkpoint")


def resume_file(job: Job) -> str:
    return os.path.join(job.scratch, "resume.pth")


class Watch:
    """`partner.tell(kind, data)` records on the old side, and compares on the new one, where it also puts the
    old values into the tensors that it has found equal. `partner.agree(name, make)` gives both sides what
    `make` returns on the old one."""

    def __init__(self, job: Job, stage: str, setup: dict[str, Any], partner: Any) -> None:
        self.job, self.stage, self.setup, self.partner = job, stage, setup, partner
        self.own, self.draws = OwnCode(job), Draws(job.skipped)
        self.step = self.epoch = 0
        """The number of batches that the model has been given in this stage, and the runner's epoch."""
        self.has_skipped = False
        """Whether an epoch has been cut short, so that the runner's count of iterations lags."""
        self._is_idle = self._has_batch = False
        self._transforms: list[Any] = []
        self._found: list[Any] = []
        self._results: list[Any] = []
        self._calls = self._views = 0
        self._saves: set[Any] = set()

    def start(self, run: Started) -> None:
        self.run, self.model = run, run.model
        self._is_v2 = hasattr(self.model, "forward_train")
        sampler = run.loader.batch_sampler
        self._order: Iterator[Any] = itertools.chain.from_iterable(iter(sampler) for _ in itertools.count())
        is_stock = _STOCK_SAMPLER.fullmatch(type(getattr(sampler, "sampler", sampler)).__name__)
        self._batch_size = _LARGEST_BATCH if is_stock else None
        self._wrap(type(self.model), "forward_train" if self._is_v2 else "loss", self.model, self._train)
        self._wrap(type(self.model), "forward_test" if self._is_v2 else "predict", self.model, self._predict)
        run.optimizer.step = functools.wraps(run.optimizer.step)(
            functools.partial(self._update, run.optimizer.step)
        )
        torch.save = self._save
        if "mmengine.evaluator" in sys.modules:
            self._wrap(sys.modules["mmengine.evaluator"].Evaluator, "evaluate", None, self._evaluate)
        state = functools.partial(fingerprints, self.model, run.optimizer, run.loader.dataset)
        self.own_files, self.old_files = self.own.files(), self.partner.agree("files", self.own.files)
        for hook in run.hooks:
            self.own.watch(hook, state, lambda: self.step)

    def feed_loaders(self) -> None:
        """Call it before the runner asks a loader for its length."""
        kind, length = torch.utils.data.DataLoader, torch.utils.data.DataLoader.__len__
        loaders: list[Any] = []

        def measure(loader: Any) -> int:
            # Both releases ask for the length of the train loader first. Each counts it in its own way.
            loaders.extend([] if loaders else [loader])
            if loader is not loaders[0]:
                return int(length(loader))
            is_drawn = bool(self.setup["stand_ins"]["drawn"])
            return int(self.partner.agree("length", lambda: _DRAWN_EPOCH if is_drawn else length(loader)))

        def batches(loader: Any) -> Iterator[Any]:
            is_train = hasattr(self, "run") and loader is self.run.loader
            yield from self._train_batches(loader) if is_train else self._other_batches(loader)

        kind.__len__, kind.__iter__ = measure, batches

    @staticmethod
    def _wrap(kind: Any, name: str, only: Any, wrapper: Callable[..., Any]) -> None:
        """In the class, since hooks make copies of the model."""
        method = getattr(kind, name)

        @functools.wraps(method)
        def call(self: Any, *arguments: Any, **options: Any) -> Any:
            bound = functools.partial(method, self)
            if only is not None and self is not only:
                return bound(*arguments, **options)
            return wrapper(bound, *arguments, **options)

        setattr(kind, name, call)

    def _train_batches(self, loader: Any) -> Iterator[Any]:
        plan = self.setup["plan"]
        is_resumed = self.stage == "resuming"
        if plan["steps"]:
            while True:  # 3.x draws and drops a batch for each iteration before a resume.
                if self.run.runner.iter >= plan["steps"] or (is_resumed and self.step >= 2):
                    raise Stop
                yield self._batch(loader)
        if is_resumed and self.step:
            raise Stop
        self.epoch = self.run.runner.epoch
        count = min(1 if is_resumed else plan["epochs"].get(str(self.epoch), 0), len(loader))
        self._is_idle = not count
        self.partner.tell("epoch", self._state())
        for _ in range(count):
            yield self._batch(loader)
        self.has_skipped |= count < len(loader)

    def _batch(self, loader: Any) -> Any:
        def choose() -> list[int]:
            self.draws.seed("order", self.step)
            return [int(index) for index in next(self._order)][: self._batch_size]

        samples, self._transforms = [], []
        for place, index in enumerate(self.partner.agree(f"order-{self.step}", choose)):
            self.draws.align(loader.dataset)
            self.draws.seed(self.stage, self.step, place)
            steps: list[Any] = []
            with watching_transforms(loader.dataset, steps):
                samples.append(loader.dataset[index % len(loader.dataset)])
            self._transforms.append([step for step in steps if step])
        self._has_batch = True
        is_counted = "samples_per_gpu" in getattr(loader.collate_fn, "keywords", ())  # mmcv 0.x checks that.
        return loader.collate_fn(samples, **dict(samples_per_gpu=len(samples)) if is_counted else {})

    def _other_batches(self, loader: Any) -> Iterator[Any]:
        dataset = loader.dataset
        if self.job.is_large and self.stage == "resuming" and self.step:
            raise Stop
        if hasattr(type(dataset), "evaluate") and "mmengine.evaluator" not in sys.modules:
            dataset.evaluate = functools.partial(
                self._evaluate, functools.partial(type(dataset).evaluate, dataset)
            )
        self._found, self._calls, self._views = [], 0, 0
        for number, indices in enumerate(loader.batch_sampler):
            self.draws.seed("other", number)
            yield loader.collate_fn([dataset[index] for index in indices])

    def _state(self) -> dict[str, Any]:
        modules = self.model.named_modules()
        return dict(
            modes={
                name: module.training
                for name, module in modules
                if hasattr(module, "running_mean") or type(module).__name__.startswith("Drop")
            },
            trainable={name: tensor.requires_grad for name, tensor in self.model.named_parameters()},
        )

    def _train(self, method: Any, *arguments: Any, **options: Any) -> Any:
        if not self._has_batch:  # A hook's own call, or a `val` stage of `workflow`.
            return method(*arguments, **options)
        self._has_batch = False
        self.step += 1
        samples = []
        for contents, transforms in zip(self._contents(arguments, options), self._transforms):
            image, boxes, labels = contents[:3]
            sample = dict(image=image, boxes=getattr(boxes, "tensor", boxes), labels=labels)
            samples.append(dict(sample, transforms=transforms, measures=measure_sample(*contents)))
        self.partner.tell("batch", dict(self._state(), samples=samples))
        self.draws.seed(self.stage, self.step)
        with self.own.listening(), traced(self.model) as trace:
            losses = method(*arguments, **options)
        parts = {
            name: value if isinstance(value, (list, tuple)) else [value] for name, value in losses.items()
        }
        totals = {
            name: float(sum(one.mean() for one in value)) for name, value in parts.items() if "loss" in name
        }
        self.partner.tell("losses", dict(losses=dict(totals, loss=sum(totals.values())), trace=trace))
        return losses

    def _contents(self, arguments: Any, options: dict[str, Any]) -> list[tuple[Any, ...]]:
        if not self._is_v2:
            return Mmdet3.contents(dict(zip(("inputs", "data_samples"), (*arguments, *options.values()))))
        images = arguments[0] if arguments else options["img"]
        return Mmdet2.contents(
            dict({key: one for key, one in options.items() if one is not None}, img=images)
        )

    def _update(self, step: Any, *arguments: Any, **options: Any) -> Any:
        named, optimizer = dict(self.model.named_parameters()), self.run.optimizer
        groups = {id(tensor): group for group in optimizer.param_groups for tensor in group["params"]}
        gradients = {name: tensor.grad for name, tensor in named.items() if tensor.grad is not None}
        self.partner.tell("gradients", dict(gradients=gradients))
        trained = {name: groups.get(id(named[name])) for name in gradients}
        self.partner.tell("rates", dict(optimizer=type(optimizer).__name__, groups=trained))
        if self.setup["weights"] == "made":  # With such weights, a rate that suits real ones can end in NaN.
            torch.nn.utils.clip_grad_norm_(list(named.values()), _LARGEST_GRADIENT)
        before = {name: named[name].detach().clone() for name in gradients}
        result = step(*arguments, **options)
        moves = {name: (named[name].detach() - tensor).norm().item() for name, tensor in before.items()}
        state = {name: tensor for name, tensor in self.model.state_dict().items() if torch.is_tensor(tensor)}
        self.partner.tell("weights", dict(state=state, moves=moves))
        return result

    def _predict(self, method: Any, *arguments: Any, **options: Any) -> Any:
        """A validation after an epoch with no batch is given the results of the one before.

        So are all of a large model's but the first and the last.
        """
        self._calls += 1
        is_between = self.job.is_large and 0 < self.epoch < (self.setup["run"]["max_epochs"] or 0) - 1
        if (self._is_idle or is_between) and self._calls <= len(self._results):
            return copy.deepcopy(self._results[self._calls - 1])
        self.draws.seed("predict", self._calls)
        with at_the_backbone(self.model, self._tell_view):
            result = method(*arguments, **options)
        self._results[self._calls - 1 :] = [copy.deepcopy(result)]
        if not self._is_v2:
            self._found += map(describe_v3, result)
        else:
            is_batch = isinstance(result, list) and (
                isinstance(result[0], (list, tuple, dict)) or self._is_rpn()
            )
            self._found += [describe_v2(one, {}) for one in (result if is_batch else [result])]
        return result

    def _tell_view(self, image: Any) -> None:
        self._views += 1
        self.partner.tell(f"view.{self._views}", dict(image=image))

    def _is_rpn(self) -> bool:
        return any(kind.__name__ == "RPN" for kind in type(self.model).__mro__)

    def _evaluate(self, method: Any, *arguments: Any, **options: Any) -> Any:
        try:
            scores = method(*arguments, **options)
        except Exception:
            if "metrics" not in self.setup["not_recorded"]:
                raise
            scores = {}  # The proof says that the old project cannot score, and compares the rest.
        self.partner.tell(
            "validation", dict(scores=figures_of(without_prefixes(scores or {})), found=self._found)
        )
        return scores

    def _save(self, content: Any, *arguments: Any, **options: Any) -> None:
        is_checkpoint = isinstance(content, dict) and {"meta", "state_dict"} <= content.keys()
        if is_checkpoint and not any(frame.name in _SAVES_THE_BEST for frame in traceback.extract_stack()):
            is_first = not self._saves and self.stage == "training"
            if is_first:
                # In a run of iterations 2.x notes one too few, and so repeats a number after a resume.
                done = dict(iter=self.step) if self.setup["plan"]["steps"] else {}
                save(dict(content, meta={**content["meta"], **done}), resume_file(self.job))
            if (self.epoch, self.step) not in self._saves:
                self._saves.add((self.epoch, self.step))
                state = {name: one for name, one in content["state_dict"].items() if torch.is_tensor(one)}
                self.partner.tell("checkpoint", dict(state=state if is_first or not self._is_idle else None))
        if is_checkpoint and self._is_idle:  # Hundreds of them would take minutes.
            content = dict(meta=content["meta"], state_dict={})
        save(content, *arguments, **options)


def plain_group(group: dict[str, Any]) -> dict[str, list[float]]:
    """The numbers that an optimizer's group holds."""
    values = {key: one if isinstance(one, (list, tuple)) else [one] for key, one in group.items()}
    return {
        key: [float(one) for one in every]
        for key, every in values.items()
        if key not in _NOT_IN_THE_STEP and all(isinstance(one, numbers.Real) for one in every)
    }


def train(
    job: Job, stage: str, setup: dict[str, Any], partner: Any, first_weights: Callable[[Any], str]
) -> None:
    """One watched run. `first_weights` gives the checkpoint that a model is to start from."""
    watch = partner.watch = Watch(job, stage, setup, partner)
    resume = resume_file(job) if stage == "resuming" else None
    if resume and not os.path.exists(resume):
        return
    redirect(setup["stand_ins"]["files"])
    watch.feed_loaders()

    def adjust(cfg: Any) -> None:
        take_offline(cfg, setup["empty"])
        shorten(cfg, job, setup["plan"], resume)

    def start(run: Started) -> None:
        path = first_weights(run.model)
        if not resume:
            run.load(path)
        load_hidden(run.model, job)
        accept_inverted_boxes(run.model)
        watch.start(run)

    with contextlib.suppress(Stop):
        launch(job, adjust, start)
