"""Holds each step of the new side's run against the old side's.

What is found equal is then given the old values. Otherwise rounding would grow from step to step, until a
sampler picked other proposals and no tolerance could tell chance from a fault.
"""

from __future__ import annotations

import os
from collections import Counter
from itertools import zip_longest
from typing import Any, Callable, List, NoReturn

import msgspec

from mmmigrate.findings import Finding, Place
from mmmigrate.source.tree import ConfigDict, as_list
from mmmigrate.verify.compare import Tolerance, compare, total
from mmmigrate.verify.detections import Detections
from mmmigrate.verify.proof import blame
from mmmigrate.verify.proof.result import ConfigProof
from mmmigrate.verify.proof.tensors import Pairing, first_other_module, norm, take_over_image
from mmmigrate.verify.side.job import Exchange, read_json
from mmmigrate.verify.side.launch import Stop
from mmmigrate.verify.side.watch import plain_group
from mmmigrate.verify.training import lines
from mmmigrate.verify.training.compare import TRAINING_DIFFERS, change, close, score_differences
from mmmigrate.verify.training.samples import WORDS, first_new_transform, first_unequal
from mmmigrate.weights import tensors

# How far two values may be apart, as shares of what is named.
_LOSS, _RATE, _LAGGING_RATE = 2e-4, 1e-5, 0.5  # The value.
_GRADIENT, _CANCELLED = 5e-3, 1e-5  # Its norm, and the largest such norm.
_MOVE = 2e-3  # The length of the optimizer's step.
_ROUNDING, _STATISTIC, _SAVED = 3e-7, 1e-4, 2e-6  # The tensor's norm.
_BOX = 0.02  # In pixels.
_EVENTS = {
    "epoch": ("modes", "starts this epoch"),
    "batch": ("batches", "trains on a batch"),
    "losses": ("losses", "computes its losses"),
    "gradients": ("gradients", "takes a step of the optimizer"),
    "rates": ("rates", "takes a step of the optimizer"),
    "weights": ("weights", "takes a step of the optimizer"),
    "view": ("validation", "validates"),
    "validation": ("validation", "validates"),
    "checkpoint": ("checkpoints", "saves a checkpoint"),
}


class Parted(BaseException):
    """Ends the run at its first difference. Own code that catches every `Exception` lets it pass."""

    def __init__(self, part: str, finding: Finding) -> None:
        super().__init__(finding)
        self.part, self.finding = part, finding


