"""One config in the installed mmdet: each thing that `verify` has mmdet do with it."""

from __future__ import annotations

import contextlib
import copy
import math
import os
import random
import traceback
from pathlib import Path
from typing import Any, Iterator, Mapping

from mmmigrate.findings import Code, Finding, MigrateError, Place
from mmmigrate.inspect.datasets import leaves
from mmmigrate.inspect.own_types import is_carried
from mmmigrate.runtime import models
from mmmigrate.runtime.adapters import adapter
from mmmigrate.source.read.config import Config
from mmmigrate.source.tree import as_list, walk
from mmmigrate.verify.blame import FAILS_IN_MMDET, NOT_VERIFIED, failure
from mmmigrate.verify.detections import Detections
from mmmigrate.verify.results import from_installed
from mmmigrate.verify.training import lines

LOSS_NOT_FINITE = Code("loss-not-finite", "A training step gave a loss that is infinite or not a number.")

_LARGEST_BATCH = 2
_NEEDS_ANNOTATIONS = ("LoadAnnotations", "LoadPanopticAnnotations")


class Failed(Exception):
    """The config does not work. That is a result of `verify`, unlike a `MigrateError`."""

    def __init__(self, finding: Finding) -> None:
        self.finding = finding


class Trial:
    def __init__(self, config: Config) -> None:
        self.tree, self.path = config.tree, config.path
        self.mmdet = adapter()
        self.model: Any = None
        self.findings: list[Finding] = []
        try:
            self.cfg = self.mmdet.Config.fromfile(self.path)
        except Exception as error:  # A config is anyone's code.
            raise Failed(self._unreadable(error, config)) from error

    def _unreadable(self, error: Exception, config: Config) -> Finding:
        frames = traceback.extract_tb(error.__traceback__)
        # mmengine raises an error of its own from that of the import.
        earlier = traceback.extract_tb(error.__cause__.__traceback__) if error.__cause__ else []
        if any(frame.name == "import_modules_from_strings" for frame in (*frames, *earlier)):
            return failure("import `custom_imports`", error, self.tree, "custom_imports.imports", self.path)
        line = next((frame.lineno for frame in frames if frame.name == "<module>"), None)
        at = Place(self.path, None if config.bases else line)
        return FAILS_IN_MMDET.error(f"cannot run this config\n{type(error).__name__}: {error}", at)

    @contextlib.contextmanager
    def attempt(self, doing: str, key: str) -> Iterator[None]:
        """Turns what mmdet raises into a finding at the part of the setting `key` that caused it."""
        try:
            yield
        except Failed:
            raise
        except Exception as error:
            cause = error.__cause__ if isinstance(error, MigrateError) else error
            if cause is None:
                raise
            raise Failed(failure(doing, cause, self.tree, key, self.path, self.model)) from error

    def build(self, *, initialise: bool) -> None:
        with self.attempt("build the model", "model"):
            model = models.build_model(self.cfg)
            if initialise:
                model.init_weights()
        self.model = self.mmdet.for_one_process(model)
        self.model.eval()

    def build_with_config_weights(self) -> None:
        from mmmigrate.runtime.restricted import restricted_loading

        with self.attempt("build the model with its weights", "model"), restricted_loading():
            model = self.mmdet.build_model(copy.deepcopy(self.cfg))
            model.init_weights()
            if self.cfg.get("load_from"):
                self.mmdet.load_checkpoint(model, self.cfg.load_from)
            self.model = self.mmdet.for_one_process(model)
        self.model.eval()

    def settings(self, split: str) -> tuple[str, Any]:
        key, value = self.mmdet.DATASET_KEY.format(split), self.cfg
        for step in key.split("."):
            value = (value or {}).get(step)
        return key, value

    def dataset(self, split: str, *, needed: bool = False) -> Any:
        """None if the config has no such split, or its files are not here. Its pipeline is built even so."""
        key, settings = self.settings(split)
        if not settings:
            if needed:
                raise Failed(NOT_VERIFIED.error(f"this config has no `{key}` to train on", self.path))
            return None
        with self.attempt(f"build the pipeline of `{key}`", key):
            for leaf in () if is_carried(settings) else leaves(settings):
                self.mmdet.pipeline(leaf.get("pipeline") or [])
        absent = next(_absent_files(settings), None)
        if absent:
            holders = (cfg for cfg in walk(self.tree.find(key)) if "ann_file" in cfg)
            at = next((cfg.place("ann_file") for cfg in holders), None) or self.path
            message, fix = f"`{key}` is not built: there is no {absent}", "run this where the data is"
            if needed:
                raise Failed(NOT_VERIFIED.error(message, at, fix))
            self.findings.append(NOT_VERIFIED.warning(message, at, fix))
            return None
        with self.attempt(f"build `{key}`", key):
            dataset = self.mmdet.dataset(settings, split)
            size = len(dataset)
        if size == 0:
            at = next((cfg.place() for cfg in self.tree.dicts_at(key)), None) or self.path
            raise Failed(
                FAILS_IN_MMDET.error(f"`{key}` has no images", at, "`mmmigrate check-data` says why")
            )
        return dataset

    def predict(self, images: Mapping[str, Path], *, needed: bool) -> dict[str, Detections]:
        key, settings = self.settings("test" if self.settings("test")[1] else "val")
        holders = [settings] if is_carried(settings) else leaves(settings)
        steps = next((holder.get("pipeline") for holder in holders), None) or []
        steps = [step for step in steps if step.get("type") not in _NEEDS_ANNOTATIONS]
        if not steps or any(step.get("type") == "LoadProposals" for step in steps):
            why = "the model needs proposals with each image" if steps else "there is no test pipeline"
            severity: Any = "error" if needed else "warning"
            self.findings.append(NOT_VERIFIED.finding(severity, f"nothing is predicted: {why}", self.path))
            return {}
        with self.attempt(f"build the pipeline of `{key}`", key):
            pipeline = self.mmdet.pipeline(steps)
        found = {}
        for name, path in images.items():

            def prepare(source: Any, name: str = name) -> Any:
                with self.attempt(f"prepare {name}", key):
                    return pipeline(source)

            with self.attempt(f"predict on {name}", "model"):
                found[name] = from_installed(self.mmdet.predict(self.model, prepare, str(path)))
        return found

    def train(self, dataset: Any, steps: int) -> Iterator[dict[str, float]]:
        """The losses of each step, at the rate that the warm-up starts with."""
        key, draw = self.mmdet.DATASET_KEY.format("train"), random.Random(0)
        with self.attempt("build the optimizer", self.mmdet.OPTIMIZER_KEY):
            step = self.mmdet.trainer(self.model, self.cfg)
        self.model.train()
        for number in range(1, steps + 1):
            with self.attempt(f"load a sample of `{key}`", key):
                size = min(self.mmdet.batch_size(self.cfg), _LARGEST_BATCH)
                samples = [dataset[draw.randrange(len(dataset))] for _ in range(size)]
            with self.attempt(f"take training step {number}", "model"):
                losses = step(samples)
            yield losses
            lost = [name for name, value in losses.items() if not math.isfinite(value)]
            if lost:
                message = f"{lost[0]} is {losses[lost[0]]} in training step {number}"
                fix = "look for bad boxes with `mmmigrate check-data`, and check the learning rate"
                raise Failed(LOSS_NOT_FINITE.error(message, self._blame_loss(lost[0], number), fix))

    def _blame_loss(self, name: str, step: int) -> Place | None:
        """After the first step the optimizer is the likelier cause, and before it the loss itself."""
        if step > 1:
            return lines.first_place(walk(self.tree.find(self.mmdet.OPTIMIZER_KEY)), "lr")
        return lines.of_loss(self.tree, name)


def _absent_files(settings: Any) -> Iterator[str]:
    for leaf in leaves(settings):
        for name in as_list(leaf.get("ann_file")):
            path = os.path.join(leaf.get("data_root") or "", name) if isinstance(name, str) and name else ""
            if path and "://" not in path and not os.path.exists(path):
                yield path
