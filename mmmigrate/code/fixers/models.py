"""A model of 3.x takes data samples, so code that runs one by hand needs a person."""

from __future__ import annotations

import ast

from mmmigrate.code.own_classes import own_datasets
from mmmigrate.code.script import Script, fixer
from mmmigrate.knowledge.api import OLD_ATTRIBUTES, USE_MMDEPLOY

_MAKE_MODELS = ("init_detector", "build_detector", "MMDataParallel", "MMDistributedDataParallel")
_GIVE_THE_MODEL = ("to", "cuda", "cpu", "eval", "train", "float", "half")
_RUN_IT = ("forward", "train_step", "val_step", "__call__")
_LIBRARIES = ("torch", "copy", "pickle", "mmdet", "mmcv", "mmengine", "mmmigrate")
_USE_STEPS = "use `model.test_step(batch)` or `model.train_step(batch, optim_wrapper)`"


@fixer(since="3.0")
def fix(script: Script) -> None:
    has_middle_format = "CustomDataset" in own_datasets(script).values()
    for node in script.parents:
        is_getattr = (
            isinstance(node, ast.Call) and getattr(node.func, "id", "") == "getattr" and node.args[1:]
        )
        name = getattr(node.args[1], "value", None) if is_getattr else getattr(node, "attr", None)  # type: ignore[attr-defined]
        is_offered = has_middle_format and name in ("data_infos", "get_ann_info")
        if (
            name in OLD_ATTRIBUTES
            and not is_offered
            and getattr(getattr(node, "value", 0), "id", "") != "self"
        ):
            script.leave(node, f"3.x has no `{name}`", OLD_ATTRIBUTES[name])
        if not isinstance(node, ast.Call):
            continue
        if script.imported.get(node.func) == "torch.onnx.export":
            script.leave(node, "a detector of 3.x cannot be exported to ONNX like this", USE_MMDEPLOY)
        elif any(keyword.arg == "return_loss" for keyword in node.keywords):
            script.leave(node, "a model of 3.x takes no `return_loss`", _USE_STEPS)
        elif script.calls(node, *_MAKE_MODELS):
            for end, keys in script.flow.ends(node, _GIVE_THE_MODEL):
                _check(script, end, bool(keys))


def _check(script: Script, node: ast.AST, is_inside: bool) -> None:
    user, call = script.parents[node], script.call_given(node)
    is_called = (
        isinstance(user, ast.Call) and not call and "return_loss" not in (k.arg for k in user.keywords)
    )
    if not is_inside and (is_called or getattr(user, "attr", "") in _RUN_IT):
        script.leave(node, "a model of 3.x is run with data samples, and gives data samples", _USE_STEPS)
    elif call and (callee := script.imported.get(call.func)) and callee.partition(".")[0] not in _LIBRARIES:
        fix = "check that it does not run the model itself, or run `mmmigrate code` on its file too"
        script.leave(node, f"what `{callee}` does with the model is not followed", fix)