class Judge:
    """The new side's partner of `Watch`. It has a method for each kind of event."""

    def __init__(
        self, exchange: Exchange, tree: ConfigDict, proof: ConfigProof, tolerance: Tolerance
    ) -> None:
        self.exchange, self.tree, self.proof, self.tolerance = exchange, tree, proof, tolerance
        self.counts: Counter[str] = Counter()
        self.watch: Any = None
        self.pairing: Pairing
        self._heard: set[str] = set()
        self._old: dict[str, Any] = dict(effects=[])
        self._part = ""
        self._borrowed: list[tuple[Any, str, Any]] = []

    def agree(self, name: str, make: Callable[[], Any]) -> Any:
        path = self.exchange.wait_for(name)
        if path is None and self.exchange.ending()["failure"]:
            raise Stop
        return make() if path is None else read_json(path)

    def tell(self, kind: str, new: dict[str, Any]) -> None:
        name, kind = f"{kind}-{self.watch.epoch}-{self.watch.step}", kind.partition(".")[0]
        if name in self._heard:
            return
        self._heard.add(name)
        self._part, doing = _EVENTS[kind]
        path = self.exchange.wait_for(f"{name}.event")
        if path is None:
            self._without_partner(kind, doing)
            return
        self._old = tensors.load(path)
        if not self.exchange.is_kept:
            os.remove(path)
        if kind in ("epoch", "batch"):
            self._catch_up(self._old)
        getattr(self, f"_{kind}")(self._old, new)
        if kind in ("epoch", "batch"):
            self._compare_output(self._old)
        self.counts[kind] += 1

    def finish(self) -> None:
        if not self.exchange.ending()["failure"]:
            self._old = self.exchange.ending()
            self._catch_up(self._old)
            self._compare_output(self._old)

    def _without_partner(self, kind: str, doing: str) -> None:
        if self.exchange.ending()["failure"]:
            raise Stop
        runner = self.watch.run.runner
        is_over = (
            runner.iter + 1 >= runner.max_iters
            or runner.epoch >= (self.watch.setup["run"]["max_epochs"] or 2**62) - 1
        )
        # 3.x validates after the last epoch, whatever the interval, and early releases did not save there.
        if kind != "view" and not (is_over and kind in ("validation", "checkpoint")):
            self._part_ways(f"the new side {doing}, and the old one did not", self._place_of(kind))

    def _catch_up(self, old: dict[str, Any]) -> None:
        """All that the old side did up to here must have happened on this side too."""
        for name in old["told"]:
            kind, epoch, step = name.split("-")
            if name not in self._heard and not kind.startswith("view"):
                self._part, doing = _EVENTS[kind]
                message = f"the old side {doing}, and the new one does not"
                self._part_ways(message, self._place_of(kind), self._moment(int(epoch), int(step)))

    def _compare_output(self, old: dict[str, Any]) -> None:
        self._part = "output"
        shared = set(self.watch.old_files) & set(self.watch.own_files)
        sides = [blame.comparable_lines(side, shared) for side in (old["printed"], self.watch.own.printed)]
        for was, now in zip_longest(*sides):
            if not (was and now and blame.says_the_same(was[2], now[2])):
                message = f"{os.path.basename((now or was)[0])} prints something else"
                for side, line in (("Old", was), ("New", now)):
                    message += f"\n{side}: {line[2] if line else '(nothing more)'}"
                at = now and Place(os.path.join(self.watch.job.roots[0], now[0]), now[1])
                self._part_ways(
                    message, at or lines.of_hook(self.tree, ""), f"by the end of step {self.counts['batch']}"
                )
        self.counts["output"] = len(sides[0])

    def _place_of(self, kind: str) -> Place | None:
        if kind == "checkpoint":
            holders = [self.tree.dict_at(key) for key in ("default_hooks.checkpoint", "checkpoint_config")]
            return lines.first_place(filter(None, holders), "interval")
        keys = dict(validation="val_interval", epoch="max_epochs", batch="max_epochs")
        return lines.of_setting(self.tree, keys.get(kind, "accumulative_counts"))

    def _moment(self, epoch: int, step: int) -> str:
        if self._part in ("validation", "checkpoints"):
            return f"after step {step}" + (
                f" (epoch {epoch + 1})" if self.watch.setup["plan"]["epochs"] else ""
            )
        if self._part == "modes" and self.counts["batch"] == step:
            return f"at the start of epoch {epoch + 1}"
        return f"in step {step}" + (f" (epoch {epoch + 1})" if self.watch.setup["plan"]["epochs"] else "")

    def _part_ways(self, message: str, at: Place | None, moment: str | None = None) -> NoReturn:
        moment = moment or self._moment(self.watch.epoch, self.watch.step)
        moment += " of the resumed run" * (self.exchange.stage == "resuming")
        hook = blame.suspect_hook(self._part, self._old, self.watch.own.effects, self.watch.own.hooks)
        if hook:
            message += f"\n{hook.words}"
            at = lines.of_hook(self.tree, hook.hook) or at
        raise Parted(self._part, TRAINING_DIFFERS.error(f"{moment}, {message}", at or self.watch.job.config))

    def _epoch(self, old: dict[str, Any], new: dict[str, Any]) -> None:
        part, self._part = self._part, "modes"
        modes = ("evaluation", "training")
        for name, mode in new["modes"].items():
            if old["modes"].get(name, mode) != mode:
                message = f"{name} is in {modes[mode]} mode, and was in {modes[not mode]} mode"
                self._part_ways(message, lines.of_module(self.tree, name))
        for name, was in self.pairing.renamed(old["trainable"]).items():
            if new["trainable"].get(name, was) != was:
                message = (
                    f"{name} is frozen, and was trained" if was else f"{name} is trained, and was frozen"
                )
                self._part_ways(message, lines.of_module(self.tree, name))
        self._part = part

    def _batch(self, old: dict[str, Any], new: dict[str, Any]) -> None:
        self._epoch(old, new)
        for was, now in zip(old["samples"], new["samples"]):
            message = _sample_difference(was, now)
            if message:
                name = first_new_transform(
                    *([one["transforms"] for one in side["samples"]] for side in (old, new))
                )
                message = f"the model gets another sample\n{message}"
                message += f"\nThe first transform to give something else is {name}." if name else ""
                self._part_ways(
                    message, lines.of_transform(self.tree, name, "pixel" in message or "channel" in message)
                )

    def _losses(self, old: dict[str, Any], new: dict[str, Any]) -> None:
        self._plot("loss", old["losses"]["loss"], new["losses"]["loss"])
        for name, was in old["losses"].items():
            if name in new["losses"] and not close(was, new["losses"][name], _LOSS, 1e-6):
                module = first_other_module(old["trace"], new["trace"])
                message = f"{name} {change(was, new['losses'][name])}"
                message += f"\nThe first module to give something else is {module}." if module else ""
                is_early = module and "loss" not in module
                self._part_ways(
                    message,
                    lines.of_module(self.tree, str(module)) if is_early else lines.of_loss(self.tree, name),
                )

    def _plot(self, curve: str, old: float, new: float) -> None:
        if self.exchange.stage == "training":
            self.proof.curves.setdefault(curve, []).append((self.watch.step, old, new))

    def _gradients(self, old: dict[str, Any], new: dict[str, Any]) -> None:
        was, now = self.pairing.converted(old["gradients"]), new["gradients"]
        norms = [{name: norm(tensor) for name, tensor in side.items()} for side in (was, now)]
        self._plot("gradient norm", *(sum(one**2 for one in side.values()) ** 0.5 for side in norms))
        least = _CANCELLED * max(
            norms[0].values(), default=0.0
        )  # Gradients that cancel out are rounding errors.
        names = [name for name, _ in self.watch.model.named_parameters() if name in was or name in now]
        for name in reversed(names):  # As the backward pass meets them.
            before, after = (side.get(name, 0.0) for side in norms)
            apart = norm(was[name] - now[name]) if name in was and name in now else max(before, after)
            if not apart <= _GRADIENT * before + least:
                message = f"the gradient of {name} differs by {apart:.4g}; its norm {change(before, after)}"
                self._part_ways(message, lines.of_module(self.tree, name))
            if name in now:
                now[name].copy_(was[name]) if name in was else now[name].zero_()

    def _rates(self, old: dict[str, Any], new: dict[str, Any]) -> None:
        if old["optimizer"] != new["optimizer"]:
            message = f"the optimizer is {new['optimizer']}, and was {old['optimizer']}"
            self._part_ways(message, lines.of_parameter(self.tree, "", "type", True))
        # Once iterations are left out, a warm-up overlaps epochs that it would never reach, and there 3.x
        # combines it with the schedule otherwise. The whole schedule is compared by itself.
        effects = [*old["effects"], *self.watch.own.effects]
        follows_old = self.watch.has_skipped or self.exchange.stage == "resuming"
        follows_old = follows_old and not any(effect[3] == "rates" for effect in effects)
        # Our own scheduler tells the epoch from the iteration, so it is then in another one.
        schedulers = as_list(getattr(self.watch.run.runner, "param_schedulers", None))
        is_behind = self.watch.has_skipped and any(getattr(one, "counts_epochs", False) for one in schedulers)
        for name, was in self.pairing.renamed(old["groups"]).items():
            group = new["groups"].get(name, was and {})
            if (group is None) != (was is None):
                message = (
                    f"{name} is not in the optimizer, and was" if was else f"{name} was not in the optimizer"
                )
                self._part_ways(message, lines.of_parameter(self.tree, name, "type", False))
            for key, now in plain_group(group or {}).items():
                before = was.get(key, now)
                if (
                    follows_old
                    and key in ("lr", "momentum", "betas")
                    and (is_behind or close(before[0], now[0], _LAGGING_RATE))
                ):
                    self._borrowed.append((group, key, group[key]))
                    group[key] = tuple(before) if key == "betas" else before[0]
                    continue
                for pair in zip(before, now):
                    if not close(*pair, _RATE, 1e-12):
                        at = lines.of_schedule(self.tree, False, 0, 1) if key == "lr" else None
                        self._part_ways(
                            f"the `{key}` of {name} {change(*pair)}",
                            at or lines.of_parameter(self.tree, name, key, key != "weight_decay"),
                        )

    def _weights(self, old: dict[str, Any], new: dict[str, Any]) -> None:
        while self._borrowed:  # 3.x's schedulers build on the last value.
            group, key, value = self._borrowed.pop()
            group[key] = value
        moves = self.pairing.renamed(old["moves"])
        for name, was in self.pairing.converted(old["state"]).items():
            allowed = _MOVE * moves[name] + _ROUNDING * norm(was) if name in moves else _STATISTIC * norm(was)
            self._require_near(name, was, new["state"][name], allowed, "")
            new["state"][name].copy_(was)

    def _require_near(self, name: str, old: Any, new: Any, allowed: float, where: str) -> None:
        apart = norm(old - new) if old.is_floating_point() else 0.0
        if not apart <= allowed + 1e-9:
            message = f"{name} differs{where} by {apart:.4g}; its norm is {norm(old):.4g}"
            self._part_ways(message, lines.of_module(self.tree, name))

    def _view(self, old: dict[str, Any], new: dict[str, Any]) -> None:
        take_over_image(old["image"], new["image"])

    def _validation(self, old: dict[str, Any], new: dict[str, Any]) -> None:
        found = [msgspec.convert(side["found"], List[Detections]) for side in (old, new)]
        whole = total(compare(was, now, self.tolerance) for was, now in zip(*found))
        if not whole.matches or len(found[0]) != len(found[1]):
            message = f"the validation detects something else in {len(found[1])} images: {whole}"
            self._part_ways(message, lines.of_dataset(self.tree, "val", False))
        self.counts["detections"] += whole.expected
        for message in score_differences(old["scores"], new["scores"]):
            self._part_ways(message, lines.of_metric(self.tree))

    def _checkpoint(self, old: dict[str, Any], new: dict[str, Any]) -> None:
        for name, was in self.pairing.converted(old["state"] or {}).items():
            if name not in new["state"]:
                self._part_ways(f"the checkpoint lacks {name}", self._place_of("checkpoint"))
            self._require_near(name, was, new["state"][name], _SAVED * norm(was), " in the checkpoint")
        self.counts["saved"] += bool(old["state"])


def _sample_difference(old: dict[str, Any], new: dict[str, Any]) -> str | None:
    name = first_unequal(old["measures"], new["measures"])
    if name:
        values = (side["measures"][name] for side in (old, new))
        return f"With the same random numbers, {WORDS[name]} {change(*values)}."
    if not take_over_image(old["image"], new["image"]):
        return "With the same random numbers, it has other pixels."
    for key in ("boxes", "labels"):
        was, now = old[key], new[key]
        if was is not None and now is not None and was.numel():
            if was.shape != now.shape or (was - now).abs().max() > _BOX:
                return f"With the same random numbers, it has other {key}."
            now.copy_(was)
    return None
