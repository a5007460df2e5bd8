"""The new side's first stage: all that can be compared without training."""

from __future__ import annotations

import contextlib
import copy
import math
import os
from typing import Any, Iterator

import msgspec

from mmmigrate.findings import Finding, Place
from mmmigrate.source.tree import ConfigDict, walk
from mmmigrate.verify import causes
from mmmigrate.verify.blame import NOT_VERIFIED
from mmmigrate.verify.compare import Tolerance, compare, total
from mmmigrate.verify.detections import Detections
from mmmigrate.verify.proof.result import DIFFERENT, EQUAL, ConfigProof, Picture
from mmmigrate.verify.proof.tensors import Pairing, first_other_module, take_over_image
from mmmigrate.verify.recorder.training import RECORDERS, installed_mmdet
from mmmigrate.verify.side import settings, weights
from mmmigrate.verify.side.job import Exchange, Job
from mmmigrate.verify.side.launch import Stop, launch
from mmmigrate.verify.side.process import redirect
from mmmigrate.verify.side.trace import at_the_backbone, traced
from mmmigrate.verify.training import lines
from mmmigrate.verify.training.compare import TRAINING_DIFFERS, Comparison, change
from mmmigrate.weights import tensors

_BEYOND_CHANCE = 6  # Standard deviations.
_INTERVALS = dict(saving="saves", validating="validates")


