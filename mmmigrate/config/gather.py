"""Which files a command means, and where each goes."""

from __future__ import annotations

import os
import re
from typing import Iterator, Sequence

from mmmigrate.config.embedded import refuse_script
from mmmigrate.config.options import require_config
from mmmigrate.files import read_bytes
from mmmigrate.findings import Progress
from mmmigrate.knowledge.settings import SETTINGS
from mmmigrate.source.read.config import Config, ConfigReader
from mmmigrate.source.text import MAX_FILE_BYTES, NOT_A_CONFIG

BORROWED = "_stock_"
"""The folder of the output that takes the bases found through `--base-dir`."""

# A script may well have a variable named `model`, but it does not make it a dict at the top level.
_LOOKS_LIKE_CONFIG = re.compile(
    rf"^\W{{0,3}}(?:_base_ *=|(?:{'|'.join(sorted(SETTINGS))}) *= *(?:dict\(|\{{))".encode(), re.MULTILINE
)
_LOOKS_LIKE_CODE = re.compile(rb"^(?:class \w|if __name__ ==)", re.MULTILINE)
# A child that is passed over would be left on bases that it no longer fits.
_INHERITS = re.compile(rb"^_base_ *=", re.MULTILINE)


def read_all(paths: Sequence[str], reader: ConfigReader, progress: Progress | None) -> list[Config]:
    """The named files, and the configs in the named folders."""
    files = []
    for path in paths:
        if os.path.isdir(path):
            found = list(_configs_in(path))
            if not found:
                raise NOT_A_CONFIG.refusal("there is no MMDetection config in this folder", path)
            files += found
        else:
            refuse_script(path)
            require_config(reader.read(path))
            files.append(path)
    configs = []
    for path in files:
        configs.append(reader.read(path))
        if progress and len(files) > 20:
            progress("Reading", len(configs), len(files))
    return list(dict.fromkeys(configs))


def _configs_in(folder: str) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (os.path.join(parent, name) for name in sorted(names) if name.endswith(".py")):
            if os.path.isfile(path) and looks_like_config(read_bytes(path, MAX_FILE_BYTES)):
                yield os.path.normpath(path)


def looks_like_config(content: bytes) -> bool:
    content = content.replace(b"\0", b"")
    is_code = _LOOKS_LIKE_CODE.search(content) and not _INHERITS.search(content)
    return bool(_LOOKS_LIKE_CONFIG.search(content)) and not is_code


def is_within(path: str, place: str) -> bool:
    path, place = os.path.abspath(path), os.path.abspath(place)
    return path == place or path.startswith(os.path.join(place, ""))


def common_folder(paths: Sequence[str]) -> str:
    absolute = [os.path.abspath(path) for path in paths]
    return os.path.commonpath([path if os.path.isdir(path) else os.path.dirname(path) for path in absolute])


def mirror(
    configs: Sequence[Config], named: Sequence[str], output: str, base_dir: str | None
) -> dict[Config, str]:
    """Where each config goes under `output`, keeping their places relative to each other."""

    def is_borrowed(config: Config) -> bool:
        is_named = any(is_within(config.path, path) for path in named)
        return base_dir is not None and not is_named and is_within(config.path, base_dir)

    root = common_folder([*named, *(config.path for config in configs if not is_borrowed(config))])
    return {
        config: os.path.join(output, BORROWED, os.path.relpath(config.path, base_dir))
        if is_borrowed(config)
        else os.path.join(output, os.path.relpath(config.path, root))
        for config in configs
    }
