"""What a project's own mmdet and mmcv do that no config's types bring along."""

from __future__ import annotations

from typing import Iterator

from mmmigrate.code.modules.obstacles import NOT_PORTED
from mmmigrate.config.options import Options
from mmmigrate.findings import Code, Finding
from mmmigrate.knowledge.porting import TRAINING_MODULES
from mmmigrate.knowledge.releases import V2, parse_release
from mmmigrate.project.install import Install
from mmmigrate.python.module import PythonFile
from mmmigrate.python.patches import patches

OTHER_RELEASE = Code("other-release", "`--mmdet` is not the release that a fork was made from.")
FORK_NOT_COMPARED = Code("fork-not-compared", "Without `--mmdet`, a fork's edits cannot be told apart.")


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
        yield OTHER_RELEASE.warning(message, stock.path, f"give mmdet {written_for} as --mmdet")
    if install.kind == "fork" and not stock:
        is_carried = options.target.has_mmengine and not (install.release or V2).counts_background
        fate = (
            "all its parts count as edited; edits to its training code are lost"
            if is_carried
            else "its edits to stock files are lost"
        )
        fix = f"give stock mmdet {install.release or ''} as --mmdet, to tell which files are edited"
        yield FORK_NOT_COMPARED.finding(
            "note" if is_carried else "warning", f"this is a fork, and {fate}", folder, fix
        )
    training = tuple(map(install.in_mmdet, TRAINING_MODULES)) if stock else ()
    for module in sorted(one for one in codebase.modules() if one.startswith(training)):
        if codebase.is_edited(module):
            message = "this differs from stock mmdet's, and the new release trains with its own code"
            # Against another release, the difference may be mmdet's own.
            is_sure = stock and stock.release == install.release
            fix = "redo the edits in a hook; `mmmigrate verify --against` shows whether they matter"
            yield NOT_PORTED.finding(
                "error" if is_sure else "warning", message, codebase.file(module).path, fix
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
