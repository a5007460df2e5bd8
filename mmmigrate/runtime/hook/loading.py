"""What the hook does with a state dict on its way into a module: match, convert, report."""

from __future__ import annotations

import logging
from collections import OrderedDict
from dataclasses import replace
from typing import Any, Callable, Mapping

from mmmigrate.findings import Finding, has_errors, printable
from mmmigrate.knowledge.releases import BACKGROUND_LAST
from mmmigrate.options import source_release
from mmmigrate.runtime.adapters import adapter
from mmmigrate.runtime.hook import options as hook_options
from mmmigrate.runtime.hook.reads import Read, origin
from mmmigrate.runtime.hook.unloaded import GO_ON, mostly_unloaded, untrained_part
from mmmigrate.runtime.models import describe_model
from mmmigrate.runtime.restricted import CheckpointError
from mmmigrate.weights.classes import row_changes
from mmmigrate.weights.formats import NOT_A_CHECKPOINT
from mmmigrate.weights.match import LoadPlan, match
from mmmigrate.weights.releases import has_heads_of_2x, release_of
from mmmigrate.weights.report import (
    BACKBONE_UNFIT,
    COMPUTES_OTHERWISE,
    NOTHING_FITS,
    findings,
    incomplete,
    modules,
    summary,
)
from mmmigrate.weights.state import StateInfo, find_state, shapes_of
from mmmigrate.weights.tensors import carry_out, moved

_UNFIT = (NOTHING_FITS.name, BACKBONE_UNFIT.name)
_LEVELS = {"error": logging.ERROR, "warning": logging.WARNING, "note": logging.INFO}
# The stock loader lists every key that is left over. The summary stands in its place.
_SILENT = logging.Logger("mmmigrate.silent", logging.CRITICAL)


def load(
    stock: Callable[..., Any], module: Any, given: Any, strict: bool, logger: Any, prefix: str = ""
) -> Any:
    """Stands in for `load_state_dict`. With `prefix`, the module is that part of the checkpoint's model."""
    container, state = find_state(given)
    read = origin(state)
    target, versions = describe(module)
    if prefix:
        target = replace(target, shapes={prefix + key: shape for key, shape in target.shapes.items()})
    plan = make_plan(read, state, target, prefix)
    log(read, plan, logger)
    if plan.changes_nothing and container is None and not prefix and (plan.moves.keys() <= given.keys()):
        return stock(module, given, strict, _SILENT)
    converted = carry_out(plan, state)
    # A module's own loader may still resize or rename what is left, and `strict` must see it.
    converted.update((key, moved(move, state[move.source])) for key, move in plan.misfits.items())
    converted.update((key, state[key]) for key in plan.unexpected if key not in target.shapes)
    ready: Any = OrderedDict(
        (key[len(prefix) :], v) for key, v in converted.items() if key.startswith(prefix)
    )
    if not (prefix and plan.changes_nothing):
        ready._metadata = versions
    return stock(module, ready, strict, _SILENT)


def describe(module: Any) -> tuple[StateInfo, Any]:
    """A module under the keys that the stock loader looks up, which pass through wrappers."""
    while adapter().is_wrapper(module):
        module = module.module
    state = module.state_dict(keep_vars=True)
    if ".module." in "".join(state):
        state = adapter().checkpoints.get_state_dict(module, keep_vars=True)
    return describe_model(module, state)


def make_plan(read: Read, state: Mapping[str, Any], target: StateInfo, prefix: str = "") -> LoadPlan:
    """The plan under the user's options. Raises where loading must not go on."""
    options = hook_options.current()
    if not state and target.shapes and not options.allow_unfit:
        raise CheckpointError(NOT_A_CHECKPOINT.error("there is no dict of named tensors to load", read.name))
    source = StateInfo(shapes_of(state), read.name, read.meta, may_be_upgraded=read.may_be_upgraded)
    # The options also meet the checkpoints that this very training saves, which need neither.
    named = source_release(options.source)
    is_open = named and (release_of(source).release is None or has_errors(row_changes(source, target)[1]))
    if named and is_open and (named >= BACKGROUND_LAST or not has_heads_of_2x(source)):
        source = replace(source, release=named)
    plan = match(source, target, () if source.shapes == target.shapes else options.rename)
    if prefix:
        _keep_to_prefix(plan, prefix)
    for finding in findings(plan):
        if finding.severity == "error" and not (options.allow_unfit and finding.code in _UNFIT):
            raise CheckpointError(finding)
    if options.strict and (plan.missing or plan.misfits):
        raise CheckpointError(incomplete(plan))
    if not options.allow_unfit and (
        unfit := mostly_unloaded(plan) or untrained_part(plan) or _computes_otherwise(plan)
    ):
        raise CheckpointError(unfit)
    read.plan = plan
    return plan


def _computes_otherwise(plan: LoadPlan) -> Finding | None:
    """A detector that loads whole looks ready to detect."""
    if plan.missing or plan.misfits or not any("_head." in key for key in plan.moves):
        return None
    found = next((one for one in findings(plan) if one.code in COMPUTES_OTHERWISE), None)
    return found and replace(found, severity="error", fix=f"{found.fix}; to train it, {GO_ON}")


def _keep_to_prefix(plan: LoadPlan, prefix: str) -> None:
    if all(plan.prefix):
        message = f"the prefix `{prefix}` is not in this checkpoint, which has {modules(plan.source.shapes)}"
        raise CheckpointError(NOTHING_FITS.error(message, plan.source.name, "correct `prefix` in init_cfg"))
    if plan.moves:
        plan.ignored.update((key, f"outside `{prefix}`") for key in plan.unexpected if prefix not in key)
        plan.unexpected = [key for key in plan.unexpected if prefix in key]


def log(read: Read, plan: LoadPlan, logger: Any) -> None:
    """Say once what was done to a checkpoint. One that simply fits needs no word."""
    if plan.changes_nothing and not (plan.missing or plan.misfits or plan.unexpected or plan.findings):
        return
    text = summary(plan)
    if adapter().get_dist_info()[0] == 0 and text not in read.logged:
        read.logged.add(text)
        adapter().logger(logger).info("mmmigrate: %s", printable(text))
        for finding in findings(plan):
            log_finding(replace(finding, file=None), logger)


def log_finding(finding: Finding, logger: Any) -> None:
    if adapter().get_dist_info()[0] == 0:
        adapter().logger(logger).log(_LEVELS[finding.severity], "mmmigrate: %s", finding)
