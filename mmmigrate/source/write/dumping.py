"""Variables that would break `cfg.dump()`, which mmdet's tools/train.py calls.

mmcv and mmengine take every variable but a module or a Python function for a setting, and write its `repr`.
"""

from __future__ import annotations

import ast
from typing import Any, Iterable, Iterator

from mmmigrate.source.read.config import Config
from mmmigrate.source.read.names import names_bound
from mmmigrate.source.read.values import Function, Imported, Lazy, Unfollowed
from mmmigrate.source.tree import Opaque, opaque_values

_PYTHON_FUNCTIONS = ("copy.", "os.path", "os.getenv", "glob.", "json.")
_MAKE_OBJECTS = frozenset({"open", "now", "today", "map", "filter", "zip", "enumerate", "partial", "compile"})


def undumpable(files: Iterable[Config]) -> Iterator[str]:
    for file in files:
        modules = {
            name
            for node in ast.walk(file.source.module)
            if isinstance(node, ast.Import)
            for name in names_bound(node)
        }
        for name, value in file.variables.items():
            if not (name.startswith("__") or name in modules or isinstance(value, Function)) and any(
                _is_object(name, one, file.source.module) for one in opaque_values(value)
            ):
                yield name


def _is_object(name: str, value: Any, module: ast.Module) -> bool:
    """Whether an unknown value is probably not plain data."""
    if isinstance(value, Imported):
        return not value.dotted.startswith(_PYTHON_FUNCTIONS) and not _is_used_as_data(name, module)
    if isinstance(value, Unfollowed):
        return any(_binds_object(name, node, module) for node in ast.walk(value.statement))
    if isinstance(value, Opaque) and value.node in value.inputs:
        return isinstance(value.inputs[value.node], (Function, Lazy))
    return isinstance(value, Lazy) or _makes_object(value.node)


def _binds_object(name: str, node: ast.AST, module: ast.Module) -> bool:
    if not isinstance(node, (ast.ClassDef, ast.withitem, ast.ImportFrom, ast.Assign)):
        return False
    if name not in names_bound(node):
        return False
    if isinstance(node, ast.ImportFrom):
        return not _is_used_as_data(name, module)
    return not isinstance(node, ast.Assign) or _makes_object(node.value)


def _makes_object(node: ast.expr) -> bool:
    if isinstance(node, ast.Call):
        callee = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        return callee in _MAKE_OBJECTS or _is_class_name(callee)
    return isinstance(node, (ast.Lambda, ast.GeneratorExp))


def _is_class_name(name: str) -> bool:
    return name[:1].isupper() and not name.isupper()


def _is_used_as_data(name: str, module: ast.Module) -> bool:
    """What is imported may be a constant that other code reads from the config."""
    nodes = list(ast.walk(module))
    uses = {node for node in nodes if isinstance(node, ast.Name) and node.id == name}
    as_code = {node.func for node in nodes if isinstance(node, ast.Call)}
    as_code |= {node.value for node in nodes if isinstance(node, ast.Attribute)}
    is_constant = name.isupper() or (bool(uses) and as_code.isdisjoint(uses))
    return is_constant and not _is_class_name(name) and name != "environ"
