"""Records each part again in the installed mmdet, and holds it against the recording."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, Iterator, Mapping, Sequence

from mmmigrate.findings import Code, Finding, Place
from mmmigrate.source.tree import ConfigDict, type_of, walk
from mmmigrate.verify.blame import NOT_VERIFIED
from mmmigrate.verify.recorder.losses import record_losses
from mmmigrate.verify.recorder.rates import SLACK
from mmmigrate.verify.recorder.training import RECORDERS
from mmmigrate.verify.training import format, lines
from mmmigrate.verify.training.samples import compare_samples, first_unequal

TRAINING_DIFFERS = Code("training-differs", "The config does not train or evaluate as the recorded one did.")

_RATE, _LOSS, _GRADIENT = 1e-5, 1e-3, 1e-2
_END_OF_CURVE = 2e-4
_ROUNDED_SCORE = 1.1e-3  # Releases round a score to three or four decimals.
_SETTINGS = {
    "batch_size": "the batch size",
    "max_epochs": "the number of epochs",
    "max_iters": "the number of iterations",
    "max_norm": "the norm that gradients are clipped to",
    "accumulative_counts": "the number of batches in a step",
}


def close(old: float | None, new: float | None, share: float, least: float = 0.0) -> bool:
    if old is None or new is None:
        return old is new
    return math.isclose(old, new, rel_tol=share, abs_tol=least)


def change(old: float | None, new: float | None, absent: str = "not set") -> str:
    now, was = (absent if value is None else f"{value:.6g}" for value in (new, old))
    return f"is {now}, and was {was}"


def _partners(old: format.Parameters, new: format.Parameters) -> dict[str, list[str]]:
    """Each old parameter's new name, or if that is gone, the names of all those with its values."""

    def alike(size: int, checksum: float) -> list[str]:
        return [name for name, one in new.items() if one[0] == size and close(checksum, one[1], 1e-7)]

    return {name: [name] if name in new else alike(*facts) for name, facts in old.items()}


