"""Says how a checkpoint fits a model, without loading its tensors."""

from __future__ import annotations

from mmmigrate.api.weights_target import make_plan
from mmmigrate.deploy.caffe.export import check_caffe_options, export_to_caffe
from mmmigrate.findings import Code, Finding, PathLike, has_errors
from mmmigrate.weights.match import KeyRules, LoadPlan, match
from mmmigrate.weights.report import WeightsReport, findings, report

NEWER_CHECKPOINT = Code(
    "newer-checkpoint", "The checkpoint is of a later release than what it is compared with."
)
NEEDS_CONVERTING = Code(
    "needs-converting", "A checkpoint fits only with changes that stock mmdet does not make."
)


def explain_weights(
    checkpoint: PathLike,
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
    """What `convert_weights` would do with the same arguments.

    `checkpoint` and `against` may each be a JSON list of keys. Only `config` needs torch and mmdet.
    """
    check_caffe_options(prototxt, (table, save_table, eps), (config, against, to, source, rename or None))
    if prototxt is not None:
        return export_to_caffe(checkpoint, prototxt, None, table, save_table, eps)
    plan, _ = make_plan(checkpoint, config, against, to, source, rename)
    return report(plan, [*_needs_converting(plan), *(_fits_the_other_way(plan) if against else ())])


def _needs_converting(plan: LoadPlan) -> list[Finding]:
    changed = plan.mapped
    if not changed or has_errors(findings(plan)):
        return []
    message = f"{len(changed)} of these tensors load only when mapped as shown, which stock mmdet does not do"
    fix = "add 'mmmigrate.hook' to `custom_imports`, or run `mmmigrate weights convert`"
    if plan.prefix.add == "backbone." and not plan.prefix.strip:
        fix = f"this is a backbone: give it as the backbone's `init_cfg`, not as `load_from`; or {fix}"
    elif plan.prefix.strip == "backbone." and not plan.prefix.add:
        fix = f"this is a whole model: give it as `load_from`, not as `pretrained`; or {fix}"
    return [NEEDS_CONVERTING.note(message, plan.source.name, fix)]


def _fits_the_other_way(plan: LoadPlan) -> list[Finding]:
    if not plan.missing or len(match(plan.target, plan.source).moves) <= len(plan.moves):
        return []
    message = (
        f"more fits the other way round, from {plan.target.name} to this file; conversions only go forward"
    )
    return [NEWER_CHECKPOINT.note(message, plan.source.name, "swap the two files")]
