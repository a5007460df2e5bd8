"""The verdict on a config, and all that it does not speak for."""

from __future__ import annotations

import os
from typing import Any, Iterator

from mmmigrate.findings import Place, has_errors
from mmmigrate.knowledge.components import is_stock
from mmmigrate.verify.blame import NOT_VERIFIED
from mmmigrate.verify.proof.result import DIFFERENT, EQUAL, NOT_COMPARED, OLD_SIDE_FAILS, ConfigProof
from mmmigrate.verify.side.job import Job

_DOING = dict(setup="be set up", training="train", resuming="resume")
_FIXES = {
    **dict.fromkeys(
        ("ModuleNotFoundError", "ImportError"),
        "install what it lacks with `{python} -m pip install`, or name your own install with --old-python",
    ),
    "scratch folder": "have the project write below its work_dir or its own folder",
    "not finite": "name a trained checkpoint after the config",
    "the checkpoint lacks": "name a checkpoint that the old config trained, as the old project saved it",
}


def failure_of(ending: dict[str, Any]) -> Any:
    return ending["failure"] or ending.get("cannot_train")


def conclude(proof: ConfigProof, endings: dict[str, Any], old: Job, python: str) -> None:
    """`endings` has what the old side said at the end of each stage that it got to."""
    failures = [(stage, failure_of(one)) for stage, one in endings.items() if one and failure_of(one)]
    for stage, failure in () if DIFFERENT in proof.parts.values() else failures[:1]:
        doing = _DOING[stage if endings[stage]["failure"] else "training"]
        fix = next((fix for words, fix in _FIXES.items() if words in failure["text"]), None)
        fix = fix and fix.format(python=python)
        message = f"the old project cannot {doing}\n{failure['text']}"
        proof.findings.append(OLD_SIDE_FAILS.error(message, _place(failure, old), fix))
    setup = endings["setup"]
    if setup and not setup["failure"]:
        proof.versions["old"], proof.classes = setup["versions"], setup["classes"]
        proof.has_random_weights = setup["weights"] == "made"
        unrecorded = dict(setup["not_recorded"])
        unrecorded.update(dict(detections=setup["cannot_detect"]["text"]) if setup["cannot_detect"] else {})
        for part, error in () if failures else unrecorded.items():
            proof.details[part] = "the old project cannot give them"
            message = f"the {part} are not compared, since the old project cannot give them\n{error}"
            proof.findings.append(NOT_VERIFIED.warning(message, old.config))
        proof.not_covered = list(_not_covered(setup, endings["training"], old))
    is_empty = proof.details.get("validation", "").endswith(" 0 detections")
    has_detections = proof.parts["detections"] == EQUAL or (
        proof.parts["validation"] == EQUAL and not is_empty
    )
    if not has_errors(proof.findings) and not has_detections:
        proof.findings.append(NOT_VERIFIED.error("no detections could be compared", proof.config))
    if DIFFERENT in proof.parts.values():
        proof.verdict = "different"
    elif not has_errors(proof.findings):
        proof.verdict = "proved"
        for part in (part for part, found in proof.parts.items() if found == NOT_COMPARED):
            proof.details.setdefault(part, "the run has none" if setup["run"] else "")


def _place(failure: dict[str, Any], old: Job) -> Place:
    name, line = failure["place"] or (old.config, None)
    return Place(os.path.join(old.roots[0], name), line)


def _not_covered(setup: dict[str, Any], training: Any, old: Job) -> Iterator[str]:
    drawn, cut = (", ".join(setup["stand_ins"][kind]) for kind in ("drawn", "cut"))
    if drawn:
        yield f"Your data: drawn images stood in for {drawn}, which is not here or has no images."
    if cut:
        yield f"The rest of {cut}: only the first images were used."
    if setup["weights"] == "made":
        yield "Your trained weights: no checkpoint was named, so random ones stood in."
    if not setup["run"]:
        is_early = setup["versions"]["mmdet"].startswith(("0.", "1."))
        yield "Training: " + (
            "later releases do not train as 0.6 and 1.x did."
            if is_early and not old.is_carried
            else "it did not run."
        )
        return
    if not setup["plan"]["can_validate"]:
        yield "Validation during the training: up to 1.1, mmdet did that only in several processes."
    if setup["absent"]:
        yield f"Loading {', '.join(setup['absent'])}: nothing is downloaded, so only the names were compared."
    if old.skipped:
        yield "The exact output of MixUp, Albu and the like: only its distribution was compared."
    if training and not training["failure"]:
        active = {effect[1] for effect in training["effects"]}
        for hook in (hook for hook in training["hooks"] if hook not in active and not is_stock(hook)):
            yield f"What {hook} does: it changed and printed nothing. --train-steps N runs longer."
        steps = sum(name.startswith("batch-") for name in training["told"])
        yield f"The order of the batches, and what own code does only after iteration {steps}."
    yield f"A GPU{', mixed precision' * setup['run']['is_mixed']} and training in several processes."
