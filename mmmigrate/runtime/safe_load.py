"""`torch.load` for ordinary checkpoints, training state included, that runs no code which a file names.

This file stands alone, and can be copied: it needs only the standard library and torch.
"""

from __future__ import annotations

import contextlib
import importlib
import inspect
import os
import pickle
import types
import zipfile
from collections import OrderedDict
from typing import Any, ClassVar

import torch

_NAMES = {
    "builtins": "bytearray bytes complex dict float frozenset int list range set slice",
    "collections": "Counter OrderedDict defaultdict deque",
    "argparse": "Namespace",
    "types": "SimpleNamespace",
    "datetime": "date datetime time timedelta timezone",
    "decimal": "Decimal",
    "pathlib": "PosixPath PurePosixPath PureWindowsPath",
    "numpy": "dtype",
    "torch": "Size Tensor device per_channel_affine per_channel_affine_float_qparams per_tensor_affine",
    "torch.nn.parameter": "Parameter",
    "torch.torch_version": "TorchVersion",
    "torch._tensor": "_rebuild_from_type_v2",
    "torch._utils": """_rebuild_parameter _rebuild_parameter_with_state _rebuild_qtensor _rebuild_tensor
        _rebuild_tensor_v2 _rebuild_tensor_v3""",
    "mmengine.logging.history_buffer": "HistoryBuffer",
    "mmengine.optim.scheduler.param_scheduler": "OneCycleParamScheduler",
}
# Where their package is not installed, these become plain dicts.
_DICTS = {
    "mmengine.config.config": "Config ConfigDict",
    "mmcv.utils.config": "Config ConfigDict",
    "addict.addict": "Dict",
    "easydict": "EasyDict",
    "yacs.config": "CfgNode",
}
_NUMPY = {"multiarray": "scalar", "numeric": "_frombuffer"}
# mmengine saves references to these methods. Any other use of getattr could reach anything.
_METHODS = {
    "HistoryBuffer": "current max mean min",
    "OneCycleParamScheduler": "_annealing_cos _annealing_linear",
}
# torch's first format, a tar archive, names these.
_TENSORS = ("FloatTensor", "DoubleTensor", "HalfTensor", "LongTensor", "IntTensor", "ByteTensor")
_OLD_NAMES = {"xrange": "range", "long": "int", "WindowsPath": "PureWindowsPath"}
_OLD_MODULES = {"__builtin__": "builtins", "pathlib._local": "pathlib"}


class UnsafeCheckpoint(pickle.UnpicklingError):
    """The file asks for something that a checkpoint has no need of."""


def safe_load(file: Any, map_location: Any = None, **_: Any) -> Any:
    """What `torch.load` gives for a path or a binary file. Its other options are accepted, and ignored."""
    with contextlib.ExitStack() as stack:
        if isinstance(file, (str, os.PathLike)):
            file = stack.enter_context(open(file, "rb"))
        start = file.tell()
        if file.read(2) == b"PK" and any(
            "constants.pkl" in n.lower() for n in zipfile.ZipFile(file).namelist()
        ):
            raise _unsafe("a TorchScript program")  # torch would hand it to its interpreter.
        file.seek(start)
        load: Any = torch.serialization.load
        options = {"weights_only": False} if "weights_only" in inspect.signature(load).parameters else {}
        return load(file, map_location, _RESTRICTED_PICKLE, **options)


def _unsafe(what: str) -> UnsafeCheckpoint:
    return UnsafeCheckpoint(f"the file names `{what[:200]}`, which loading would run, so it is not loaded")


class _Settings(OrderedDict):  # type: ignore[type-arg]
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*(one for one in arguments if isinstance(one, dict)))

    def __setstate__(self, state: Any) -> None:
        if not self:
            self.update(state[0] if isinstance(state, tuple) else state)

    def __reduce__(self) -> Any:
        return OrderedDict, (list(self.items()),)


def _method(owner: Any, name: str) -> Any:
    if not isinstance(owner, type) or name not in _METHODS.get(owner.__name__, "").split():
        raise _unsafe("builtins.getattr")
    return getattr(owner, name)


class _Unpickler(pickle._Unpickler):
    dispatch: ClassVar[dict[int, Any]] = dict(pickle._Unpickler.dispatch)
    stack: list[Any]

    def find_class(self, module: str, name: str) -> Any:
        module, name = _OLD_MODULES.get(module, module), _OLD_NAMES.get(name, name)
        package, _, inner = module.rpartition(".")
        if (module, name) == ("builtins", "getattr"):
            return _method
        if (module, name) == ("_codecs", "encode"):
            return lambda text, _: str.encode(text, "latin1")
        if (module, name) == ("numpy", "ndarray"):
            return (
                None  # Called on a buffer it would read pointers. It is only an argument of `_reconstruct`.
            )
        if package in ("numpy.core", "numpy._core") and name == "_reconstruct":
            return lambda *_: importlib.import_module("numpy").empty(0, "b")
        if package in ("numpy.core", "numpy._core") and name == _NUMPY.get(inner):
            is_old = importlib.import_module("numpy").__version__.startswith("1.")
            return getattr(importlib.import_module(f"numpy.{'core' if is_old else '_core'}.{inner}"), name)
        if name in _DICTS.get(module, "").split():
            with contextlib.suppress(ImportError):
                return getattr(importlib.import_module(module), name)
            return _Settings
        found = vars(torch).get(name) if module == "torch" else None
        if isinstance(found, torch.dtype) or (isinstance(found, type) and name.endswith("Storage")):
            return found
        if name in _NAMES.get(module, "").split() or (module in ("torch", "torch.cuda") and name in _TENSORS):
            return getattr(importlib.import_module(module), name)
        for one in getattr(torch.serialization, "get_safe_globals", list)():
            if isinstance(one, type) and (one.__module__, one.__qualname__) == (module, name):
                return one
        raise _unsafe(f"{module}.{name}")

    def _build(self) -> None:
        target, state = self.stack[-2:]
        if isinstance(target, (type, types.FunctionType)):
            raise _unsafe(f"a change to {target.__name__}")
        # With other fields or flags, numpy would take bytes of the file for pointers.
        is_dtype = any(
            kind.__name__ == "dtype" and kind.__module__ == "numpy" for kind in type(target).__mro__
        )
        if is_dtype and (any(state[2:5]) or bool(state[7] & 1) != target.hasobject):
            raise _unsafe("a numpy.dtype with fields")
        super().load_build()  # type: ignore[misc]

    dispatch[pickle.BUILD[0]] = _build


_RESTRICTED_PICKLE = types.ModuleType("restricted_pickle")
vars(_RESTRICTED_PICKLE).update(
    Unpickler=_Unpickler, load=lambda file, **options: _Unpickler(file, **options).load()
)
