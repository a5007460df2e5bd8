"""What a project's folder holds. Nothing in it is run, and no link to a folder is followed."""

from __future__ import annotations

import os
import posixpath
import re
from dataclasses import dataclass, field
from functools import partial

from mmmigrate.code.modules.carry import MARK
from mmmigrate.code.rewrite import MAX_SCRIPT_BYTES
from mmmigrate.config.gather import looks_like_config
from mmmigrate.env.extensions import declared_extensions
from mmmigrate.files import CANNOT_READ, read_bytes
from mmmigrate.findings import Code, Finding, MigrateError
from mmmigrate.knowledge.scripts import SHELL_SUFFIXES
from mmmigrate.python.codebase import Entry, parents
from mmmigrate.python.module import MAX_MODULE_BYTES

LEFT_BEHIND = Code("left-behind", "A folder of the old project cannot be copied to the new one.")

CHECKPOINT_SUFFIXES = (".pth", ".pt", ".ckpt", ".safetensors")
CODE_SUFFIXES = (".py", ".ipynb", *SHELL_SUFFIXES)
_LARGE = 2**20
_GENERATED = re.compile(r"\.eggs|\.tox|\.mim|__pycache__|.*\.egg-info|.*\.mmmigrate-draft")
_BUILT = re.compile(r"lib|(lib|temp|bdist|scripts)[.-].*")
_HISTORY = (".git", ".hg", ".ipynb_checkpoints")
_IS_PROGRAM = re.compile(rb"^(?:import|from) (?:torch|pytest|argparse)\b", re.MULTILINE)
_USES_MMDET = re.compile(rb"(?:import|from) +(?:mmdet|mmcv)\b")


@dataclass
class Inventory:
    """Each path is relative to `folder`, with forward slashes."""

    folder: str
    copied: list[str] = field(default_factory=list)
    """Code, and other small files."""
    large: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    """A link to a file of code counts as that file instead."""
    folders: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    """Each with the reason."""
    checkpoints: list[str] = field(default_factory=list)
    configs: list[str] = field(default_factory=list)
    modules: dict[str, Entry] = field(default_factory=dict)
    scripts: list[str] = field(default_factory=list)
    """The programs and notebooks that import mmdet or mmcv."""
    mmdet_roots: list[str] = field(default_factory=list)
    """The folders that hold an `mmdet`, whole or in part."""
    own_mmcv: list[str] = field(default_factory=list)
    extensions: set[str] = field(default_factory=set)
    """The modules that its setup scripts compile."""
    findings: list[Finding] = field(default_factory=list)

    def path(self, name: str) -> str:
        return os.path.normpath(os.path.join(self.folder, name))

    def name(self, path: str) -> str:
        return os.path.relpath(path, self.folder).replace(os.sep, "/")

    def has(self, name: str) -> bool:
        return os.path.lexists(self.path(name))


def is_below(name: str, folder: str) -> bool:
    return not folder or f"{name}/".startswith(f"{folder}/")


def read_inventory(folder: str) -> Inventory:
    if not os.path.isdir(folder):
        fix = "name the project's folder; for single configs there is `mmmigrate config`"
        raise CANNOT_READ.refusal("there is no such folder", folder, fix)
    inventory = Inventory(folder)
    _walk(inventory, "")
    files = set(inventory.copied)
    packages = [posixpath.dirname(name) for name in files if name.endswith("/__init__.py")]
    written = [name for name in packages if f"{name}/registry.py" in files and _is_ours(inventory, name)]
    inventory.own_mmcv = sorted(name for name in packages if name.rpartition("/")[2] == "mmcv")
    for name in list(inventory.copied):
        if name.endswith((".py", ".ipynb")) and not any(
            is_below(name, f) for f in written + inventory.own_mmcv
        ):
            limit = MAX_MODULE_BYTES if name.endswith(".py") else MAX_SCRIPT_BYTES
            try:
                _classify(inventory, name, read_bytes(inventory.path(name), limit))
            except MigrateError as error:
                inventory.copied.remove(name)
                inventory.large += [name] * os.access(inventory.path(name), os.R_OK)
                message = f"{error.finding.message}; it is not migrated"
                inventory.findings.append(CANNOT_READ.error(message, error.finding.file))
    inventory.mmdet_roots.sort()
    return inventory


def _is_ours(inventory: Inventory, package: str) -> bool:
    return MARK.encode() in read_bytes(inventory.path(f"{package}/__init__.py"), MAX_MODULE_BYTES)


def _walk(inventory: Inventory, folder: str) -> None:
    try:
        entries = sorted(os.scandir(inventory.path(folder)), key=lambda entry: entry.name)
    except OSError as error:
        message = f"cannot read this folder: {error.strerror}; it is left out"
        inventory.findings.append(LEFT_BEHIND.error(message, inventory.path(folder)))
        return
    inventory.folders += [folder] * bool(folder)
    for entry in (entry for entry in entries if not _GENERATED.fullmatch(entry.name)):
        name, is_code = posixpath.join(folder, entry.name), entry.name.endswith(CODE_SUFFIXES)
        if entry.name.endswith(CHECKPOINT_SUFFIXES) and os.path.isfile(entry.path):
            inventory.checkpoints.append(name)
        if entry.name in _HISTORY:
            inventory.left_out[name] = "it is the old project's history"
        elif entry.is_dir(follow_symlinks=False):
            if _is_installed(entry.path):
                inventory.left_out[name] = "it is an environment, or was built for one"
            else:
                _walk(inventory, name)
        elif is_code and os.path.isfile(entry.path):
            inventory.copied.append(name)
        elif entry.is_symlink():
            inventory.links.append(name)
        elif entry.is_file():
            (inventory.copied if entry.stat().st_size <= _LARGE else inventory.large).append(name)
        else:
            inventory.left_out[name] = "it is a pipe, a socket or a device"


def _is_installed(path: str) -> bool:
    """Whether this is a virtual environment, or what setuptools left in `build`."""
    folder, name = os.path.split(path)
    is_built = os.path.basename(folder) == "build" and _BUILT.fullmatch(name)
    marks = ["pyvenv.cfg", "conda-meta", *["../../setup.py", "../../pyproject.toml"] * bool(is_built)]
    return any(os.path.exists(os.path.join(path, mark)) for mark in marks)


def _classify(inventory: Inventory, name: str, content: bytes) -> None:
    parts = name.split("/")[:-1]
    # `configs/mmdet` holds configs, and a checkout may itself be called `mmdet`.
    inside = [i for i, part in enumerate(parts[:-1]) if part == "mmdet" and parts[i + 1] in _PARTS_OF_MMDET]
    if inside and not looks_like_config(content):
        root = "/".join(parts[: inside[-1]])
        if root not in inventory.mmdet_roots:
            inventory.mmdet_roots.append(root)
    elif name.endswith(".py") and looks_like_config(content) and not _IS_PROGRAM.search(content):
        inventory.configs.append(name)
        return
    elif _USES_MMDET.search(content) and (name.endswith(".ipynb") or b"__main__" in content):
        inventory.scripts += [name] * (posixpath.basename(name) != "setup.py")
    if name.endswith(".py"):
        inventory.modules[name] = Entry(inventory.path(name), partial(bytes, content))
        inventory.extensions |= declared_extensions(content)


_PARTS_OF_MMDET = ("models", "datasets", "core", "apis", "ops", "utils")


def root_of(name: str, roots: list[str]) -> str | None:
    """The nearest of these folders above a file."""
    return next((folder for folder in parents(name) if folder in roots), None)