@dataclass(frozen=True)
class Comparison:
    """Each method is named after a part, takes what was recorded of it, and yields what differs."""

    install: Any
    tree: ConfigDict
    looseness: float = 1.0
    """The factor by which losses and gradients may be further apart than usual."""
    is_strict: bool = False
    """Whether a schedule that is shifted by up to `SLACK` iterations is an error too."""

    def first_difference(self, part: str, recorded: Any) -> Finding | None:
        findings: Iterator[Finding] = getattr(self, part)(recorded)
        return next(findings, None)

    def _again(self, part: str, recorded: Any) -> Any:
        return RECORDERS[part](self.install, recorded)

    def datasets(self, old: Mapping[str, format.Dataset]) -> Iterator[Finding]:
        for split, now in self._again("datasets", old).items():
            was = old[split]
            for label, names in enumerate(zip_longest(now["classes"], was["classes"])):
                if str(names[0]).strip() != str(names[1]).strip():  # Panoptic COCO had " truck".
                    message = f"label {label} of the {split} set is {names[0]!r}, and was {names[1]!r}"
                    yield TRAINING_DIFFERS.error(message, lines.of_dataset(self.tree, split, True))
            if now["length"] != was["length"]:
                message = f"the {split} set has {now['length']} images, and had {was['length']}"
                fix = "`mmmigrate check-data` says which images are left out, and why"
                yield TRAINING_DIFFERS.error(message, lines.of_dataset(self.tree, split, False), fix)

    def samples(self, old: Sequence[format.Sample]) -> Iterator[Finding]:
        steps = walk([self.tree.find("train_dataloader"), self.tree.find("data.train")])
        found = compare_samples(old, self._again("samples", old), [str(type_of(step)) for step in steps])
        if found:
            at = lines.of_transform(self.tree, found.transform, found.is_about_colours)
            yield TRAINING_DIFFERS.error(found.message, at)

    def optimizer(self, old: format.Optimizer) -> Iterator[Finding]:
        new = self._again("optimizer", old)
        for name, words in _SETTINGS.items():
            was, now = old["settings"].get(name), new["settings"][name]
            if was != now:
                yield TRAINING_DIFFERS.error(f"{words} {change(was, now)}", lines.of_setting(self.tree, name))
        partners = _partners(old["parameters"], new["parameters"])
        yield from self._other_parameters(partners, new["parameters"])
        for key in ("lr", "weight_decay", "momentum"):
            changed = [
                (partners[name][0], was.get(key))
                for name, was in old["values"].items()
                if not any(
                    close(was.get(key), new["values"].get(one, {}).get(key), _RATE) for one in partners[name]
                )
            ]
            for name, value in changed[:1]:
                message = f"the `{key}` of {name} {change(value, new['values'].get(name, {}).get(key))}"
                message += f"\nIt differs for {len(changed)} of {len(old['values'])} parameters."
                at = lines.of_parameter(self.tree, name, key, len(changed) == len(old["values"]))
                yield TRAINING_DIFFERS.error(message, at)

    def _other_parameters(
        self, partners: Mapping[str, list[str]], new: format.Parameters
    ) -> Iterator[Finding]:
        known = {name for names in partners.values() for name in names}
        lost = {
            name: "was trained, and is now frozen or gone" for name, names in partners.items() if not names
        }
        # A bias that a later release added is 0 in a converted checkpoint.
        added = {
            name: "is trained, and was not" for name, (_, total) in new.items() if total and name not in known
        }
        for name, words in {**lost, **added}.items():
            yield TRAINING_DIFFERS.error(f"{name} {words}", lines.of_module(self.tree, name))

    def schedule(self, old: format.Schedule) -> Iterator[Finding]:
        new = self._again("schedule", old)
        scales = [max(map(abs, column)) for column in zip(*(point["values"] for point in old["points"]))]
        shifted = []
        for was, now in zip(old["points"], new["points"]):
            columns = zip(was["values"], now["values"], was["low"], was["high"], scales)
            for column, (before, after, low, high, scale) in enumerate(columns):
                margin = _RATE * abs(before) + 1e-8 * scale
                if abs(before - after) <= margin:
                    continue
                what = "the learning rate" if column else "the momentum"
                message = f"at iteration {was['iteration']}, {what} {change(before, after)}"
                at = lines.of_schedule(self.tree, not column, was["iteration"], old["epoch_length"])
                detail = f"\nAn epoch has {old['epoch_length']} iterations in this comparison."
                # A curve that ends a step early can pass beyond the last value of the old one.
                reach = margin + _END_OF_CURVE * scale + SLACK * (high - low) * (was is old["points"][-1])
                if self.is_strict or not low - reach <= after <= high + reach:
                    yield TRAINING_DIFFERS.error(message + detail, at)
                shifted.append((message, at))
        for message, at in shifted:
            yield TRAINING_DIFFERS.note(f"the schedule is off by up to {SLACK} iterations: {message}", at)

    def losses(self, old: format.Losses) -> Iterator[Finding]:
        batch, new = "pipeline", record_losses(self.install, old, ["pipeline"])
        if any(first_unequal(*pair) for pair in zip(old["measures"], new["measures"])):
            batch, new = "drawn", record_losses(self.install, old, ["drawn"])
        was, at = old["pipeline"] if batch == "pipeline" else old["drawn"], self.tree.place("model")
        if was is None or new[batch] is None:
            yield NOT_VERIFIED.warning("the losses are not compared: the two installs share no batch", at)
            return
        for message, at in self._loss_differences(was, new[batch]):
            again = record_losses(self.install, old, [batch], seed=1)[batch]["losses"]
            if all(close(value, again[name], _LOSS / 10) for name, value in new[batch]["losses"].items()):
                yield TRAINING_DIFFERS.error(f"on the same batch, {message}", at)
            else:
                message = f"the losses are not compared: they depend on random numbers\nThis time {message}."
                yield NOT_VERIFIED.warning(message, at)

        # The losses are equal, so both installs drew the same numbers, and chance explains nothing more.
        partners = _partners(old["parameters"], new["parameters"])
        for message, at in self._gradient_differences(was, new[batch], partners):
            yield TRAINING_DIFFERS.error(f"on the same batch, {message}", at)

    def _loss_differences(self, old: format.Step, new: format.Step) -> Iterator[tuple[str, Place | None]]:
        for name, was in old["losses"].items():
            if name in new["losses"] and not close(was, new["losses"][name], _LOSS * self.looseness, 1e-6):
                yield (
                    f"{name} {change(was, new['losses'][name], 'not finite')}",
                    lines.of_loss(self.tree, name),
                )

    def _gradient_differences(
        self, old: format.Step, new: format.Step, partners: Mapping[str, list[str]]
    ) -> Iterator[tuple[str, Place | None]]:
        # Gradients that cancel out are rounding errors.
        least = 1e-4 * max((norm or 0.0 for norm in old["gradients"].values()), default=0.0)
        for name, was in old["gradients"].items():
            norms = [new["gradients"][one] for one in partners.get(name, ())]
            if norms and not any(close(was, norm, _GRADIENT * self.looseness, least) for norm in norms):
                message = f"the gradient norm of {partners[name][0]} {change(was, norms[0], 'not finite')}"
                yield message, lines.of_module(self.tree, partners[name][0])

    def metrics(self, old: format.Metrics) -> Iterator[Finding]:
        for message in score_differences(old["scores"], self._again("metrics", old)["scores"]):
            yield TRAINING_DIFFERS.error(message, lines.of_metric(self.tree))


def score_differences(old: format.Figures, new: format.Figures) -> Iterator[str]:
    for name, was in old.items():
        # pycocotools gives -1 for what it could not compute.
        if was != -1 and (name not in new or not close(was, new[name], 0, _ROUNDED_SCORE)):
            yield f"for the same detections, {name} {change(was, new.get(name), 'not computed')}"
