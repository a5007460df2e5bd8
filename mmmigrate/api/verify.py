"""Runs a config and a checkpoint in the installed mmdet, and compares the result with a recording."""

from __future__ import annotations

import os
import tempfile
from dataclasses import replace

from mmmigrate.findings import BAD_OPTION, PathLike, Progress
from mmmigrate.options import source_release
from mmmigrate.rules.checkpoints import other_geometry
from mmmigrate.runtime.adapters import installed_release
from mmmigrate.runtime.models import CANNOT_BUILD
from mmmigrate.source.read.config import read_config
from mmmigrate.verify import images as pictures
from mmmigrate.verify import session
from mmmigrate.verify.compare import Tolerance, checked_tolerance
from mmmigrate.verify.recording import Recording, read_recording
from mmmigrate.verify.run import Run, Verification
from mmmigrate.verify.trial import Failed
from mmmigrate.weights.facts import checkpoint_facts
from mmmigrate.weights.read import read_state_info


def verify_config(
    config: PathLike,
    checkpoint: PathLike | None = None,
    *,
    expect: PathLike | None = None,
    images: PathLike | None = None,
    train_steps: int = 0,
    draw: PathLike | None = None,
    tolerance: tuple[float, float, float] = Tolerance(),
    config_weights: bool = False,
    source: str | None = None,
    device: str | None = None,
    progress: Progress | None = None,
) -> Verification:
    """Run `config` in the installed mmdet: load `checkpoint`, predict, train, evaluate and save.

    `expect` is a recording to compare with, within `tolerance`: pixels, score, and least mask IoU.
    `draw` is a folder for pictures. `config_weights` loads the weights that the config names, in place
    of a checkpoint, and is the only thing that can download. `source` is the checkpoint's release.
    """
    limits = checked_tolerance(tolerance, train_steps)
    _check_options(checkpoint, expect, config_weights)
    source_release(source)
    read = read_config(config)
    if "model" not in read.tree and not read.is_lazy:
        raise CANNOT_BUILD.refusal("this config has no `model`", config)
    if checkpoint is not None:
        read_state_info(checkpoint)
    recording = read_recording(expect) if expect is not None else Recording({}, {}, {})
    expected = recording.detections

    def report(label: str, done: int) -> None:
        if progress:
            progress(label, done, 5 + train_steps)

    report("Building the model", 0)
    with tempfile.TemporaryDirectory() as scratch, session.quiet():
        if expect is not None:
            files = pictures.recorded(expected, images, expect)
        else:
            files = pictures.drawn(scratch) if images is None else pictures.in_folder(images)
        run = Run(read, checkpoint)
        with session.repeatable():
            try:
                trial = run.build(session.chosen_device(device), config_weights, source)
                if checkpoint is not None and expect is None:
                    facts = checkpoint_facts(os.fspath(checkpoint), installed_release())
                    run.findings += filter(None, [other_geometry(os.fspath(checkpoint), facts, read.tree)])
                report("Building the datasets", 1)
                datasets = run.build_datasets(trial, needs_training=train_steps > 0)
                report("Predicting", 2)
                run.predict(trial, files, expected, limits, needed=expect is not None or images is not None)
                report("Comparing the training", 3)
                run.compare_training(trial, datasets, recording, max(limits.score / Tolerance().score, 1))
                if train_steps and "train" in datasets:
                    report("Training", 4)
                    for losses in trial.train(datasets["train"], train_steps):
                        run.reached(losses=(*run.result.losses, losses))
                        report("Training", 4 + len(run.result.losses))
                report("Evaluating and saving", 4 + train_steps)
                run.run_next_steps(trial, datasets, next(iter(files.values())), scratch)
            except Failed as failed:
                run.findings.append(failed.finding)
        if draw is not None:
            run.reached(drawings=tuple(pictures.draw(draw, files, run.result.detections, expected)))
    return replace(run.result, findings=tuple(dict.fromkeys(run.findings)))


def _check_options(checkpoint: PathLike | None, expect: PathLike | None, config_weights: bool) -> None:
    if checkpoint is not None and config_weights:
        raise BAD_OPTION.refusal("a checkpoint and --config-weights each name the weights: give only one")
    if expect is not None and checkpoint is None and not config_weights:
        raise BAD_OPTION.refusal("--expect needs weights", fix="name the checkpoint after the config")
