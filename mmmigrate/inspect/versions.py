"""Which release a config was written for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Iterator

from mmmigrate.findings import Finding
from mmmigrate.inspect.class_counts import counting_heads, counts_background
from mmmigrate.inspect.datasets import leaf_datasets
from mmmigrate.inspect.exact import unwrap, wrapped
from mmmigrate.inspect.generations import Marks, model_marks, setting_marks
from mmmigrate.inspect.parts import head_settings, proposal_settings
from mmmigrate.knowledge.components import LAST_WITH_ARGUMENT, LAST_WITH_TYPE
from mmmigrate.knowledge.releases import V0, V1, V2, V3, Release
from mmmigrate.knowledge.settings import V3_ONLY_SETTINGS
from mmmigrate.source.tree import ConfigDict, clone, walk

if TYPE_CHECKING:
    from mmmigrate.source.read.config import Config


# People give these names to variables of their own too.
_COMMON_WORDS = frozenset({"resume", "launcher", "compile", "experiment_name", "runner_type", "visualizer"})
# People paste a `default_hooks` into a 2.x config, and leave an `fp16` in a 3.x one. These they do not.
_CORE_OF_V2 = (
    "data",
    "evaluation",
    "optimizer_config",
    "lr_config",
    "runner",
    "checkpoint_config",
    "log_config",
)
_CORE_OF_V3 = (
    "train_dataloader",
    "test_dataloader",
    "optim_wrapper",
    "param_scheduler",
    "model.data_preprocessor",
)


@dataclass(frozen=True)
class Versions:
    source: Release
    """The newest release that the config can have been written for, unless the user named one."""
    model_is_v1: bool = False
    """The model is written for 0.6 or 1.x: its heads count the background and use that box geometry."""
    ambiguous: Finding | None = None
    """Set when only the user can say whether `num_classes` counts the background."""


def infer(config: Config, named: Release | None = None) -> Versions:
    """Our own marker is believed first, then the release that the user `named`, then the config's shape."""
    tree = config.tree
    if config.marked:
        return Versions(config.marked)
    if wrapped(tree):
        tree = clone(tree)
        unwrap(tree)
    if is_v3(tree, named):
        return Versions(named if named and named.has_mmengine else V3)
    named = _mark_of_heads(config, tree) or named
    named_v1 = None if named is None else named.counts_background
    verdict = counts_background(tree, named_v1)
    if isinstance(verdict, Finding):
        return Versions(min(_v2_limits(tree)), ambiguous=verdict)
    if verdict is None:
        verdict = "model" in tree and (_looks_v1(tree) if named_v1 is None else named_v1)
    if named:
        return Versions(named, verdict)
    if verdict or ("model" not in tree and _looks_v1(tree)):
        return Versions(V0 if _is_v0(tree) else V1, verdict)
    return Versions(min(_v2_limits(tree)))


def _mark_of_heads(config: Config, tree: ConfigDict) -> Release | None:
    """The marker of the bases, if a new child takes every `num_classes` from bases that are migrated."""
    marks = {file.path: file.marked for file in config.chain if file.marked}
    places = [head.place("num_classes") for head in counting_heads(tree)] if marks else []
    return min(marks.values()) if places and all(at and at.file in marks for at in places) else None


def _looks_v1(tree: ConfigDict) -> bool:
    marks = model_marks(tree)
    return (marks if any(marks) else setting_marks(tree)) == Marks(v1=True)


def _is_v0(tree: ConfigDict) -> bool:
    return (
        any("img_norm_cfg" in dataset and "pipeline" not in dataset for dataset in leaf_datasets(tree))
        or (
            any("smoothl1_beta" in settings for settings in head_settings(tree, "train_cfg", "rpn"))
            and "loss_bbox" not in (tree.dict_at("model.rpn_head") or ())
        )
        or any("use_sigmoid_cls" in head for head in tree.dicts_at("model.rpn_head"))
        or "normalize" in (tree.dict_at("model.backbone") or ())
    )


def is_v3(tree: ConfigDict, named: Release | None = None) -> bool:
    """With settings of both 2.x and 3.x, the release that is `named` decides, or else the majority."""
    if leaf_datasets(tree) and "train_dataloader" not in tree and "default_scope" not in tree:
        return False
    new = len((V3_ONLY_SETTINGS - _COMMON_WORDS) & tree.keys()) + has_loop(tree)
    new += "data_preprocessor" in (tree.dict_at("model") or ())
    names = _CORE_OF_V2 if has_core_of_v3(tree) else (*_CORE_OF_V2, "optimizer", "workflow", "dist_params")
    old = sum(tree.get(name) is not None for name in names)
    if new and old and named and "train_dataloader" not in tree:
        return named.has_mmengine
    return new > old or (new == old > 0 and "default_scope" in tree)


def has_core_of_v3(tree: ConfigDict) -> bool:
    return any(tree.find(path) is not None for path in _CORE_OF_V3)


def has_loop(tree: ConfigDict) -> bool:
    """Whether `train_cfg` is that of 3.x's runner, and not that of a model."""
    return not {"max_epochs", "max_iters", "val_interval"}.isdisjoint(tree.dict_at("train_cfg") or ())


def _v2_limits(tree: ConfigDict) -> Iterator[Release]:
    yield V2
    if any("nms_thr" in settings and "nms" not in settings for settings in proposal_settings(tree)):
        yield Release(2, 9)
    for part in walk(tree.get("model")):
        yield LAST_WITH_TYPE.get(part.type or "", V2)
        yield from (last for key, last in LAST_WITH_ARGUMENT.items() if key in part)
        if part.type == "SSDVGG" and "input_size" in part and not tree.find("model.neck"):
            yield Release(2, 13)