class Setup:
    def __init__(self, job: Job, exchange: Exchange, tree: ConfigDict, proof: ConfigProof) -> None:
        self.job, self.exchange, self.tree, self.proof = job, exchange, tree, proof
        self.old = exchange.ending()
        self.trains = self.old["run"] and not self.old["cannot_train"]
        self.model: Any = None
        self.doing = "build the model"

    def compare(self, tolerance: Tolerance) -> None:
        redirect(self.old["stand_ins"]["files"])
        self._build()
        first = weights.describe_weights(self.model)
        self.doing = "load the old weights"
        pairing = Pairing(self.model, self.exchange.path("start.pth"))
        if self.trains:
            self._settle(
                "first weights", next(self._first_weights(pairing, first), None), f"{len(first)} parameters"
            )
        self.model.load_state_dict(pairing.state, strict=True)
        weights.load_hidden(self.model, self.job)
        weights.accept_inverted_boxes(self.model.eval() or self.model)
        install = installed_mmdet()(self.cfg, self.model)
        if self.old["detections"]:
            self.doing = "run mmdet's inference_detector"
            self._detections(install, tolerance)
        comparison = Comparison(install, self.tree, is_strict=True)
        for part, recorded in self.old["training"].items():
            self.doing = f"compare the {part}"
            finding = comparison.first_difference(part, recorded)
            if part == "optimizer" and self.trains:
                finding = finding or next(self._run_settings(), None)
            self._settle(part, finding, _extent(part, recorded))
        if "schedule" in self.old["training"]:
            old = self.old["training"]["schedule"]
            pairs = zip(old["points"], RECORDERS["schedule"](install, old)["points"])
            self.proof.curves["rate"] = [
                (was["iteration"], was["values"][1], now["values"][1]) for was, now in pairs
            ]

    def _settle(self, part: str, finding: Finding | None, detail: str) -> None:
        self.proof.findings += filter(None, [finding])
        is_different = finding is not None and finding.severity == "error"
        self.proof.parts[part] = DIFFERENT if is_different else EQUAL
        self.proof.details[part] = detail

    def _adjust(self, cfg: Any) -> None:
        self.absent = settings.take_offline(cfg, self.old["empty"])
        self.cfg = type(cfg)(copy.deepcopy(cfg._cfg_dict), filename=cfg.filename)
        if self.trains:
            self.run = settings.describe_run(cfg)
            settings.shorten(cfg, self.job, self.old["plan"], None)

    def _build(self) -> None:
        def start(run: Any) -> None:
            self.model = run.model
            raise Stop

        if self.trains:
            self.doing = "start the training"
            with contextlib.suppress(Stop):
                launch(self.job, self._adjust, start)
        else:
            self._adjust(installed_mmdet().read_config(self.job.config))
            self.model = installed_mmdet().load_model(self.cfg, None)

    def _first_weights(self, pairing: Pairing, new: dict[str, list[float]]) -> Iterator[Finding]:
        names = [sorted(map(os.path.basename, side)) for side in (self.old["absent"], self.absent)]
        if names[0] != names[1]:
            was, now = (", ".join(side) or "no pretrained weights" for side in names)
            yield TRAINING_DIFFERS.error(
                f"the training starts from {now}, and started from {was}", self.tree.place("model")
            )
        for name, (count, mean, spread) in pairing.renamed(self.old["first_weights"]).items():
            size, new_mean, new_spread = new.get(name, (0, 0, 0))
            # Few values say little about their distribution, unless they are all the same.
            if size != count or (count < 32 and spread and new_spread) or count == 1:
                continue
            margin = _BEYOND_CHANCE * max(spread, new_spread) / math.sqrt(count) + 1e-5 * abs(mean) + 1e-9
            for what, pair in {"mean": (mean, new_mean), "standard deviation": (spread, new_spread)}.items():
                if abs(pair[0] - pair[1]) > margin * math.sqrt(2):
                    message = f"{name} is initialised otherwise: its {what} {change(*pair)}"
                    yield TRAINING_DIFFERS.error(message, lines.of_module(self.tree, name))

    def _run_settings(self) -> Iterator[Finding]:
        """Those that the shortened run replaces."""
        old = self.old["run"]
        for key, verb in _INTERVALS.items():
            if self.old["plan"][key] and old[key] and old[key] != self.run[key]:
                message = f"the interval at which the run {verb} {change(old[key], self.run[key])}"
                yield TRAINING_DIFFERS.error(message, lines.of_setting(self.tree, "val_interval"))
        if old["is_shuffled"] != self.run["is_shuffled"]:
            message = (
                "the images are not shuffled, and were"
                if old["is_shuffled"]
                else "the images were not shuffled"
            )
            yield TRAINING_DIFFERS.error(message, lines.of_setting(self.tree, "shuffle"))
        if old["is_mixed"] != self.run["is_mixed"]:
            message = f"mixed precision is {'off, and was on' if old['is_mixed'] else 'on, and was off'}"
            yield TRAINING_DIFFERS.error(message, lines.of_setting(self.tree, "type"))

    def _detect(self, install: Any) -> tuple[dict[str, Detections], list[tuple[str, Place | None]]]:
        """With what is known of where the sides part, the earliest first."""
        given = iter(tensors.load(self.exchange.path("inputs.pth"))["inputs"])
        found, remarks = {}, []

        def see(image: Any) -> None:
            if not take_over_image(next(given, image), image):
                keys = ("model.data_preprocessor", "test_dataloader.dataset", "data.test")
                holders = walk([self.tree.find(key) for key in keys])
                at = lines.first_place(holders, "mean", "pipeline")
                remarks.append(("The test pipeline gives the backbone other pixels.", at))

        for path, old in self.old["traces"].items():
            with traced(self.model) as trace, at_the_backbone(self.model, see):
                found[os.path.basename(path)] = msgspec.convert(install.detect(path), Detections)
            if module := first_other_module(old, trace):
                words = f"The first module to give something else is {module}."
                remarks.append((words, lines.of_module(self.tree, module)))
        words = "Every module gives the same, so the cause is in decoding the boxes or choosing among them."
        return found, [*remarks, (words, lines.of_module(self.tree, "test_cfg"))]

    def _detections(self, install: Any, tolerance: Tolerance) -> None:
        new, remarks = self._detect(install)
        old = dict(zip(new, (msgspec.convert(one, Detections) for one in self.old["detections"].values())))
        self.proof.pictures = [
            Picture(os.path.join(self.exchange.path("images"), name), old[name], new[name]) for name in old
        ]
        whole = total(compare(old[name], new[name], tolerance) for name in old)
        if whole.matches and not whole.expected:
            self.proof.details["detections"] = "neither side detects anything"
            message = "neither side detects anything, so the detections are not compared"
            fix = "name other images with --images"
            self.proof.findings.append(NOT_VERIFIED.warning(message, self.job.config, fix))
            return
        finding = None
        if not whole.matches:
            is_early = self.old["versions"]["mmdet"].startswith(("0.", "1."))
            finding = causes.explain(
                causes.Evidence(old, new, whole, self.tree, None, is_early, lambda: None)
            )
            if finding.code == causes.DETECTIONS_DIFFER.name:
                words, at = remarks[0]
                finding = causes.DETECTIONS_DIFFER.error(f"the detections differ: {whole}\n{words}", at)
        self._settle("detections", finding, f"{len(old)} image{'s' * (len(old) != 1)}: {whole}")


def _extent(part: str, recorded: Any) -> str:
    if part == "datasets":
        return ", ".join(f"{split} {one['length']} images" for split, one in recorded.items())
    if part == "samples":
        return f"{sum(len(one['draws']) for one in recorded)} draws"
    if part == "schedule":
        return f"{recorded['points'][-1]['iteration'] + 1} iterations"
    return (
        f"{len(recorded['scores'])} scores" if part == "metrics" else f"{len(recorded['values'])} parameters"
    )
