"""Writes a checkpoint that stock mmdet loads with no hook."""

from __future__ import annotations

from typing import Any

from mmmigrate.api.weights_target import make_plan
from mmmigrate.deploy.caffe.export import check_caffe_options, export_to_caffe
from mmmigrate.files import refuse_overwriting
from mmmigrate.findings import BAD_OPTION, Code, Finding, MigrateError, PathLike
from mmmigrate.knowledge.releases import BACKGROUND_LAST, V2
from mmmigrate.weights import tensors
from mmmigrate.weights.cascades import KEPT, dropped_boxes
from mmmigrate.weights.classes import UNKNOWN_RELEASE
from mmmigrate.weights.formats import NOT_A_CHECKPOINT
from mmmigrate.weights.match import KeyRules, LoadPlan
from mmmigrate.weights.read import is_key_list
from mmmigrate.weights.releases import MARK, mark, release_of
from mmmigrate.weights.report import INCOMPLETE, WeightsReport, findings, report
from mmmigrate.weights.state import find_state, meta_of

TRAINING_STATE_DROPPED = Code(
    "training-state-dropped", "An optimizer's state does not fit converted tensors."
)

# These index the parameters by position, or repeat them under their old names.
_TRAINING_STATE = ("optimizer", "optimizer_state_dict", "optimizer_states", "ema_state_dict")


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
    if str(output).endswith(".safetensors"):
        raise BAD_OPTION.refusal("the output is in torch's format, not safetensors", output, "name it .pth")
    if is_key_list(checkpoint):
        raise NOT_A_CHECKPOINT.refusal("this is JSON, with no tensors to convert", checkpoint)
    plan, versions = make_plan(checkpoint, config, against, to, source, rename)
    for finding in findings(plan):
        if finding.severity == "error":
            raise MigrateError(finding)
    content = tensors.load(checkpoint)
    container, state = find_state(content)
    converted: Any = tensors.carry_out(plan, state)
    versions = versions or getattr(content[container] if container else content, "_metadata", None)
    if versions:
        converted._metadata = versions
    rest, notes = _other_entries(content if container else {}, container, plan)
    tensors.save(
        {**rest, "meta": {**meta_of(content), **_mark(plan, state)}, "state_dict": converted}, output
    )
    if plan.missing or plan.misfits:
        message = f"written without {len(plan.missing) + len(plan.misfits)} of the model's tensors"
        notes.append(INCOMPLETE.error(f"{message}: it serves to start training, not to detect", output))
    return report(plan, notes)


def _mark(plan: LoadPlan, state: dict[str, Any]) -> dict[str, Any]:
    had, wanted = release_of(plan.source).release, release_of(plan.target).release or V2
    in_doubt = any(finding.code == UNKNOWN_RELEASE.name for finding in plan.findings)
    if had is None and (in_doubt or wanted < BACKGROUND_LAST):
        return {}  # A doubt about the order of classes must not become a certainty.
    earlier = plan.source.meta.get(MARK)
    boxes = dropped_boxes(plan.moves, state) or (isinstance(earlier, dict) and earlier.get(KEPT))
    return mark(max(had or wanted, wanted), **({KEPT: boxes} if boxes else {}))


def _other_entries(
    content: dict[Any, Any], container: str | None, plan: LoadPlan
) -> tuple[Any, list[Finding]]:
    rest = {name: value for name, value in content.items() if name != container}
    order = [plan.moves[key].source for key in plan.target.shapes if key in plan.moves]
    kept = order == [key for key in plan.source.shapes if key not in plan.ignored] and not plan.zeros
    stale = [name for name in _TRAINING_STATE if name in rest]
    if not stale or (kept and not plan.dequantize and not any(move.rows for move in plan.moves.values())):
        return rest, []
    message = f"{' and '.join(stale)} left out: that state does not fit the converted tensors"
    fix = "to resume with it, give the old file to the hook, which converts it for the running optimizer"
    warning = TRAINING_STATE_DROPPED.warning(message, plan.source.name, fix)
    return {name: value for name, value in rest.items() if name not in stale}, [warning]
