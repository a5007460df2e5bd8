"""Makes the plan that `explain` prints and `convert` carries out."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from mmmigrate.findings import BAD_OPTION, Code, PathLike
from mmmigrate.knowledge.releases import V2, V3
from mmmigrate.options import target_release
from mmmigrate.runtime.models import build_model, describe_model
from mmmigrate.weights.match import KeyRules, LoadPlan, match, upgraded
from mmmigrate.weights.read import is_key_list, read_state_info
from mmmigrate.weights.releases import release_of, trained_by
from mmmigrate.weights.state import StateInfo

OTHER_KEYS_IN_3X = Code("other-keys-in-3x", "A checkpoint converted for 2.28 would not load in 3.x.")


def make_plan(
    checkpoint: PathLike,
    config: PathLike | None,
    against: PathLike | None,
    to: str | None,
    source: str | None,
    rename: KeyRules,
) -> tuple[LoadPlan, Any]:
    """The plan, and the module versions that torch keeps with the state dict of a built model."""
    if sum(option is not None for option in (config, against, to)) > 1:
        raise BAD_OPTION.refusal("--config, --against and --to each name the target: give only one")
    release = V2 if to is None else target_release(to)
    info = trained_by(read_state_info(checkpoint), source)
    versions = None
    if config is not None:
        target, versions = _built(config)
    elif against is not None:
        target = read_state_info(against, "model")
    elif is_key_list(checkpoint) and read_state_info(checkpoint, "model") != replace(info, release=None):
        target = read_state_info(checkpoint, "model")
    else:
        target = upgraded(info, max(release, release_of(info).release or release), rename)
    plan = match(info, target, rename)
    is_default = to is None and target.release == V2 and target.name is None
    if is_default and upgraded(info, V3, rename).shapes != target.shapes:
        message = "these are the keys of 2.28; 3.x has others for this model"
        plan.findings.append(OTHER_KEYS_IN_3X.note(message, info.name, "for 3.x, add --to 3.3 or --to 3.5"))
    return plan, versions


def _built(config: PathLike) -> tuple[StateInfo, Any]:
    info, versions = describe_model(build_model(config))
    return replace(info, name=str(config)), versions
