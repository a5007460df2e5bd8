"""The weights that both sides start from."""

from __future__ import annotations

import contextlib
import functools
import re
import sys
from typing import Any, Callable

import torch

from mmmigrate.verify.recorder.chance import seed_all
from mmmigrate.verify.side.job import STAGES, Exchange, Job

_SCORES = re.compile(r"cls|obj|conf|logits|conv_pred")
_SHIFTS = re.compile(r"(fc|conv|rpn|retina|atss|gfl|tood|rtm)_reg(\.|$)|offset|pts_\w+_out|conv_shape")
_SPREAD_OF_SCORES, _SPREAD_OF_SHIFTS = 1.5, 0.2
_ENOUGH_DETECTIONS = 5


def nothing(*_: Any, **__: Any) -> dict[str, Any]:
    """A checkpoint in place of one that is not at hand. mmcv 1.2 looks at its first key."""
    return {key: {"not downloaded": torch.zeros(1)} for key in ("state_dict", "model")}


def describe_weights(model: Any) -> dict[str, list[float]]:
    """The size, mean and standard deviation of each parameter."""
    tensors = {name: tensor.detach().double() for name, tensor in model.named_parameters() if tensor.numel()}
    return {
        name: [one.numel(), one.mean().item(), one.std(unbiased=False).item()]
        for name, one in tensors.items()
    }


def hidden_modules(model: Any) -> dict[str, Any]:
    """A teacher is kept out of the state dict."""
    return {name: value for name, value in vars(model).items() if isinstance(value, torch.nn.Module)}


def load_hidden(model: Any, job: Job) -> None:
    states = torch.load(Exchange(job, STAGES[0]).path("hidden.pth"))
    for name, module in hidden_modules(model).items():
        module.load_state_dict(states.get(name, {}), strict=False)


@torch.no_grad()  # type: ignore[misc, unused-ignore]
def make_telling(model: Any, detect: Callable[[], int]) -> None:
    """Changes first weights so that every layer counts and the scores spread.

    As initialised, many layers are zero and hide what is behind them, and every score is the same low one.
    `detect` runs the model on an image and counts the detections.
    """
    seed_all(0)
    for module in model.modules():
        for name, tensor in module.named_parameters(recurse=False):
            if name == "weight" and "Norm" in type(module).__name__ and not tensor.any():
                tensor += 0.3
    for tensor in model.parameters():
        tensor += torch.randn_like(tensor) * (0.005 if tensor.dim() < 2 else 0.02 / tensor[0].numel() ** 0.5)
    handles = [_calibrate(name, module) for name, module in model.named_modules()]
    with contextlib.suppress(Exception):  # The caller finds out when it detects.
        try:
            detect()
        finally:
            for handle in filter(None, handles):
                handle.remove()
        last = [module for name, module in model.named_modules() if _is_classifier(name, module)]
        for _ in range(3):
            if detect() >= _ENOUGH_DETECTIONS:
                break
            for module in last:
                module.bias += 1.5


def _is_classifier(name: str, module: Any) -> bool:
    is_inner = "convs" in name or "_fcs" in name or "Norm" in type(module).__name__
    return bool(_SCORES.search(name)) and not is_inner and torch.is_tensor(getattr(module, "bias", None))


def _calibrate(name: str, module: Any) -> Any:
    """Adapts a layer to the first input that it gets."""
    done: list[bool] = []

    def set_statistics(_: Any, inputs: Any) -> None:
        values = inputs[0].transpose(0, 1).flatten(1)
        if not done and values.shape[1] > 1:
            done.append(True)
            module.running_mean.copy_(values.mean(1))
            module.running_var.copy_(values.var(1) + 0.1 * values.var(1).mean() + 1e-6)

    def set_scale(_: Any, inputs: Any, output: Any) -> Any:
        if done or not torch.is_tensor(output) or output.numel() < 2:
            return None
        done.append(True)
        shape = [-1] if isinstance(module, torch.nn.Linear) else [-1, 1, 1]
        bias = 0 if module.bias is None else module.bias.view(shape)
        spread = (output - bias).std().item()
        if not spread > 0:
            return None
        if _is_classifier(name, module):
            wanted = _SPREAD_OF_SCORES
        else:
            wanted = min(spread, _SPREAD_OF_SHIFTS) if _SHIFTS.search(name) else min(max(spread, 0.3), 2)
        module.weight *= wanted / spread
        return (output - bias) * (wanted / spread) + bias

    if getattr(module, "running_var", None) is not None:
        return module.register_forward_pre_hook(set_statistics)
    is_layer = isinstance(module, (torch.nn.Conv2d, torch.nn.ConvTranspose2d, torch.nn.Linear))
    return module.register_forward_hook(set_scale) if is_layer else None


def accept_inverted_boxes(model: Any) -> None:
    """An untrained model gives them, and only on a CPU do RoIAlign and the pasting of masks stop at that."""
    for module in model.modules():
        if type(module).__name__ == "RoIAlign":
            module.register_forward_pre_hook(_upright)
    for home in {base.__module__ for module in model.modules() for base in type(module).__mro__}:
        names = getattr(sys.modules.get(home), "__dict__", {})
        if "_do_paste_mask" in names:
            names["_do_paste_mask"] = functools.partial(_paste_anywhere, names["_do_paste_mask"])


def _paste_anywhere(paste: Any, *arguments: Any, **options: Any) -> Any:
    try:
        return paste(*arguments, **options)
    except RuntimeError:  # The box covers no pixel. On a GPU, mmdet always pastes into the whole image.
        return paste(*arguments[:4], **dict(options, skip_empty=False))


def _upright(_: Any, inputs: Any) -> Any:
    maps, rois = inputs
    return maps, torch.cat([rois[:, :3], torch.max(rois[:, 1:3], rois[:, 3:])], dim=1)
