"""Where the hook attaches to mmcv, mmengine and mmdet."""

from __future__ import annotations

import contextlib
import copy
import functools
import sys
from contextvars import ContextVar
from typing import Any, Callable, Iterator

from mmmigrate.runtime.adapters import adapter
from mmmigrate.runtime.hook import backbones, loading, reads, resuming
from mmmigrate.runtime.hook import options as hook_options
from mmmigrate.runtime.restricted import restricted_loading

_prefix: ContextVar[str] = ContextVar("prefix", default="")
_served: ContextVar[Any] = ContextVar("served", default=None)
"""A checkpoint that the next read returns in place of its file."""


@functools.lru_cache(maxsize=None)
def install() -> None:
    checkpoints = adapter().checkpoints
    from mmdet.models import backbones as stock_backbones

    _wrap(adapter().Config, "__init__", _make_config)
    _wrap(checkpoints.CheckpointLoader, "load_checkpoint", _read)
    _wrap(adapter().first_weights_initialiser(), "__call__", _initialise)
    _rebind(checkpoints, "load_state_dict", _load)
    for runner in adapter().RUNNERS:
        _wrap(runner, "resume", resuming.resume)
        if hasattr(runner, "load_or_resume"):
            _wrap(runner, "load_or_resume", resuming.load_or_resume)
    if adapter().EMA_HOOK:
        _wrap(adapter().EMA_HOOK, "after_load_checkpoint", _start_average)
    for name, loader in backbones.OWN_LOADERS.items():
        if hasattr(getattr(stock_backbones, name, None), "init_weights"):
            start = functools.partial(_start_backbone, loader)
            _wrap(getattr(stock_backbones, name), "init_weights", start)
            _wrap(getattr(stock_backbones, name), "__init__", _make_backbone)


def _wrap(owner: Any, name: str, replacement: Callable[..., Any]) -> None:
    """Have `replacement` called in place of a function, with that function as its first argument."""
    stock = getattr(owner, name)
    is_bound = hasattr(stock, "__func__")
    function = stock.__func__ if is_bound else stock

    @functools.wraps(function)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        return replacement(function, *arguments, **keywords)

    setattr(owner, name, classmethod(wrapper) if is_bound else wrapper)


def _rebind(home: Any, name: str, replacement: Callable[..., Any]) -> None:
    """Wrap a function in its module, and in each that has already imported it by name."""
    stock = getattr(home, name)
    _wrap(home, name, replacement)
    for module in list(sys.modules.values()):
        if getattr(module, "__dict__", {}).get(name) is stock:
            setattr(module, name, getattr(home, name))


@contextlib.contextmanager
def _setting(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def _make_config(stock: Any, config: Any, *arguments: Any, **keywords: Any) -> None:
    stock(config, *arguments, **keywords)
    hook_options.notice_config(config)


def _read(stock: Any, loader: Any, filename: Any, *arguments: Any, **keywords: Any) -> Any:
    if _served.get() is not None:
        return _served.get()
    with restricted_loading():
        checkpoint = stock(loader, filename, *arguments, **keywords)
    reads.remember(checkpoint, str(filename))
    return checkpoint


def _load(stock: Any, module: Any, state_dict: Any, strict: bool = False, logger: Any = None) -> Any:
    return loading.load(stock, module, state_dict, strict, logger, _prefix.get())


def _initialise(stock: Any, initialiser: Any, module: Any) -> None:
    """`Pretrained` would cut the keys down to its prefix before they could be matched."""
    prefix = initialiser.prefix
    whole = copy.copy(initialiser)
    whole.prefix = None
    with _setting(_prefix, prefix.rstrip(".") + "." if prefix else ""):
        stock(whole, module)


def _start_average(stock: Any, hook: Any, runner: Any, checkpoint: Any) -> None:
    """mmengine's EMAHook loads a deep copy, which no longer shows what file it came from."""
    if "ema_state_dict" in checkpoint and runner._resume:
        stock(hook, runner, checkpoint)
    else:
        state = checkpoint.get("state_dict", checkpoint)
        adapter().checkpoints.load_state_dict(hook.ema_model.module, state, strict=hook.strict_load)


def _make_backbone(stock: Any, backbone: Any, *arguments: Any, **keywords: Any) -> None:
    """Swin forgets its `pretrained`, and trains from noise."""
    stock(backbone, *arguments, **keywords)
    if isinstance(keywords.get("pretrained"), str):
        backbone.init_cfg = dict(type="Pretrained", checkpoint=keywords["pretrained"])


def _start_backbone(loader: backbones.OwnLoader, stock: Any, backbone: Any) -> None:
    if not isinstance(backbone.init_cfg, dict) or "checkpoint" not in backbone.init_cfg:
        stock(backbone)
        return
    checkpoint = backbones.prepared(loader, backbone)
    backbone.init_cfg = adapter().Config(dict(entry=backbone.init_cfg)).entry  # It is read by attribute.
    converts, backbone.convert_weights = getattr(backbone, "convert_weights", False), False
    try:
        with _setting(_served, checkpoint):
            stock(backbone)
    finally:
        backbone.convert_weights = converts
