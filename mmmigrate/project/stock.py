"""The stock mmdet that a project was written on: a wheel, a checkout or an install."""

from __future__ import annotations

import contextlib
import glob
import os
import posixpath
import re
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Iterator, Mapping

from mmmigrate.env import release as versions
from mmmigrate.env.cache import cache_folder
from mmmigrate.env.interpreter import Interpreter
from mmmigrate.files import read_bytes
from mmmigrate.findings import Code, MigrateError, Where
from mmmigrate.knowledge.releases import V2, Release, last_version, parse_release
from mmmigrate.project.inventory import Inventory
from mmmigrate.python.codebase import Entry, parents
from mmmigrate.python.module import MAX_MODULE_BYTES

NEEDS_STOCK = Code("needs-stock-mmdet", "A project leans on files of stock mmdet 2.x, and none were given.")
BAD_STOCK = Code("bad-stock-mmdet", "`--mmdet` names no wheel, checkout or install of an old mmdet.")

_FIRST_WHEEL = Release(2, 3)
_LICENCE = re.compile(r"(?i)(licen[cs]e|notice)(\.\w+)?")


@dataclass(frozen=True)
class Stock:
    path: str
    modules: Mapping[str, Entry]
    """By their paths from the folder that holds `mmdet`."""
    release: Release | None
    configs: str | None
    """A folder with its configs, if it has them."""
    licence: Entry | None


def release_of(files: Mapping[str, Entry], root: str = "") -> Release | None:
    """The release that the mmdet in `root` states."""

    def read(name: str) -> bytes:
        if file := files.get(posixpath.join(root, name)):
            return file.read()
        setup = files.get(posixpath.join(root, "setup.py"))
        return _read(os.path.join(os.path.dirname(setup.path), name)) if setup else b""

    return parse_release(str(versions.stated_version(read)))


def pinned_version(inventory: Inventory) -> str | None:
    """The version of 2.x that the project's requirements or instructions name."""
    found = versions.pinned_version(inventory.copied, lambda name: _read(inventory.path(name)))
    return str(found) if found and found.major == 2 else None


def ran_on_v3(inventory: Inventory, config: str) -> bool:
    """Whether the nearest requirements or instructions above a config name a release of 3.x."""
    for folder in parents(config):
        names = (name for name in inventory.copied if posixpath.dirname(name) == folder)
        if found := versions.pinned_version(names, lambda name: _read(inventory.path(name))):
            return found.major == 3
    return False


def _read(path: str) -> bytes:
    with contextlib.suppress(MigrateError):
        return read_bytes(path, MAX_MODULE_BYTES)
    return b""


def ask_for_stock(reason: str, at: Where, release: Release | None, pinned: str | None) -> MigrateError:
    is_pinned = pinned and parse_release(pinned) == release and (release or V2) >= _FIRST_WHEEL
    version = pinned if is_pinned else last_version(max(release or V2, _FIRST_WHEEL))
    guess = "" if release else "\nNothing in the project names its release. If it is another, take that."
    fix = f"pip download --no-deps mmdet=={version}\nthen add --mmdet mmdet-{version}-py3-none-any.whl"
    fix += (
        "\nor add --fetch, which does both" if release else "\nor add --from RELEASE --fetch, which does both"
    )
    finding = NEEDS_STOCK.error(f"{reason}, and the project has no whole copy of mmdet{guess}", at, fix)
    return MigrateError(finding.about(str(version)) if release else finding)


def wheel_of_fork(inventory: Inventory, root: str) -> str | None:
    """The published version that the fork in `root` was made from."""
    version = versions.stated_version(lambda name: _read(inventory.path(posixpath.join(root, name))))
    release = parse_release(str(version))
    if not version or not release or release.has_mmengine or release < _FIRST_WHEEL:
        return None
    return version.base_version


