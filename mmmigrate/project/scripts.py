"""A project's scripts and notebooks, which go through `mmmigrate code`."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass, field
from typing import Collection

from mmmigrate.code.scripts.edits import CHECK_REWRITE, NOT_REWRITTEN
from mmmigrate.code.scripts.rewrite import migrate_script
from mmmigrate.config.embedded import is_script
from mmmigrate.config.options import Options
from mmmigrate.files import read_bytes
from mmmigrate.findings import Finding, MigrateError, Place
from mmmigrate.knowledge.scripts import SHELL_SUFFIXES, STOCK_SCRIPT_FOLDERS
from mmmigrate.project.inventory import Inventory, is_below, root_of
from mmmigrate.project.result import REPORT
from mmmigrate.source.text import MAX_FILE_BYTES

_EDITS_DATA = re.compile(rb"_dataloader\.dataset\S*(data_prefix|metainfo|filter_cfg|pipeline)|_evaluator\b")


@dataclass
class Scripts:
    files: dict[str, bytes] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)


def find_scripts(inventory: Inventory) -> list[str]:
    """Those with no `__main__` block too, and shell scripts."""

    def runs_mmdet(name: str) -> bool:
        is_inside = any(is_below(name, posixpath.join(root, "mmdet")) for root in inventory.mmdet_roots)
        module = None if is_inside else inventory.modules.get(name)
        return module is not None and is_script(module.read().decode("latin-1"))

    known = set(inventory.scripts)
    return [
        name
        for name in inventory.copied
        if name in known or name.endswith(SHELL_SUFFIXES) or runs_mmdet(name)
    ]


def move_scripts(
    inventory: Inventory, taken: Collection[str], options: Options, carries_data: bool
) -> Scripts:
    """`taken` is the files that have a new text already."""
    scripts, stock, is_moved = Scripts(), [], _is_moved(inventory)
    for name in find_scripts(inventory) if options.target.has_mmengine else ():
        root = root_of(name, inventory.mmdet_roots)
        if root is not None and any(
            is_below(name, posixpath.join(root, one)) for one in STOCK_SCRIPT_FOLDERS
        ):
            stock.append(name)
        elif name not in taken and not (is_moved and set(name.split("/")) & set(STOCK_SCRIPT_FOLDERS)):
            _move(inventory, name, options, scripts, [inventory.folder, inventory.path(root or "")])
    for name, content in scripts.files.items() if carries_data else ():
        if _EDITS_DATA.search(content):
            message = (
                "this script now edits datasets under the keys of stock 3.x, "
                "but a dataset whose type is `carried.*` keeps the arguments of 2.x"
            )
            fix = "for such a dataset, use `img_prefix`, `classes` and the old pipeline, and set no evaluator"
            scripts.findings.append(CHECK_REWRITE.error(message, inventory.path(name), fix))
    if stock:
        message = (
            f"{len(stock)} scripts in the folders of mmdet's own tools and tests stay as they are for 2.x"
        )
        fix = "use the tools of the new mmdet; for a script of your own there, run `mmmigrate code` on it"
        scripts.findings.append(NOT_REWRITTEN.note(message, inventory.path(stock[0]), fix))
    return scripts


def _is_moved(inventory: Inventory) -> bool:
    """A moved fork has lost the `mmdet/` by which its stock scripts were known."""
    reports = (name for name in inventory.copied if name.startswith(posixpath.splitext(REPORT)[0]))
    return any(b"mmmigrate" in read_bytes(inventory.path(name), MAX_FILE_BYTES) for name in reports)


def _move(inventory: Inventory, name: str, options: Options, scripts: Scripts, folders: list[str]) -> None:
    path = inventory.path(name)
    try:
        result = migrate_script(path, options, folders)
    except MigrateError as error:
        message = f"this script stays as it is: {error.finding.message}"
        scripts.findings.append(NOT_REWRITTEN.warning(message, Place(path, error.finding.line)))
        return
    if result.changed:
        scripts.files[name] = result.text.encode()
    left = [finding for finding in result.findings if finding.severity != "note"]
    if left:
        lines = [f"line {one.line}: {one.message.splitlines()[0]}" for one in left]
        lines[3:] = [f"and {len(lines) - 3} more"] * (len(lines) > 3)
        message = "\n".join([f"{name} needs a person in {len(left)} place{'s' * (len(left) > 1)}", *lines])
        fix = "follow its TODO comments; `mmmigrate code` on the old file says more about each"
        scripts.findings.append(NOT_REWRITTEN.warning(message, Place(path, left[0].line), fix))
