"""The type `mmmigrate.Exact`: it builds a part, and gives that and all inside it their exact subclasses.

mmdet's own classes and registries stay as they are, so other configs in the process are not affected.
"""

from __future__ import annotations

import copy
from functools import lru_cache
from importlib import import_module
from typing import Any, Iterator

import torch

from mmmigrate.runtime.adapters import installed_release
from mmmigrate.runtime.exact import cascade, parts
from mmmigrate.runtime.exact.selection import nms_as_in_1x
from mmmigrate.runtime.subclassing import own_registry

_RELEASE = import_module(f"mmmigrate.runtime.exact.v{installed_release().major}")
_OVERRIDES = {**parts.OVERRIDES, **_RELEASE.OVERRIDES}
# The attributes under which mmdet keeps parts that are not torch modules.
_HELD = (
    *("bbox_coder", "anchor_coder", "prior_generator", "iou_calculator", "resize"),
    *("assigner", "bbox_assigner", "ga_assigner", "init_assigner", "refine_assigner"),
)


def subclass(kind: Any, override: Any = None) -> Any:
    """`kind` with `override`, or with the override of its nearest base that has one."""
    override = override or next((_OVERRIDES[base] for base in kind.__mro__ if base in _OVERRIDES), None)
    return kind if override is None or issubclass(kind, override) else _combined(kind, override)


@lru_cache(maxsize=None)
def _combined(kind: Any, override: Any) -> type:
    stock = next(base for base in kind.__mro__ if base.__module__.startswith(("mmdet.", "mmcv.")))
    # The methods of a user's subclass stay in front, as they stood in front of those of 1.x.
    bases = (override, kind) if stock is kind else (kind, subclass(stock, override))

    def reduce(self: Any, protocol: int) -> Any:
        return (_blank, (kind, override), *object.__reduce_ex__(self, 2)[2:])

    # mmdet's initialisers and logs go by the name of a class.
    return type(kind.__name__, bases, {"__module__": __name__, "__reduce_ex__": reduce})


def _blank(kind: type, override: type) -> Any:
    """Where unpickling starts, since a class that is made here cannot be imported."""
    return object.__new__(subclass(kind, override))


def _inside(part: Any) -> Iterator[Any]:
    yield part
    inner = list(part.children()) if isinstance(part, torch.nn.Module) else []
    for held in (getattr(part, "__dict__", {}).get(name) for name in _HELD):
        inner += held if isinstance(held, list) else [held] if held is not None else []
    for one in inner:
        yield from _inside(one)


def _make_exact(whole: Any) -> None:
    for part in list(_inside(whole)):
        if subclass(part.__class__) is not part.__class__:
            part.__class__ = subclass(part.__class__)
        for head in cascade.refining_heads(part):
            head.__class__ = subclass(head.__class__, cascade.RefiningHead)
            head.add_background_rows()
        settings = getattr(part, "test_cfg", None)
        if isinstance(settings, dict) and isinstance(settings.get("nms"), dict):
            settings["nms"] = nms_as_in_1x(settings["nms"])


def _builder(registry: Any) -> type:
    class Exact:
        def __new__(cls, *, of: Any, **arguments: Any) -> Any:
            kind = registry.get(of) if isinstance(of, str) else of
            if kind is None:
                raise KeyError(f"{of} is not in the {registry.name} registry")
            if "test_cfg" in arguments:
                arguments["test_cfg"] = copy.deepcopy(arguments["test_cfg"])
            part = (subclass(kind) if isinstance(kind, type) else kind)(**arguments)
            _make_exact(part)
            return part

    return Exact


def register() -> None:
    for registry in _RELEASE.REGISTRIES:
        own_registry(registry).register_module(module=_builder(registry), force=True)
