"""Which files a config inherits from."""

from __future__ import annotations

import ast
import importlib.util
import os
from pathlib import PurePosixPath

from mmmigrate.findings import Place
from mmmigrate.source.merge import BAD_BASE


def is_read_base(node: ast.stmt) -> bool:
    """Whether this is the `with read_base():` of mmengine's pure Python configs."""
    call = node.items[0].context_expr if isinstance(node, ast.With) else None
    return isinstance(call, ast.Call) and getattr(call.func, "id", None) == "read_base"


def find_base(name: str, child: str, at: Place, base_dir: str | None) -> str:
    """The file that `name` means in the `_base_` of `child`."""
    package, _, inner = name.rpartition("::")
    if package:
        path = os.path.join(_package_folder(package, at), ".mim", "configs", inner)
    else:
        path = os.path.normpath(os.path.join(os.path.dirname(child), os.path.expanduser(name)))
    if os.path.isfile(path):
        return path
    if base_dir:
        parts = [part for part in PurePosixPath(inner.replace("\\", "/")).parts if part not in ("..", "/")]
        for start in range(len(parts)):
            for folder in (base_dir, os.path.join(base_dir, "configs")):
                if os.path.isfile(found := os.path.normpath(os.path.join(folder, *parts[start:]))):
                    return found
        if len(parts) == 1 and len(found_all := _files_named(parts[0], base_dir)) == 1:
            return found_all[0]
        raise BAD_BASE.refusal(f"the base {name!r} is neither at {path} nor in {base_dir}", at)
    fix = "correct the path; or, for a stock base, give `config` the old checkout with --base-dir FOLDER"
    raise BAD_BASE.refusal(f"the base {name!r} is missing: there is no file {path}", at, fix)


def _files_named(name: str, folder: str) -> list[str]:
    return [os.path.join(parent, name) for parent, _, files in os.walk(folder) if name in files]


def find_imported_base(node: ast.ImportFrom, child: str, at: Place) -> str:
    parts = (node.module or "").split(".")
    if node.level:
        folder = os.path.join(os.path.dirname(child), *[".."] * (node.level - 1))
    else:
        folder = _package_folder(parts.pop(0), at)
    path = os.path.normpath(os.path.join(folder, *parts)) + ".py"
    if not os.path.isfile(path):
        raise BAD_BASE.refusal(f"the base {node.module} is missing: there is no file {path}", at)
    return path


def _package_folder(package: str, at: Place) -> str:
    # For a name without dots, this imports nothing.
    spec = importlib.util.find_spec(package) if package.isidentifier() else None
    if spec is None or not spec.submodule_search_locations:
        fix = f"run mmmigrate in the environment that has {package}"
        raise BAD_BASE.refusal(f"a base is in the package {package}, which is not installed", at, fix)
    return next(iter(spec.submodule_search_locations))
