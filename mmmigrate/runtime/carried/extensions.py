"""The modules that the old project compiled."""

from __future__ import annotations

from importlib import import_module
from importlib.util import find_spec
from typing import Any, Callable

from . import package


def functions_of(module: str, is_known: bool) -> Callable[[str], Any]:
    """The `__getattr__` for a module that stands in for the extension of its name.

    A build that is installed under that name is used. Without one, a known extension runs in PyTorch.
    """
    name = module.rpartition(".")[2]

    def find(function: str) -> Any:
        if function.startswith("__"):
            raise AttributeError(function)
        if getattr(find_spec(name), "origin", None):  # An environment's own stand-in has no file.
            return getattr(import_module(name), function)

        def refuse(*args: Any, **kwargs: Any) -> Any:
            raise NotImplementedError(
                f"`{function}` is a compiled operator of `{name}`, which has no PyTorch version. Build that "
                f"extension for this torch, and put it into {module.rpartition('.')[0].replace('.', '/')}/."
            )

        known = package.carried("adapters.ops.old_extensions").EXTENSIONS[name] if is_known else {}
        return vars(import_module(module)).setdefault(function, known.get(function, refuse))

    return find
