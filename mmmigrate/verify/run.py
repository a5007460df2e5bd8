"""The steps of `verify`, and what they have reached."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Mapping

from mmmigrate.findings import Code, Finding, PathLike
from mmmigrate.inspect.versions import infer
from mmmigrate.knowledge.releases import V2
from mmmigrate.runtime.adapters import installed_release
from mmmigrate.source.read.config import Config
from mmmigrate.verify import causes, loading, next_steps, session
from mmmigrate.verify.blame import NOT_VERIFIED
from mmmigrate.verify.compare import Difference, Tolerance, compare, total
from mmmigrate.verify.detections import Detections
from mmmigrate.verify.recording import Recording
from mmmigrate.verify.trial import Failed, Trial

OTHER_RELEASE = Code(
    "not-migrated", "`verify` was given a config for another release than the installed one."
)


@dataclass(frozen=True)
class Verification:
    """What was reached. A step that fails adds an error to `findings`, and ends those that need it."""

    mmdet: str
    built: bool = False
    weights: str | None = None
    """How the checkpoint was loaded."""
    datasets: dict[str, int] = field(default_factory=dict)
    """The length of each split that was built."""
    detections: dict[str, Detections] = field(default_factory=dict)
    differences: dict[str, Difference] = field(default_factory=dict)
    """For each recorded image."""
    losses: tuple[dict[str, float], ...] = ()
    """For each training step."""
    drawings: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    training: dict[str, str] = field(default_factory=dict)
    """For each recorded part of the training: "equal", "different" or "not compared"."""
    ran: tuple[str, ...] = ()
    """Those of "evaluation", "saving" and "init_detector" that were tried and work."""


class Run:
    """Gathers the result, so that a failure keeps what came before it."""

    def __init__(self, config: Config, checkpoint: PathLike | None) -> None:
        self.config, self.checkpoint = config, checkpoint
        self.result = Verification(str(installed_release()))
        self.findings: list[Finding] = []

    def reached(self, **more: Any) -> None:
        self.result = replace(self.result, **more)

    def build(self, device: Any, config_weights: bool, source: str | None) -> Trial:
        _require_installed_release(self.config)
        trial = Trial(self.config)
        trial.findings = self.findings
        if config_weights:
            with session.overheard() as log:
                trial.build_with_config_weights()
            summary, warnings = loading.of_config_weights(log, self.config.tree)
            self.reached(weights=summary)
            self.findings += warnings
        else:
            trial.build(initialise=self.checkpoint is None)
        self.reached(built=True)
        if self.checkpoint is not None:
            report = loading.load_strictly(trial.model, self.checkpoint, source)
            self.reached(weights=report.summary)
            self.findings += report.findings
            checks = loading.check_half_converted, loading.check_class_names
            self.findings += filter(None, (check(self.config.tree, self.checkpoint) for check in checks))
        trial.model.to(device)
        return trial

    def build_datasets(self, trial: Trial, *, needs_training: bool) -> dict[str, Any]:
        """Those that can be built."""
        built = {}
        for split in ("train", "val", "test"):
            try:
                built[split] = trial.dataset(split, needed=needs_training and split == "train")
            except Failed as failed:
                self.findings.append(failed.finding)
        built = {split: one for split, one in built.items() if one is not None}
        self.reached(datasets={split: len(one) for split, one in built.items()})
        return built

    def predict(
        self,
        trial: Trial,
        files: Mapping[str, Path],
        expected: Mapping[str, Detections],
        limits: Tolerance,
        *,
        needed: bool,
    ) -> None:
        found = trial.predict(files, needed=needed)
        differences = {name: compare(expected[name], found[name], limits) for name in expected if found}
        self.reached(detections=found, differences=differences)
        if all(difference.matches for difference in differences.values()):
            if differences and not any(difference.expected for difference in differences.values()):
                message = "the recording holds no detection, so agreeing with it proves next to nothing"
                fix = "record images in which the model finds something, or lower `score_thr` in both configs"
                self.findings.append(NOT_VERIFIED.warning(message, self.config.path, fix))
            return

        def with_rows_moved() -> Mapping[str, Detections] | None:
            with loading.rows_moved(trial.model) as has_any:
                return trial.predict(files, needed=needed) if has_any else None

        whole = total(differences.values())
        is_old = loading.was_trained_on_1x(self.checkpoint)
        evidence = causes.Evidence(
            expected, found, whole, self.config.tree, self.checkpoint, is_old, with_rows_moved
        )
        self.findings.append(causes.explain(evidence))

    def compare_training(
        self, trial: Trial, datasets: dict[str, Any], recording: Recording, looseness: float
    ) -> None:
        from mmmigrate.verify.recorder.training import installed_mmdet
        from mmmigrate.verify.training.compare import Comparison

        install = installed_mmdet()(trial.cfg, trial.model)
        install.built.update(datasets)
        comparison = Comparison(install, self.config.tree, looseness)
        for part, recorded in recording.training.items():
            finding = _without_data(part, recorded, datasets, self.config.path)
            try:
                with trial.attempt(f"compare the {part}", ""):
                    finding = finding or comparison.first_difference(part, recorded)
            except Failed as failed:
                finding = failed.finding
            self.findings += filter(None, [finding])
            self.reached(training={**self.result.training, part: _verdict(finding)})
        for part, error in recording.not_recorded.items():
            message = f"the recorder could not record the {part}\n{error}"
            fix = "record from the folder that you train in, or leave the part out with the recorder's --skip"
            self.findings.append(NOT_VERIFIED.warning(message, self.config.path, fix))
            self.reached(training={**self.result.training, part: "not compared"})

    def run_next_steps(self, trial: Trial, datasets: dict[str, Any], image: Path, folder: str) -> None:
        saved = None
        has_optimizer = bool(trial.cfg.get(trial.mmdet.OPTIMIZER_KEY))
        if {"train", "val"} <= datasets.keys() and has_optimizer and installed_release() >= V2:
            evaluated, saved = next_steps.evaluate_and_save(trial, datasets, folder)
            self.reached(ran=("evaluation",) * evaluated + ("saving",) * bool(saved))
        if trial.settings("test")[1]:
            next_steps.infer(trial, saved, image if self.result.detections else None)
            self.reached(ran=(*self.result.ran, "init_detector"))


def _without_data(part: str, recorded: Any, datasets: Mapping[str, Any], path: str) -> Finding | None:
    needs = dict(datasets=recorded, samples=["train"], losses=["train"], metrics=["val"]).get(part, ())
    for split in needs:
        if split not in datasets:
            return NOT_VERIFIED.warning(
                f"the recorded {part} are not compared, for lack of the {split} set", path
            )
    return None


def _verdict(finding: Finding | None) -> str:
    if finding is None or finding.severity == "note":
        return "equal"
    return "not compared" if finding.code == NOT_VERIFIED.name else "different"


def _require_installed_release(config: Config) -> None:
    versions, installed = infer(config), installed_release()
    written_for = 1 if versions.model_is_v1 else max(versions.source.major, 2)
    # A model on its own is written alike for 2.x and 3.x.
    if written_for == installed.major or (written_for == 2 and "data" not in config.tree):
        return
    message = f"this config is written for mmdet {written_for}.x, and {installed} is installed"
    fix = f"verify the output of `mmmigrate config {os.path.basename(config.path)} --to {installed}`"
    fix = fix if written_for < installed.major else "run this where that release is installed"
    raise Failed(OTHER_RELEASE.error(message, config.tree.place("model") or config.path, fix))
