"""Configs that were meant to be copied into a checkout of mmdet, or to stand beside one."""

from __future__ import annotations

import importlib.util
import os
import sys
from typing import Any


def _stock_config(missing: str) -> str | None:
    """The one at that place among the configs of the mmdet in use."""
    _, is_config, inner = os.path.abspath(missing).rpartition(f"{os.sep}configs{os.sep}")
    spec = importlib.util.find_spec("mmdet") if is_config else None
    for package in (spec and spec.submodule_search_locations) or ():
        for folder in (os.path.dirname(package), os.path.join(package, ".mim")):
            if os.path.isfile(path := os.path.join(folder, "configs", inner)):
                return path
    return None


def find_stock_configs(mmcv: Any) -> None:
    """A config that the project lacks is taken from mmdet's own, and the log says so."""
    read = mmcv.Config._file2dict

    def file_to_dict(filename: Any, *args: Any, **kwargs: Any) -> Any:
        if not os.path.lexists(os.path.expanduser(filename)) and (
            stock := _stock_config(os.fspath(filename))
        ):
            sys.stderr.write(f"mmmigrate: there is no {os.path.normpath(filename)}, so this is {stock}\n")
            filename = stock
        return read(filename, *args, **kwargs)

    mmcv.Config._file2dict = staticmethod(file_to_dict)
