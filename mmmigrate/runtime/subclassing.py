"""What the subclasses of mmdet's parts share: their scope, and ways to change one step of a stock method."""

from __future__ import annotations

import copy
import inspect
from types import FunctionType
from typing import Any, Callable, TypeVar

from mmmigrate.knowledge.compat import SCOPE

T = TypeVar("T")


def own_registry(registry: Any) -> Any:
    """The registry in which `registry` looks for the types that start with `mmmigrate.`."""
    # mmengine looks for a scope among the children of its own registries. mmcv 1.x has one level less.
    parent = registry.parent if type(registry).__module__.startswith("mmengine") else registry
    return parent.children.get(SCOPE) or type(parent)(parent.name, parent=parent, scope=SCOPE)


def registered(registry: Any) -> Callable[[T], T]:
    """Registers a class as `mmmigrate.` and its name."""

    def register(kind: T) -> T:
        own_registry(registry).register_module(module=kind)
        return kind

    return register


def with_names(method: Any, **names: Any) -> Any:
    """A copy of an undecorated method in which these global names mean something else."""
    stock = inspect.unwrap(method)
    scope = {**stock.__globals__, **names}
    return FunctionType(stock.__code__, scope, stock.__name__, stock.__defaults__, stock.__closure__)


def twin(part: T, **attributes: Any) -> T:
    """A copy that shares all with `part` but these attributes, which may hide a module's children."""
    other = copy.copy(part)
    vars(other).update(attributes)
    return other
