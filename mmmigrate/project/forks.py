"""What a project's own mmdet and mmcv do that no config's types bring along."""

from __future__ import annotations

import os
import posixpath
from shlex import quote
from typing import Iterator, Mapping, Sequence

from mmmigrate.code.modules.obstacles import NOT_PORTED
from mmmigrate.config.options import Options
from mmmigrate.findings import Code, Finding
from mmmigrate.inspect.versions import infer
from mmmigrate.knowledge.releases import Release, parse_release
from mmmigrate.project.install import Install
from mmmigrate.project.inventory import Inventory, root_of
from mmmigrate.python.module import PythonFile
from mmmigrate.python.patches import patches
from mmmigrate.source.read.config import Config

_OLD_SETTINGS = frozenset({"data", "lr_config", "optimizer_config", "runner", "total_epochs"})

OTHER_RELEASE = Code("other-release", "`--mmdet` is not the release that a fork was made from.")
FORK_NOT_COMPARED = Code("fork-not-compared", "Without `--mmdet`, a fork's edits cannot be told apart.")
FORK_OF_3X = Code("fork-of-3x", "A project holds its own copy of mmdet 3.x, which is not moved.")


def require_old_config(
    inventory: Inventory, copies: Mapping[str, Release], configs: Sequence[Config]
) -> None:
    """`copies` is the folders with an mmdet 3.x. A checkout of it may still hold somebody's old config."""
    roots = [root_of(inventory.name(config.path), list(copies)) for config in configs]
    if not roots or None in roots or any(map(_is_old, configs)):
        return
    root = roots[0] or ""
    message = f"this is a fork of mmdet {copies[root]}, and only forks of 2.x and before are moved"
    fix = f"run it as it is, on today's PyTorch: mmmigrate env {quote(inventory.path(root))} -o mmdet-env"
    raise FORK_OF_3X.refusal(message, inventory.path(posixpath.join(root, "mmdet")), fix)


def of_copies(inventory: Inventory, copies: Mapping[str, Release]) -> Iterator[Finding]:
    for root, release in copies.items():
        message = (
            f"this copy of mmdet {release} goes along unread, and the moved configs are for the stock one"
        )
        fix = "if it holds edits, run its configs in the old project, with `mmmigrate env`"
        yield FORK_OF_3X.warning(message, inventory.path(posixpath.join(root, "mmdet")), fix)


def _is_old(config: Config) -> bool:
    """A few lines on top of a base that is missing may be of either kind."""
    is_telling = config.tree.find("model.type") or not _OLD_SETTINGS.isdisjoint(config.tree)
    is_fragment = "_base_" in config.path.split(os.sep)
    return bool(is_telling) and not is_fragment and not infer(config).source.has_mmengine


def of_install(install: Install, options: Options) -> Iterator[Finding]:
    codebase, stock, inventory = install.codebase, install.stock, install.inventory
    folder = inventory.path(codebase.mmdet)
    if stock and stock.release and install.release != stock.release:
        message = (
            f"this fork is of {install.release} and --mmdet is {stock.release}, so more counts as edited"
        )
        yield OTHER_RELEASE.note(message, folder)
    written_for = options.source or parse_release(install.pinned)
    if stock and install.kind != "fork" and written_for and written_for != install.release:
        message = f"the project is written for {written_for}, and will compute as it did on {install.release}"
        fix = f"give mmdet {written_for} as --mmdet; or, if it ran on {install.release}, say so with --from"
        yield OTHER_RELEASE.error(message, stock.path, fix)
    if install.kind == "fork" and not stock:
        is_carried = options.target.has_mmengine
        fate = "all its parts count as edited" if is_carried else "its edits to stock files are lost"
        fix = f"give stock mmdet {install.release or ''} as --mmdet, to tell which files are edited"
        yield FORK_NOT_COMPARED.finding(
            "note" if is_carried else "error", f"this is a fork, and {fate}", folder, fix
        )
    if entry := codebase.entries.get(f"{codebase.mmdet}/__init__.py"):
        first = PythonFile(entry.path, entry.read())
        others = [one.node for one in first.imports if one.module not in ("mmcv", "version", "warnings")]
        for node in [*others, *(one.node for one in patches(first, lambda _: False) if one.source)][:1]:
            message = "mmdet's own `__init__.py` is not carried, so this line no longer runs"
            yield NOT_PORTED.error(message, first.place(node), "move it into a module that needs it")
    for package in inventory.own_mmcv:
        message = "the project's own copy of mmcv is left out, with any edits in it"
        yield NOT_PORTED.error(message, inventory.path(package), "compare it with that release of mmcv")
