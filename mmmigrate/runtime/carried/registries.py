"""Registries as mmcv 1.x had them. They are private, since 3.x has other classes under the same names."""

from __future__ import annotations

from typing import Any, Callable, Dict

import mmengine.registry

from . import new_types, package
from .base_module import Sequential


def build_from_cfg(cfg: Any, registry: Registry, default_args: Any = None) -> Any:
    arguments = cfg.copy()
    for name, value in (default_args or {}).items():
        arguments.setdefault(name, value)
    if "type" not in arguments:
        raise KeyError(f"a `type` of the {registry.name} registry is missing in {cfg}")
    kind = arguments.pop("type")
    if isinstance(kind, str):
        if kind.startswith(f"{package.NAME}."):
            # Carried code has read a migrated config, such as a teacher's.
            arguments.pop("data_preprocessor", None)
        if kind not in registry and (new := new_types.build(kind, registry.name, arguments)) is not None:
            return new
        kind = registry.require(kind)
    return kind(**arguments)


def build_model_from_cfg(cfg: Any, registry: Registry, default_args: Any = None) -> Any:
    if not isinstance(cfg, list):
        return build_from_cfg(cfg, registry, default_args)
    return Sequential(*(build_from_cfg(one, registry, default_args) for one in cfg))


class _OnDemand(Dict[str, Any]):
    """Imports a type's module when it is asked for. The builders of 0.6 look into this table themselves."""

    def __contains__(self, name: Any) -> bool:
        package.import_type(name)
        return super().__contains__(name)

    def __getitem__(self, name: str) -> Any:
        package.import_type(name)
        return super().__getitem__(name)


class Registry:
    def __init__(
        self,
        name: str,
        build_func: Callable[..., Any] | None = None,
        parent: Registry | None = None,
        scope: str | None = None,
        inherits: Any = None,
    ) -> None:
        """`inherits` is the registry of mmengine that has what mmcv 1.x put into this one."""
        self.name, self.parent, self.scope = name, parent, scope
        self.build_func: Callable[..., Any] = build_func or (parent.build_func if parent else build_from_cfg)
        self._inherits = inherits
        self.module_dict = _OnDemand()
        self._module_dict = self.module_dict
        self._ranks: dict[str, tuple[bool, bool]] = {}

    def __len__(self) -> int:
        return len(self.module_dict)

    def __bool__(self) -> bool:
        return True

    def __contains__(self, key: str) -> bool:
        return self.get(key) is not None

    def get(self, key: str) -> Any:
        scope, _, name = key.rpartition(".")
        if scope not in ("", "mmdet", package.NAME):
            return mmengine.registry.MODELS.get(key.replace("mmcls.", "mmpretrain."))
        if name in self.module_dict:
            return self.module_dict[name]
        wider = self.parent if self._inherits is None else self._inherits
        return None if wider is None else wider.get(name)

    def require(self, key: str) -> Any:
        found = self.get(key)
        if found is None:
            raise KeyError(
                f"{key} is not in the {self.name} registry of the carried code. If it is new, name its "
                "module in `custom_imports`. If the old project had it, name it in a config there and move "
                "again: a stock type goes along only with a config that uses it."
            )
        return found

    def build(self, *args: Any, **kwargs: Any) -> Any:
        return self.build_func(*args, **kwargs, registry=self)

    def register_module(self, name: Any = None, force: bool = False, module: Any = None) -> Any:
        if callable(name):  # The decorator without brackets.
            name, module = None, name

        def register(value: Any) -> Any:
            self._register_module(value, name, force)
            return value

        return register if module is None else register(module)

    def _register_module(self, module: Any, module_name: Any = None, force: bool = False) -> None:
        names = module_name or module.__name__
        # Modules are imported on demand, so a replacement may come before what it replaces.
        rank = force, not module.__module__.startswith(f"{package.NAME}.mmdet.")
        for name in [names] if isinstance(names, str) else names:
            if rank >= self._ranks.get(name, rank):
                self.module_dict[name], self._ranks[name] = module, rank


MODELS = Registry("model", build_model_from_cfg)
LAYERS = Registry("layer", inherits=mmengine.registry.MODELS)
"""Convolutions, norms, activations, plugins and the parts of transformers, which mmcv builds itself."""
HOOKS = Registry("hook")
OPTIMIZERS = Registry("optimizer", inherits=mmengine.registry.OPTIMIZERS)
OPTIMIZER_BUILDERS = Registry("optimizer builder")
UNUSED = Registry("unused")
"""Takes what no config of 3.x can name: runners, and the types meant for other toolboxes."""
