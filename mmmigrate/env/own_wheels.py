"""The two packages that come from this installation: mmmigrate itself, and the starter with its operators."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Iterable

from mmmigrate import __version__
from mmmigrate.env.wheels import STARTER, package_files, write_wheel

OWN_REQUIREMENTS = ("libcst>=1.1", "msgspec>=0.18", "nbformat>=5.1", "packaging>=20", "Pillow>=8", "rich>=12")

_PACKAGE = Path(__file__).parents[1]
_COPIED = ("runtime/ops/", "runtime/mends/", "runtime/safe_load.py", "knowledge/aliases.py")
_START = f'''"""Runs old MMDetection code on today's libraries. Made by `mmmigrate env`.

`pip uninstall {STARTER}` takes all of it out again.
"""

from {STARTER}.runtime.mends.start import start

SETTINGS = {{settings}}

start(SETTINGS)
'''


def mmmigrate_wheel(folder: str) -> str:
    """It is on no index, and migrated configs and scripts import it."""
    commands = {"mmmigrate": "mmmigrate.cli:main"}
    return write_wheel(folder, "mmmigrate", __version__, package_files(_PACKAGE), OWN_REQUIREMENTS, commands)


def starter_files() -> dict[str, bytes]:
    """A copy, so that the environment goes on working whatever becomes of its mmmigrate."""
    files = {f"{STARTER}/{name}/__init__.py": b"" for name in ("runtime", "knowledge")}
    for name, content in package_files(_PACKAGE).items():
        if (inner := name.partition("/")[2]).startswith(_COPIED):
            files[f"{STARTER}/{inner}"] = content.replace(b"from mmmigrate.", f"from {STARTER}.".encode())
    return files


def starter_wheel(folder: str, settings: dict[str, Any], requires: Iterable[str], torchrun: bool) -> str:
    """`torchrun` is for a torch that is shared, whose own command would start the other Python."""
    files = {
        **starter_files(),
        f"{STARTER}/__init__.py": _START.format(settings=ascii(settings)).encode(),
        f"{STARTER}.pth": f"import {STARTER}\n".encode(),
    }
    commands = {"torchrun": "torch.distributed.run:main"} if torchrun else {}
    return write_wheel(folder, STARTER, __version__, files, requires, commands)
