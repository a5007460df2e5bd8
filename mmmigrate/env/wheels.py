"""Makes wheels of Python files, with no build tools.

mmcv's own build compiles, and no longer runs on today's Python and setuptools. So pip is given this file in
place of `setuptools.build_meta`: it finds and unpacks the archive as ever, and `build_wheel` packs it.
That is why this file imports only the standard library.
"""

from __future__ import annotations

import base64
import email.parser
import hashlib
import os
import re
import sys
import zipfile
from pathlib import Path
from typing import Any, Iterable, Mapping

STARTER = "mmmigrate_env"
"""The package that holds the operators and the mends. Importing it turns them on."""

_WHEEL = b"Wheel-Version: 1.0\nGenerator: mmmigrate\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
_NOT_PYTHON = re.compile(r"/csrc/|\.(c|cc|cpp|cu|cuh|h|hpp|pyx|pyc)$")


def write_wheel(
    folder: str,
    name: str,
    version: str,
    files: Mapping[str, bytes],
    requires: Iterable[str] = (),
    commands: Mapping[str, str] | None = None,
) -> str:
    stem = f"{name.replace('-', '_')}-{version}"
    headers = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {one}" for one in requires)]
    scripts = "".join(f"{command} = {target}\n" for command, target in (commands or {}).items())
    contents = {
        **files,
        f"{stem}.dist-info/METADATA": "\n".join(["Metadata-Version: 2.1", *headers, ""]).encode(),
        f"{stem}.dist-info/WHEEL": _WHEEL,
        f"{stem}.dist-info/entry_points.txt": f"[console_scripts]\n{scripts}".encode(),
    }
    record = "".join(f'"{file}",sha256={_digest(data)},{len(data)}\n' for file, data in contents.items())
    contents[f"{stem}.dist-info/RECORD"] = f"{record}{stem}.dist-info/RECORD,,\n".encode()
    path = os.path.join(folder, f"{stem}-py3-none-any.whl")
    with zipfile.ZipFile(path, "w") as wheel:
        for file, data in contents.items():
            wheel.writestr(file, data)
    return path


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


def package_files(folder: Path) -> dict[str, bytes]:
    files = {file.relative_to(folder.parent).as_posix(): file for file in folder.rglob("*") if file.is_file()}
    return {name: file.read_bytes() for name, file in sorted(files.items()) if not _NOT_PYTHON.search(name)}


def build_wheel(wheel_directory: str, *_: Any, **__: Any) -> str:
    """pip calls this in the unpacked archive of mmcv or mmdet."""
    about = email.parser.BytesHeaderParser().parsebytes(Path("PKG-INFO").read_bytes())
    name, version = about["Name"], about["Version"]
    files = package_files(Path("mmcv" if "mmcv" in name else "mmdet").resolve())
    if "mmcv/__init__.py" in files:
        # A notebook's Python started before the install, and so never read the starter's .pth file.
        files["mmcv/__init__.py"] = f"import {STARTER}  # noqa\n".encode() + files["mmcv/__init__.py"]
    for licence in Path().glob("LICENSE*"):
        files[f"{name.replace('-', '_')}-{version}.dist-info/{licence.name}"] = licence.read_bytes()
    return os.path.basename(write_wheel(wheel_directory, name, version, files))


__legacy__ = sys.modules[__name__]
"""The backend that pip takes for an archive without a pyproject.toml."""
