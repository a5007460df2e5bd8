"""The checkpoint that `verify` is given, and what it shows about the order of classes."""

from __future__ import annotations

import contextlib
import logging
import textwrap
from dataclasses import replace
from typing import Any, Iterator, Sequence

from mmmigrate.findings import Code, Finding, MigrateError, PathLike
from mmmigrate.inspect.checkpoints import has_hook
from mmmigrate.inspect.classes import names_in
from mmmigrate.knowledge.releases import BACKGROUND_LAST, parse_release
from mmmigrate.runtime.models import load_weights
from mmmigrate.source.tree import ConfigDict, walk
from mmmigrate.verify import causes
from mmmigrate.verify.trial import Failed
from mmmigrate.weights.read import read_state_info
from mmmigrate.weights.releases import release_of
from mmmigrate.weights.report import INCOMPLETE, NOTHING_FITS, WeightsReport

LOADER_WARNS = Code("loader-warns", "mmdet or the hook warned while loading the weights that a config names.")

_HOOK = "mmmigrate: "
_TO_FINE_TUNE = "to fine-tune, name it as `load_from`, and give --config-weights in its place"
_DENSE_CLASSIFIERS = ("retina_cls", "conv_cls", "reppoints_cls_out")


def load_strictly(model: Any, checkpoint: PathLike, source: str | None) -> WeightsReport:
    try:
        return load_weights(model, checkpoint, source=source)
    except MigrateError as error:
        if error.finding.code not in (INCOMPLETE.name, NOTHING_FITS.name):
            raise
        key = _with_background_rows(model, checkpoint)
        proof = f"{key} has rows for the background too, which the model lacks."
        finding = causes.background_first(checkpoint, proof) if key else error.finding
        if finding.code == INCOMPLETE.name:
            finding = replace(finding, fix=f"{finding.fix}; {_TO_FINE_TUNE}")
        raise Failed(finding) from None


def _with_background_rows(model: Any, checkpoint: PathLike) -> str | None:
    """A per-class layer with one class too many, beside a classifier that has the right number."""
    shapes = read_state_info(checkpoint).shapes
    wanted = {key: tuple(tensor.shape) for key, tensor in model.state_dict().items()}
    classifiers = [key for key in wanted if key.endswith(".fc_cls.bias")]
    if not classifiers or any(shapes.get(key) != wanted[key] for key in classifiers):
        return None
    widths = {"fc_reg.bias": 4, "conv_logits.bias": 1}
    extra = (
        key
        for key, shape in wanted.items()
        for ending, width in widths.items()
        if key.endswith(ending) and shapes.get(key) == (shape[0] + width,)
    )
    return next(extra, None)


def was_trained_on_1x(checkpoint: PathLike | None) -> bool:
    """Conversion leaves `mmdet_version` as it was."""
    if checkpoint is None:
        return False
    info = read_state_info(checkpoint)
    release = parse_release(info.meta.get("mmdet_version")) or release_of(info).release
    return release is not None and release < BACKGROUND_LAST


def check_half_converted(tree: ConfigDict, checkpoint: PathLike) -> Finding | None:
    """Such a file looks converted, so it will go to mmdet's own loader, which leaves its rows as they are."""
    info = read_state_info(checkpoint)
    is_renamed = any(key.startswith("roi_head.") for key in info.shapes)
    is_old = (release_of(info).release or BACKGROUND_LAST) < BACKGROUND_LAST
    if not (is_renamed and is_old) or has_hook(tree):
        return None
    proof = "Its keys are those of 2.x. The rows were moved for this run, but stock mmdet will not move them."
    return causes.background_first(checkpoint, proof)


def of_config_weights(said: Sequence[tuple[int, str]], tree: ConfigDict) -> tuple[str, list[Finding]]:
    """What was loaded, and the warnings, from what was logged while mmdet loaded a config's own weights."""
    holders = [*walk(tree.get("model")), tree]
    keys = ("pretrained", "checkpoint", "load_from")
    named = [(cfg[key], cfg.place(key)) for cfg in holders for key in keys if cfg.get(key)]
    at = named[0][1] if len(named) == 1 else tree.place("model")
    summaries = [
        text[len(_HOOK) :] for level, text in said if level < logging.WARNING and text.startswith(_HOOK)
    ]
    warned = [text for level, text in said if level >= logging.WARNING]
    findings = [
        LOADER_WARNS.warning("\n".join(textwrap.shorten(line, 200) for line in text.splitlines() if line), at)
        for text in warned
    ]
    names = ", ".join(str(name) for name, _ in named)
    return "\n".join(summaries) or names or "the config names none", findings


def check_class_names(tree: ConfigDict, checkpoint: PathLike) -> Finding | None:
    meta = read_state_info(checkpoint).meta
    newer = meta.get("dataset_meta")
    trained = meta.get("CLASSES") or (newer.get("classes") if isinstance(newer, dict) else None)
    for cfg in walk([tree.get(key) for key in ("data", "test_dataloader", "val_dataloader")]):
        names: Any = cfg.get("classes")
        if names_in(names) and names_in(trained):
            finding = causes.misnamed_classes(list(map(str, names)), trained or (), cfg.place("classes"))
            if finding:
                return finding
    return None


@contextlib.contextmanager
def rows_moved(model: Any) -> Iterator[bool]:
    """For the block, the first row of each softmax classifier is its last. True if there is one."""
    tensors = [
        (tensor.data, rows) for layer, rows in _softmax_layers(model) for tensor in layer.parameters(False)
    ]

    def roll(by: int) -> None:
        for tensor, rows in tensors:
            tensor.copy_(tensor.reshape(len(tensor) // rows, rows, -1).roll(by, 1).reshape(tensor.shape))

    roll(-1)
    try:
        yield bool(tensors)
    finally:
        roll(1)


def _softmax_layers(model: Any) -> Iterator[tuple[Any, int]]:
    """Each layer that scores classes and background, with its rows for one anchor."""
    for head in model.modules():
        if hasattr(head, "fc_cls") and hasattr(head.fc_cls, "out_features"):
            yield head.fc_cls, head.fc_cls.out_features
        elif getattr(head, "use_sigmoid_cls", True) is False:
            named = [getattr(head, name) for name in ("rpn_cls", *_DENSE_CLASSIFIERS) if hasattr(head, name)]
            for layer in named or [list(level.modules())[-1] for level in getattr(head, "cls_convs", ())]:
                if getattr(layer, "out_channels", 1) % head.cls_out_channels == 0:
                    yield layer, head.cls_out_channels
