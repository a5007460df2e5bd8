"""What users run once a config builds: a round of evaluation and saving, and `init_detector`."""

from __future__ import annotations

import copy
from pathlib import Path
from typing import Any

from mmmigrate.inspect.datasets import is_wrapper
from mmmigrate.runtime import models
from mmmigrate.runtime.adapters import tools
from mmmigrate.verify.trial import Trial

# The settings that can name files to write.
_WRITERS = ("val_evaluator", "default_hooks", "custom_hooks", "evaluation", "checkpoint_config")


def evaluate_and_save(trial: Trial, datasets: dict[str, Any], folder: str) -> tuple[bool, str | None]:
    """Returns whether it evaluated, and any checkpoint. Nothing is written outside `folder`."""
    from mmmigrate.verify.recorder.mmdet3 import writing_into

    cfg = copy.deepcopy(trial.cfg)
    for key in _WRITERS:
        if key in cfg:
            cfg[key] = writing_into(folder, cfg[key])
    with trial.attempt("evaluate and save as a training run does", ""):
        evaluated, saved = tools().evaluate_and_save(trial.model, cfg, datasets, folder)
    return evaluated, saved


def infer(trial: Trial, checkpoint: str | None, image: Path | None) -> None:
    """Through mmdet's own functions, which build the model and read the config in their own way."""
    from mmdet.apis import inference_detector, init_detector

    cfg, (key, tested) = copy.deepcopy(trial.cfg), trial.settings("test")
    cfg.model = models.without_downloads(cfg.model)
    device = str(next(trial.model.parameters()).device)
    with trial.attempt("run mmdet's init_detector", key):
        model = trial.mmdet.for_one_process(init_detector(cfg, checkpoint, device=device))
    # 2.x never found the pipeline of several test sets.
    if image is not None and isinstance(tested, dict) and not is_wrapper(tested):
        with trial.attempt("run mmdet's inference_detector", key):
            inference_detector(model.eval(), str(image))
