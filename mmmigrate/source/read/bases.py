"""Which files a config inherits from."""

from __future__ import annotations

import ast
import importlib.util
import os

from mmmigrate.findings import MigrateError, Place
from mmmigrate.source.merge import BAD_BASE
from mmmigrate.source.read.base_folder import FETCH_STOCK, BaseFolder


def is_read_base(node: ast.stmt) -> bool:
    """Whether this is the `with read_base():` of mmengine's pure Python configs."""
    call = node.items[0].context_expr if isinstance(node, ast.With) else None
    return isinstance(call, ast.Call) and getattr(call.func, "id", None) == "read_base"


def own_base(name: str, child: str, at: Place) -> str:
    """The path that `name` means in the `_base_` of `child`."""
    package, _, inner = name.rpartition("::")
    if package:
        return os.path.join(_package_folder(package, at), ".mim", "configs", inner)
    return os.path.normpath(os.path.join(os.path.dirname(child), os.path.expanduser(name)))


def missing_base(name: str, path: str, at: Place, folder: BaseFolder | None) -> MigrateError:
    if folder:
        fix = "correct the path, or give the checkout that has it with --base-dir"
        return BAD_BASE.refusal(f"the base {name!r} is neither at {path} nor in {folder.root}", at, fix)
    fix = "correct the path; or, for a stock base, give `config` the old checkout with --base-dir, or run\n"
    fix += FETCH_STOCK
    message = f"the base {name!r} is missing: there is no file {path}"
    return MigrateError(BAD_BASE.error(message, at, fix).about(name))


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