def fetch_wheel(version: str) -> str:
    """Only a wheel is taken, since pip runs the code of a source archive. It is kept for the next time."""
    folder, name = cache_folder() / "wheels", f"mmdet-{version}-py3-none-any.whl"
    try:
        if not (folder / name).is_file():
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                words = "download", "--no-deps", "--only-binary", ":all:", f"mmdet=={version}"
                if fault := Interpreter(sys.executable, scratch).pip(*words):
                    raise OSError(fault)
                os.replace(Path(scratch, name), folder / name)
    except OSError as error:
        fix = "check the network and pip's settings; or give a wheel or a checkout as --mmdet"
        raise NEEDS_STOCK.refusal(f"cannot fetch mmdet {version}: {error}", None, fix) from None
    return str(folder / name)


@contextlib.contextmanager
def open_stock(path: str) -> Iterator[Stock]:
    with contextlib.ExitStack() as stack:
        if os.path.isdir(path):
            stock = _from_folder(path)
        else:
            stock = _from_wheel(path, stack.enter_context(tempfile.TemporaryDirectory(prefix="mmmigrate-")))
        if "mmdet/models/builder.py" not in stock.modules or (stock.release or V2).has_mmengine:
            what = f"mmdet {stock.release}" if stock.release else "no source of mmdet"
            fix = "name the release that the project was written for: its wheel, a checkout or an install"
            if (stock.release or V2).has_mmengine:
                fix = "a project for 3.x needs no --mmdet, and a fork of 3.x runs with `mmmigrate env`"
            raise BAD_STOCK.refusal(f"this holds {what}", path, fix)
        yield stock


def _from_folder(path: str) -> Stock:
    installs = glob.glob(os.path.join(glob.escape(path), "lib", "python*", "site-packages"))
    folders = [path, *installs, os.path.dirname(os.path.abspath(path))]
    root = Path(next((one for one in folders if os.path.isdir(os.path.join(one, "mmdet", "models"))), path))
    is_checkout = (root / "setup.py").is_file() or (root / "configs").is_dir()
    # A fork that other files are laid over may have packages of its own beside mmdet.
    packages = [init.parent for init in root.glob("*/__init__.py")] if is_checkout else []
    files = [file for folder in {root / "mmdet", *packages} for file in folder.rglob("*.py")]
    files += [root / "setup.py"] * is_checkout

    def entry(file: Path) -> Entry:
        return Entry(str(file), partial(read_bytes, file, MAX_MODULE_BYTES))

    modules = {
        f.relative_to(root).as_posix(): entry(f) for f in files if ".mim" not in f.parts and f.is_file()
    }
    configs = next((one for one in (root / "configs", root / "mmdet/.mim/configs") if one.is_dir()), None)
    licences = [*root.glob("LICEN[CS]E*"), *root.glob("mmdet-*.dist-info/LICENSE")]
    licence = next((entry(one) for one in licences if one.is_file()), None)
    release = release_of(modules)
    modules.pop("setup.py", None)
    return Stock(path, modules, release, str(configs) if configs else None, licence)


def _from_wheel(path: str, scratch: str) -> Stock:
    modules, licence, configs = {}, None, None
    try:
        with zipfile.ZipFile(path) as wheel:
            for member in wheel.infolist():
                name = PurePosixPath(member.filename)
                is_licence = bool(_LICENCE.fullmatch(name.name))
                if not (is_licence or name.suffix == ".py") or member.file_size > MAX_MODULE_BYTES:
                    continue
                entry = Entry(f"{path}/{name}", partial(bytes, wheel.read(member)))
                if is_licence:
                    licence = entry
                elif name.parts[:3] == ("mmdet", ".mim", "configs"):
                    wheel.extract(member, scratch)
                    configs = os.path.join(scratch, *name.parts[:3])
                elif name.parts[0] == "mmdet" and not {".mim", ".."} & set(name.parts):
                    modules[str(name)] = entry
    except (OSError, zipfile.BadZipFile) as error:
        cause = getattr(error, "strerror", None) or "it is not a wheel"
        raise BAD_STOCK.refusal(f"cannot read this: {cause}", path, "name a wheel or a folder") from None
    return Stock(path, modules, release_of(modules), configs, licence)


def licences(inventory: Inventory, root: str) -> list[str]:
    """The project's own files of that kind, beside its mmdet."""
    return [
        n
        for n in inventory.copied
        if n.rpartition("/")[0] == root and _LICENCE.fullmatch(n.rpartition("/")[2])
    ]
