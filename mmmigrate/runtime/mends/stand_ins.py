"""Modules that were compiled, written by an install, or are gone."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Callable, Mapping

from mmmigrate.knowledge.aliases import DROPPED_MODULES

_OF_MMCV = ("mmcv._ext", "mmcv._flow_warp_ext")
_FOR_EXPORT = "torch.onnx.symbolic_registry"  # mmdet 2.6 imports it as it starts.


class StandInFinder:
    """Stands last among the finders, so that whatever is really there wins."""

    def __init__(self, mmdet: str, extensions: Mapping[str, bool]) -> None:
        """`extensions` has those that the project compiles, by the last part of their names.

        Each with whether its kernels are the stock ones.
        """
        self._mmdet, self._extensions = mmdet, extensions

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if (
            name not in (*_OF_MMCV, "mmdet.version", "torch._six", _FOR_EXPORT, *DROPPED_MODULES)
            and name.rpartition(".")[2] not in self._extensions
        ):
            return None
        # A finder that came later, such as that of an editable install, may have the real one.
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        found = (finder.find_spec(name, path, target) for finder in later if hasattr(finder, "find_spec"))
        return next(filter(None, found), None) or ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name, content = module.__name__, vars(module)
        if name == "mmdet.version":
            content.update(__version__=self._mmdet, short_version=self._mmdet)
        elif name in DROPPED_MODULES:
            offered = vars(import_module(DROPPED_MODULES[name]))
            content.update((key, value) for key, value in offered.items() if not key.startswith("_"))
        elif name == _FOR_EXPORT:
            content.update(register_op=_refuse_export)
        elif name == "torch._six":
            from mmmigrate.runtime.mends.libraries import aliases_of

            content.update(aliases_of(name))
        else:
            content.update(self._operators(name), __getattr__=lambda function: _missing(name, function))

    def _operators(self, name: str) -> Mapping[str, Any]:
        if name in _OF_MMCV:
            from mmmigrate.runtime.ops import mmcv_ext

            return {key: value for key, value in vars(mmcv_ext).items() if not key.startswith("_")}
        from mmmigrate.runtime.ops.old_extensions import EXTENSIONS

        last = name.rpartition(".")[2]
        return EXTENSIONS.get(last, {}) if self._extensions[last] else {}


def _refuse_export(*args: Any, **kwargs: Any) -> None:
    raise NotImplementedError("mmcv 1.x exports to ONNX only with torch 1.12 or earlier.")


def _missing(module: str, function: str) -> Callable[..., Any]:
    if function.startswith("__"):
        raise AttributeError(function)

    def refuse(*args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(
            f"`{function}` is a compiled operator of `{module}`, and mmmigrate has no PyTorch version of it. "
            "Compile that extension into this environment, where it is then used."
        )

    return refuse
