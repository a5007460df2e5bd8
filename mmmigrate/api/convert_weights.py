"""Writes a checkpoint that stock mmdet loads with no hook."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Any

from mmmigrate.api.weights_target import make_plan
from mmmigrate.deploy.caffe.export import check_caffe_options, export_to_caffe
from mmmigrate.files import refuse_overwriting
from mmmigrate.findings import BAD_OPTION, Code, Finding, MigrateError, PathLike
from mmmigrate.knowledge.releases import BACKGROUND_LAST, V2, Release, target_for
from mmmigrate.weights import tensors
from mmmigrate.weights.cascades import KEPT, dropped_boxes
from mmmigrate.weights.copies import convert_others
from mmmigrate.weights.formats import NOT_A_CHECKPOINT
from mmmigrate.weights.match import KeyRules, LoadPlan
from mmmigrate.weights.memory import within_memory
from mmmigrate.weights.plain import plain_checkpoint
from mmmigrate.weights.read import is_key_list
from mmmigrate.weights.releases import MARK, mark, release_of
from mmmigrate.weights.report import (
    BACKBONE_UNFIT,
    COMPUTES_OTHERWISE,
    INCOMPLETE,
    WeightsReport,
    findings,
    report,
)
from mmmigrate.weights.state import find_state, meta_of

MADE_PLAIN = Code("made-plain", "Values beside the tensors are saved in types that `weights_only` takes.")
_OTHER_FORMATS = {
    suffix: name
    for name, suffixes in {
        "safetensors": ".safetensors",
        "ONNX": ".onnx .ort",
        "TensorRT's": ".engine .trt .plan",
        "Caffe's": ".caffemodel .prototxt",
        "TorchScript or an exported program": ".torchscript .ts .jit .ptl .pt2 .pte",
        "TensorFlow's": ".pb .tflite .keras",
        "HDF5": ".h5 .hdf5",
        "NumPy's": ".npy .npz",
        "Core ML": ".mlmodel .mlpackage",
        "that of another runtime": ".param .params .pdparams .pdmodel .mnn .rknn .om .gguf .weights .wts",
        "a plain pickle": ".pkl .pickle",
        "text": ".json .xml .yaml .yml .txt .py",
        "a compressed archive": ".zip .gz .tgz .bz2 .xz .7z",
    }.items()
    for suffix in suffixes.split()
}


def convert_weights(
    checkpoint: PathLike,
    output: PathLike,
    *,
    config: PathLike | None = None,
    against: PathLike | None = None,
    to: str | None = None,
    source: str | None = None,
    rename: KeyRules = (),
    prototxt: PathLike | None = None,
    table: PathLike | None = None,
    save_table: PathLike | None = None,
    eps: float | None = None,
) -> WeightsReport:
    """Convert `checkpoint` and write it to `output`.

    The target is the model that the installed mmdet builds from `config`, or the keys of `against`,
    or else the checkpoint's own model in the release `to` (2.28). `source` names the release that
    trained it, where the file does not show that. `rename` is applied to its keys first.

    With `prototxt`, the output is a caffemodel for that network. `table` fixes pairings of tensors and
    blobs, `save_table` is where to write them all, and `eps` is that of the norm layers in training.
    """
    check_caffe_options(prototxt, (table, save_table, eps), (config, against, to, source, rename or None))
    if prototxt is not None:
        return export_to_caffe(checkpoint, prototxt, output, table, save_table, eps)
    refuse_overwriting(output, [path for path in (checkpoint, config, against) if path is not None])
    if (suffix := os.path.splitext(output)[1].lower()) in _OTHER_FORMATS:
        message = f"the output is in torch's format, not {_OTHER_FORMATS[suffix]}"
        fix = "give the network as --prototxt" if suffix == ".caffemodel" else "name it .pth"
        raise BAD_OPTION.refusal(message, output, fix)
    if is_key_list(checkpoint):
        raise NOT_A_CHECKPOINT.refusal("this is JSON, with no tensors to convert", checkpoint)
    plan, versions = make_plan(checkpoint, config, against, to, source, rename)
    for finding in findings(plan):
        if finding.severity == "error" and finding.code != BACKBONE_UNFIT.name:
            raise MigrateError(finding)
    with within_memory(checkpoint):
        converted, notes = _converted(tensors.load(checkpoint), plan, versions)
        target = target_for(_release(plan))
        if target.has_mmengine:
            from mmmigrate.api.weights_meta import describe_for_v3  # The rules are slow to import.

            notes += describe_for_v3(converted, plan, config, target)
        if target.has_weights_only or tensors.loads_weights_only():
            converted, classes = plain_checkpoint(converted, checkpoint)
            notes += _made_plain(classes, output)
        tensors.save(converted, output)
    if plan.missing or plan.misfits:
        message = f"written without {len(plan.missing) + len(plan.misfits)} of the model's tensors"
        notes.append(INCOMPLETE.error(f"{message}: it serves to start training, not to detect", output))
    result = report(plan, notes)
    graded = (
        replace(one, severity="error") if one.code in COMPUTES_OTHERWISE else one for one in result.findings
    )
    return replace(result, findings=tuple(graded))


def _converted(content: Any, plan: LoadPlan, versions: Any) -> tuple[dict[Any, Any], list[Finding]]:
    container, state = find_state(content)
    converted: Any = tensors.carry_out(plan, state)
    versions = versions or getattr(content[container] if container else content, "_metadata", None)
    if versions:
        converted._metadata = versions
    others = {name: value for name, value in content.items() if container and name != container}
    others, notes = convert_others(others, plan)
    return {**others, "meta": {**meta_of(content), **_mark(plan, state)}, "state_dict": converted}, notes


def _release(plan: LoadPlan) -> Release:
    """What the converted file is for. Nothing is converted backwards."""
    wanted = release_of(plan.target).release or V2
    return max(release_of(plan.source).release or wanted, wanted)


def _mark(plan: LoadPlan, state: dict[str, Any]) -> dict[str, Any]:
    if release_of(plan.source).release is None and _release(plan) < BACKGROUND_LAST:
        return {}  # A doubt about the order of classes must not become a certainty.
    earlier = plan.source.meta.get(MARK)
    boxes = dropped_boxes(plan.moves, state) or (isinstance(earlier, dict) and earlier.get(KEPT))
    return mark(_release(plan), **({KEPT: boxes} if boxes else {}))


def _made_plain(classes: list[str], output: PathLike) -> list[Finding]:
    message = f"these are saved as built-in types, for `weights_only=True`: {', '.join(classes)}"
    if "HistoryBuffer" in classes:
        message += "\nThe history of logged values is left out. Training resumes without it."
    return [MADE_PLAIN.note(message, output)] if classes else []
