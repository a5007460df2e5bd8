"""Settings that every constructor takes, and that stop or spoil the training."""

from __future__ import annotations

from typing import Iterator

from mmmigrate.findings import Code, Finding
from mmmigrate.inspect.misplaced import leftovers
from mmmigrate.inspect.parts import stock_parts
from mmmigrate.knowledge.components import signature
from mmmigrate.knowledge.parameters import OPTIMIZER_ARGUMENTS
from mmmigrate.knowledge.releases import V2, V3, Release
from mmmigrate.rules.audit_types import UNKNOWN_ARGUMENT, inherited_arguments
from mmmigrate.source.tree import ConfigDict, type_of

NO_PREPROCESSOR = Code("no-data-preprocessor", "A 3.x model has nothing that stacks its images into a batch.")
EMA_NOT_RESUMED = Code("ema-not-resumed", "Training resumes, and its moving average of the weights does not.")


def training_faults(tree: ConfigDict, source: Release, target: Release) -> list[Finding]:
    if not source.has_mmengine:
        return list(_ema_not_resumed(tree, target))
    if tree.get("default_scope", "mmdet") != "mmdet":
        return []
    return [*_no_preprocessor(tree), *_inherited_optimizer(tree), *_float_ratio(tree)]


def _no_preprocessor(tree: ConfigDict) -> Iterator[Finding]:
    model = tree.dict_at("model") or ConfigDict()
    stock = signature(type_of(model) or "", V3)
    is_whole = not {"train_dataloader", "test_dataloader"}.isdisjoint(tree)
    if is_whole and stock and "backbone" in stock.takes and model.get("data_preprocessor") is None:
        message = (
            "`model` has no `data_preprocessor`, which stacks, normalises and pads the images on 3.x\n"
            "mmdet stops at the first batch: TypeError: conv2d() received an invalid combination of arguments"
        )
        fix = (
            "add data_preprocessor=dict(type='DetDataPreprocessor', mean=[123.675, 116.28, 103.53], "
            "std=[58.395, 57.12, 57.375], bgr_to_rgb=True, pad_size_divisor=32) to `model`, "
            "with the values of your old Normalize and Pad"
        )
        yield NO_PREPROCESSOR.error(message, model.place("type"), fix)


def _inherited_optimizer(tree: ConfigDict) -> Iterator[Finding]:
    optimizer = tree.dict_at("optim_wrapper.optimizer") or ConfigDict()
    takes = OPTIMIZER_ARGUMENTS.get(optimizer.type or "")
    if takes and (left := leftovers(optimizer, [key for key in optimizer if key not in takes])):
        yield inherited_arguments(left)


def _float_ratio(tree: ConfigDict) -> Iterator[Finding]:
    for part in stock_parts(tree.get("model")):
        if type_of(part) == "SwinTransformer" and isinstance(ratio := part.get("mlp_ratio"), float):
            message = "3.x's Swin does not take a float for `mlp_ratio`, and raises a TypeError"
            yield UNKNOWN_ARGUMENT.error(message, part.place("mlp_ratio"), f"write mlp_ratio={ratio:.0f}")


def _ema_not_resumed(tree: ConfigDict, target: Release) -> Iterator[Finding]:
    """On 3.x, `mmmigrate.hook` restores the average."""
    file = tree.get("resume_from")
    for index, hook in enumerate(tree.dicts_at("custom_hooks") if file and not target.has_mmengine else ()):
        stock = signature(hook.type or "", V2)
        if stock is None or "resume_from" not in stock.takes:
            continue
        message = f"training resumes, but {hook.type} starts its average anew"
        if not hook.get("resume_from"):
            message += "\nThe checkpoint is loaded before the hook has made room for its `ema_` tensors."
            fix = f"set custom_hooks.{index}.resume_from too: write resume_from={file!r} in this hook"
            yield EMA_NOT_RESUMED.warning(message, hook.place("type"), fix)
