"""Builds a config's model in the installed mmdet, and loads a checkpoint into it strictly."""

from __future__ import annotations

import atexit
import functools
import os
import tempfile
from typing import Any, Mapping

from mmmigrate.findings import Code, MigrateError, PathLike, has_errors
from mmmigrate.knowledge.releases import V2, Target
from mmmigrate.runtime.adapters import adapter, installed_release
from mmmigrate.weights import tensors
from mmmigrate.weights.match import KeyRules, match
from mmmigrate.weights.read import state_info_of
from mmmigrate.weights.releases import trained_by
from mmmigrate.weights.report import WeightsReport, findings, incomplete, report
from mmmigrate.weights.state import StateInfo, find_state, shapes_of

CANNOT_BUILD = Code("cannot-build", "The installed mmdet cannot build a config's model.")


def build_model(config: PathLike | Mapping[str, Any]) -> Any:
    """The detector in evaluation mode, with no weights loaded and nothing downloaded.

    A file may be for any release up to the installed one. A dict or a `Config` is built as it is.
    """
    release = installed_release()
    path = config if isinstance(config, (str, os.PathLike)) else None
    try:
        settings: Any = config if path is None else _settings(path, release)
        if not settings.get("model"):
            raise CANNOT_BUILD.refusal("this config has no `model`", path)
        wanted = ("model", "train_cfg", "test_cfg", "custom_imports", "default_scope")
        model = _build_offline({key: settings[key] for key in wanted if settings.get(key) is not None})
    except MigrateError:
        raise
    except Exception as error:  # A model's constructor is anyone's code.
        cause = str(error) or error.__context__  # mmcv drops the message of a failed custom import.
        message = f"mmdet {release} cannot build this model: {type(error).__name__}: {cause}"
        raise CANNOT_BUILD.refusal(message, path, "see what `mmmigrate doctor CFG` says") from error
    model.eval()
    return model


def _settings(path: PathLike, release: Target) -> Any:
    from mmmigrate.inspect.versions import infer
    from mmmigrate.rules.run import migrate_tree
    from mmmigrate.source.read.config import read_config
    from mmmigrate.source.tree import opaque_values, plain

    config = read_config(path)
    if any(opaque_values([config.tree.get("model"), config.tree.get("custom_imports")])):
        return adapter().Config.fromfile(os.fspath(path))
    # A config that could be for either release means what mmdet would take it for.
    source = min(release, V2) if infer(config).ambiguous else None
    return plain(migrate_tree(config, target=release, source=source).config)


def _build_offline(settings: Mapping[str, Any]) -> Any:
    try:
        return adapter().build_model(adapter().Config(_offline(settings)))
    except AssertionError:
        # Some backbones insist on being given first weights.
        return adapter().build_model(adapter().Config(_offline(settings, _empty_checkpoint())))


@functools.lru_cache(maxsize=None)
def _empty_checkpoint() -> str:
    import torch

    folder = tempfile.TemporaryDirectory(prefix="mmmigrate-")
    atexit.register(folder.cleanup)
    path = os.path.join(folder.name, "empty.pth")
    torch.save(dict(state_dict={}), path)
    return path


def without_downloads(model: Mapping[str, Any]) -> Any:
    """A copy of a model's settings that names a checkpoint with no tensors wherever it named one."""
    return _offline(model, _empty_checkpoint())


def _offline(value: Any, weights: str | None = None) -> Any:
    """A plain copy of a setting, with `weights` for those that building or initialising it would fetch."""
    if isinstance(value, (list, tuple)):
        items = [_offline(item, weights) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if not isinstance(value, Mapping):
        return value
    cfg = {key: _offline(item, weights) for key, item in value.items()}
    for key in ("pretrained", "teacher_ckpt"):
        if cfg.get(key):
            cfg[key] = False if cfg[key] is True else weights
    initialisers = cfg.get("init_cfg")
    for initialiser in initialisers if isinstance(initialisers, list) else [initialisers]:
        if isinstance(initialiser, dict) and "checkpoint" in initialiser:
            cfg["init_cfg"] = weights and dict(type="Pretrained", checkpoint=weights)
    return cfg


def describe_model(model: Any, state: Mapping[str, Any] | None = None) -> tuple[StateInfo, Any]:
    """A module as the matcher sees it, and the module versions that torch keeps with its state dict."""
    state = model.state_dict(keep_vars=True) if state is None else state
    head = getattr(model, "bbox_head", model)
    sigmoid = getattr(head, "use_sigmoid_cls", None)
    anchors = getattr(head, "prior_generator", None)
    info = StateInfo(
        shapes_of(state),
        release=Target(*model.carried_release())
        if hasattr(model, "carried_release")
        else installed_release(),
        softmax=None if sigmoid is None else not sigmoid,
        legacy_anchors=any(kind.__name__.startswith("Legacy") for kind in type(anchors).__mro__),
    )
    return info, getattr(state, "_metadata", None)


def load_weights(
    model: Any, checkpoint: PathLike, *, source: str | None = None, rename: KeyRules = ()
) -> WeightsReport:
    """Give `model` every one of its tensors from `checkpoint`, converted as needed, or refuse."""
    content = tensors.load(checkpoint)
    target, versions = describe_model(model)
    plan = match(trained_by(state_info_of(content, checkpoint), source), target, rename)
    found = findings(plan)
    if has_errors(found):
        raise MigrateError(next(finding for finding in found if finding.severity == "error"))
    if plan.missing or plan.misfits:
        raise MigrateError(incomplete(plan))
    state: Any = tensors.carry_out(plan, find_state(content)[1])
    state._metadata = versions
    model.load_state_dict(state, strict=True)
    return report(plan)
