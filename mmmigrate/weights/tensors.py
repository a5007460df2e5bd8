"""The part that needs torch: loading a checkpoint's tensors, carrying out a plan, and saving."""

from __future__ import annotations

import inspect
import types
import warnings
from collections import OrderedDict
from typing import Any, Mapping

from mmmigrate.files import atomic_output
from mmmigrate.findings import Code, PathLike
from mmmigrate.knowledge.requirements import WEIGHTS_ONLY_TORCH, parse_version, within
from mmmigrate.weights.formats import DAMAGED, open_archive
from mmmigrate.weights.match import COUNTER, LoadPlan, Move
from mmmigrate.weights.memory import is_out_of_memory
from mmmigrate.weights.unpickle import Pickler, Stored

NEEDS_TORCH = Code("needs-torch", "The command reads or writes tensors, and torch is not installed.")


def import_torch() -> Any:
    try:
        import torch
    except ImportError as error:
        fix = "run this where mmdet is installed, or `pip install torch`; `weights explain` needs neither"
        raise NEEDS_TORCH.refusal(f"converting tensors needs torch: {error}", fix=fix) from None
    return torch


def loads_weights_only() -> bool:
    """Whether the installed `torch.load` takes nothing but tensors and built-in types, unless told to."""
    version = parse_version(import_torch().__version__)
    return version is not None and within(version, WEIGHTS_ONLY_TORCH)


def load(path: PathLike) -> Any:
    """What `torch.load` would give on the CPU, without running anything that the file names."""
    torch = import_torch()
    with open_archive(path) as archive, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch warns of each use of its quantized types.
        storages: dict[str, Any] = {}

        def tensor(stored: Stored) -> Any:
            storage = stored.storage
            if storage.key not in storages:
                storages[storage.key] = _vector(bytearray(archive.data(storage)), storage.dtype)
            values = storages[storage.key].as_strided(stored.shape, stored.stride, stored.start)
            if len(stored.quantizer) == 3:
                scales, zeros, axis = stored.quantizer
                scales, zeros = torch.as_tensor(scales, dtype=torch.float64), torch.as_tensor(zeros)
                return torch._make_per_channel_quantized_tensor(values, scales, zeros, axis)
            return (
                torch._make_per_tensor_quantized_tensor(values, *stored.quantizer)
                if stored.quantizer
                else values
            )

        return archive.rebuild(tensor)


def _vector(data: bytearray, dtype: str) -> Any:
    torch = import_torch()
    if not data:
        return torch.empty(0, dtype=getattr(torch, dtype))
    if hasattr(torch, "frombuffer"):
        return torch.frombuffer(data, dtype=getattr(torch, dtype))
    import numpy  # torch before 1.10

    return torch.from_numpy(numpy.frombuffer(data, dtype))


def carry_out(plan: LoadPlan, state: Mapping[str, Any]) -> OrderedDict[str, Any]:
    """A new state dict with the model's keys, in the model's order. `state` is not changed."""
    converted: OrderedDict[str, Any] = OrderedDict()
    for key in plan.target.shapes:
        if key in plan.moves:
            value = moved(plan.moves[key], state[plan.moves[key].source], plan.dequantize)
            if value is not None:  # A packed layer may have no bias.
                converted[key] = value
        elif key in plan.zeros:
            weight = state[plan.moves[plan.zeros[key]].source]
            converted[key] = weight.new_zeros(weight.shape[:1])
        elif key.endswith(COUNTER) and key[: -len(COUNTER)] + "running_mean" in plan.moves:
            converted[key] = import_torch().tensor(0)
    return converted


def moved(move: Move, value: Any, dequantize: bool = False) -> Any:
    if move.part is not None:
        if not isinstance(value, tuple) or len(value) != 2:
            raise DAMAGED.refusal(f"{move.source} is not the pair of a weight and a bias")
        value = value[move.part]
    if dequantize and getattr(value, "is_quantized", False):
        value = value.dequantize()
    return move.change.apply(value) if move.change else value


def save(checkpoint: Mapping[str, Any], path: PathLike) -> None:
    """Write in torch's older format, which every release of torch reads."""
    torch = import_torch()
    pickle = types.ModuleType("pickle")
    vars(pickle).update(
        Pickler=Pickler, dump=lambda value, file, protocol: Pickler(file, protocol).dump(value)
    )
    switch = "_use_new_zipfile_serialization"
    options = {switch: False} if switch in inspect.signature(torch.save).parameters else {}
    with atomic_output(path) as file:
        try:
            torch.save(checkpoint, file, pickle_module=pickle, **options)
        except RecursionError:
            raise DAMAGED.refusal("the checkpoint's meta is nested too deeply to be written", path) from None
        except RuntimeError as error:  # torch writes tensors in C++, and reports a full disk so.
            raise (MemoryError() if is_out_of_memory(error) else OSError(str(error))) from None
