"""The carried package around this folder. Its modules are imported when they are first needed.

A config then loads only the code that it uses, and a module that cannot be imported stops no other.
"""

from __future__ import annotations

import sys
from importlib import import_module
from types import ModuleType
from typing import Any, Mapping

NAME = __name__.partition(".")[0]
"""The package, and the scope of its types in a config."""


def carried(module: str) -> Any:
    return import_module(f"{NAME}.{module}")


def release() -> tuple[int, int]:
    """The release of MMDetection that the code is from."""
    major, minor = carried("index").RELEASE
    return major, minor


def is_early() -> bool:
    """Whether that is 0.6 or 1.x, whose labels count from 1 and whose boxes include their last pixel."""
    return release() < (2, 0)


def indexed(name: str) -> Any:
    """The function that the index has under this name, as 'module:function'."""
    module, _, function = getattr(carried("index"), name).partition(":")
    return getattr(carried(module), function)


def import_type(name: str) -> None:
    """Import the modules that register this type."""
    for module in carried("index").TYPES.get(name, ()):
        carried(module)


def export(package: str, names: Mapping[str, str]) -> None:
    """Give a package its `names` on first use. Each stands for 'module' or 'module:attribute'."""

    class Package(ModuleType):
        def __getattr__(self, name: str) -> Any:
            if name not in names:
                raise AttributeError(f"module {package!r} has no attribute {name!r}")
            module, _, attribute = names[name].partition(":")
            return getattr(import_module(module), attribute) if attribute else import_module(module)

        def __setattr__(self, name: str, value: Any) -> None:
            # Importing the module `accuracy` must not hide the function of that name.
            if not (isinstance(value, ModuleType) and ":" in names.get(name, "")):
                super().__setattr__(name, value)

    sys.modules[package].__class__ = Package
