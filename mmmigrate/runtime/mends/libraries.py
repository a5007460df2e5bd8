"""What the standard library, numpy, Pillow and yapf have changed, and what has become slow with them."""

from __future__ import annotations

import builtins
import functools
import sys
from importlib import import_module
from typing import Any

from mmmigrate.knowledge.aliases import DROPPED_ALIASES


def aliases_of(module: str) -> dict[str, Any]:
    found = {}
    for old, new in DROPPED_ALIASES.items():
        if old.rpartition(".")[0] == module:
            home, _, name = new.rpartition(".")
            found[old.rpartition(".")[2]] = getattr(import_module(home) if home else builtins, name)
    return found


def restore_aliases(module: Any) -> None:
    """`np.int`, `collections.Sequence`, `Image.ANTIALIAS` and their kin are gone."""
    for name, value in aliases_of(module.__name__).items():
        vars(module).setdefault(name, value)


def restore_scalar_types(numpy: Any) -> None:
    """imgaug, which old releases of albumentations import, reads `np.sctypes`."""
    bits = {"int": (8, 16, 32, 64), "uint": (8, 16, 32, 64), "float": (16, 32, 64), "complex": (64, 128)}
    numpy.sctypes = {kind: [getattr(numpy, f"{kind}{n}") for n in sizes] for kind, sizes in bits.items()}


def accept_local_rank(argparse: Any) -> None:
    """The launcher of torch 2 passes `--local-rank`, and old scripts know only `--local_rank`."""
    if not any(word.startswith("--local-rank") for word in getattr(sys, "orig_argv", sys.argv)):
        return
    stock = argparse.ArgumentParser.parse_known_args

    @functools.wraps(stock)
    def parse(parser: Any, *args: Any, **kwargs: Any) -> Any:
        options = parser._option_string_actions
        if "--local_rank" in options:
            options.setdefault("--local-rank", options["--local_rank"])
        return stock(parser, *args, **kwargs)

    argparse.ArgumentParser.parse_known_args = parse


def infer_scope_quickly(registry: Any) -> None:
    """mmcv 1.3 and 1.4 search every loaded module for each registry, which takes seconds beside torch 2."""
    if hasattr(registry.Registry, "infer_scope"):
        registry.Registry.infer_scope = staticmethod(
            lambda: sys._getframe(2).f_globals["__name__"].partition(".")[0]
        )


def accept_verify(yapf_api: Any) -> None:
    """mmcv formats every config that it logs with `verify=True`, which yapf no longer takes."""
    stock = yapf_api.FormatCode

    @functools.wraps(stock)
    def format_code(*args: Any, verify: bool = False, **kwargs: Any) -> Any:
        return stock(*args, **kwargs)

    yapf_api.FormatCode = format_code
