"""Finds a project's own mmdet from any folder, and mends modules as they are imported."""

from __future__ import annotations

import contextlib
import os
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import decode_source, spec_from_file_location
from types import CodeType, ModuleType
from typing import Any, Callable, Collection, Mapping, Sequence

_HERE = os.path.dirname(__file__)
_STANDARD_LIBRARY = os.path.join(os.path.dirname(os.__file__), "")
_OWN_PACKAGE = __name__.partition(".")[0]


class MendingFinder:
    """Stands first among the finders. It asks the others, and changes only how their modules are loaded."""

    def __init__(
        self, packages: Mapping[str, Sequence[str]], watched: Collection[str], mend: Callable[[str], None]
    ) -> None:
        """`packages` has, for each name, the folders that hold its files. The first folder lies on top."""
        self._packages, self._watched, self._mend = packages, watched, mend

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = self._in_layers(name)
        for finder in () if spec else sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                break
        if not spec:
            return None
        if type(spec.loader) is SourceFileLoader and spec.origin and is_old_code(name, spec.origin):
            spec.loader = _MendingLoader(name, spec.origin)
        if name in self._watched and spec.loader:
            spec.loader = _Watcher(spec.loader, self._mend)  # type: ignore[assignment]
        return spec

    def _in_layers(self, name: str) -> ModuleSpec | None:
        package, *inner = name.split(".")
        stems = [os.path.join(folder, *inner) for folder in self._packages.get(package, ())]
        for stem in stems:
            if os.path.isfile(file := os.path.join(stem, "__init__.py")):
                folders = list(filter(os.path.isdir, stems))
                return spec_from_file_location(name, file, submodule_search_locations=folders)
            if os.path.isfile(f"{stem}.py"):
                return spec_from_file_location(name, f"{stem}.py")
        return None


def is_old_code(name: str, file: str) -> bool:
    """A toolbox of OpenMMLab, or anything that pip did not install."""
    package = name.partition(".")[0]
    if package in (_OWN_PACKAGE, "mmmigrate", "mmengine", "torch", "torchvision"):
        return False
    return (
        package.startswith("mm") if f"-packages{os.sep}" in file else not file.startswith(_STANDARD_LIBRARY)
    )


class _MendingLoader(SourceFileLoader):
    """Keeps its bytecode here, so that none is left in the project and no other Python takes it up."""

    def source_to_code(self, data: Any, path: Any, *args: Any, **kwargs: Any) -> CodeType:  # type: ignore[override]
        from mmmigrate.runtime.mends.source import mended

        with contextlib.suppress(SyntaxError, ValueError):  # Python reports those better.
            data = mended(decode_source(data))
        return super().source_to_code(data, path, *args, **kwargs)

    def get_data(self, path: str) -> bytes:
        return super().get_data(_kept_here(path))

    def set_data(self, path: str, data: Any, *, _mode: int = 0o666) -> None:
        super().set_data(_kept_here(path), data, _mode=_mode)


def _kept_here(path: str) -> str:
    if not path.endswith(".pyc"):
        return path
    return os.path.join(_HERE, "__pycache__", os.path.splitdrive(os.path.abspath(path))[1].lstrip(os.sep))


class _Watcher:
    """A loader that has a module mended once it has run."""

    def __init__(self, loader: Any, mend: Callable[[str], None]) -> None:
        self._loader, self._mend = loader, mend

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        assert module.__spec__
        module.__spec__.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        self._mend(name)
