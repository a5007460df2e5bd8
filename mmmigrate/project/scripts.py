"""A project's scripts and notebooks, which go through `mmmigrate code`."""

from __future__ import annotations

import ast
import contextlib
import posixpath
import re
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Callable, Collection, Iterable, Iterator, Mapping

from mmmigrate.code.modules.obstacles import NOT_PORTED
from mmmigrate.code.rewrite import MAX_SCRIPT_BYTES, migrate_script
from mmmigrate.code.script import NOT_REWRITTEN
from mmmigrate.code.tools.script import Tool
from mmmigrate.code.tools.stock import is_training_code
from mmmigrate.config.embedded import is_script
from mmmigrate.config.options import Options
from mmmigrate.config.toolboxes import OTHER_TOOLBOX, foreign_configs
from mmmigrate.files import read_bytes
from mmmigrate.findings import Finding, MigrateError, Place
from mmmigrate.knowledge.api import is_missing
from mmmigrate.knowledge.porting import OTHER_TOOLBOXES
from mmmigrate.knowledge.releases import V3
from mmmigrate.knowledge.scripts import SHELL_SUFFIXES, STOCK_SCRIPT_FOLDERS, TOOLS
from mmmigrate.knowledge.training import NO_TRAINING_CODE
from mmmigrate.project.install import Install
from mmmigrate.project.inventory import Inventory, is_below, root_of
from mmmigrate.project.result import APART, OWN_TRAINING, REPORT
from mmmigrate.project.stock import ran_on_v3
from mmmigrate.project.training import LostEdits, lost_edits
from mmmigrate.python.codebase import Codebase, module_of, parents
from mmmigrate.python.module import Import
from mmmigrate.source.read.config import Config
from mmmigrate.source.text import MAX_FILE_BYTES

_IMPORTED = re.compile(r"(?:from|import) +(mm\w+)")


@dataclass
class Scripts:
    files: dict[str, bytes] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    tools: dict[str, LostEdits] = field(default_factory=dict)
    """The copies of mmdet's two tools, each with its lost edits that can change a result."""


def find_scripts(inventory: Inventory) -> list[str]:
    """Those with no `__main__` block too, and shell scripts, but none of mmcv or of another toolbox."""

    def runs_mmdet(name: str) -> bool:
        is_inside = any(is_below(name, posixpath.join(root, "mmdet")) for root in inventory.mmdet_roots)
        module = None if is_inside else inventory.modules.get(name)
        text = module.read().decode("latin-1").replace("\r", "\n") if module else ""
        return is_script(text) or ("Config.fromfile(" in text and "register_module" not in text)

    def is_foreign(name: str) -> bool:
        module = inventory.modules.get(name)
        imported = set(_IMPORTED.findall(module.read().decode("latin-1") if module else ""))
        in_mmcv = any(
            is_below(name, posixpath.dirname(one) or one) and "mmcv" in one.partition("/")[0]
            for one in inventory.own_mmcv
        )
        return in_mmcv or ("mmdet" not in imported and not imported.isdisjoint(OTHER_TOOLBOXES))

    known = set(inventory.scripts)
    return [
        name
        for name in inventory.copied
        if name in known or name.endswith(SHELL_SUFFIXES) or runs_mmdet(name)
        if not is_foreign(name)
    ]


def of_other_releases(inventory: Inventory, configs: Collection[Config]) -> dict[str, Finding | None]:
    """The scripts whose nearest configs are all for other toolboxes, or ran on 3.x already."""
    foreign = set(foreign_configs(configs))
    found: dict[str, Finding | None] = {}
    kinds: dict[str, set[str]] = {}
    for config in (one for one in configs if one.tree.find("model.type")):
        is_new = "default_scope" in config.tree and "data" not in config.tree
        for folder in parents(inventory.name(config.path)):
            kinds.setdefault(folder, set()).add(
                "foreign" if config in foreign else "new" if is_new else "old"
            )
    for name in find_scripts(inventory) if any("old" not in one for one in kinds.values()) else ():
        nearest = next((kinds[one] for one in parents(name) if one in kinds), {"old"})
        if nearest == {"foreign"}:
            message = "this script stands among the configs of another toolbox, and is left as it is"
            fix = "if it is for mmdet, run `mmmigrate code` on it"
            found[name] = OTHER_TOOLBOX.warning(message, inventory.path(name), fix)
        elif "old" not in nearest and ran_on_v3(inventory, name):
            found[name] = None
    return found


def move_scripts(
    inventory: Inventory, taken: Collection[str], options: Options, install_for: Callable[[str], Install]
) -> Scripts:
    """`taken` is the files that have a new text already."""
    scripts, stock, is_moved = Scripts(), [], _is_moved(inventory)
    for name in find_scripts(inventory) if options.target.has_mmengine else ():
        root, install = root_of(name, inventory.mmdet_roots), install_for(name)
        is_tool = name in (posixpath.join(root or "", f"tools/{one}.py") for one in TOOLS)
        is_stock = root is not None and any(
            is_below(name, posixpath.join(root, one)) for one in STOCK_SCRIPT_FOLDERS
        )
        if is_stock and not is_tool:
            stock.append(name)
        elif name not in taken and not (is_moved and set(name.split("/")) & set(STOCK_SCRIPT_FOLDERS)):
            _move(install, name, options, scripts, [inventory.folder, inventory.path(root or "")])
    for name in (name for name in scripts.files if name not in scripts.tools):
        codebase = install_for(name).codebase
        scripts.findings += _old_imports(codebase, name, {*taken, *scripts.files})
        # The new script calls helpers, which stand for the stock functions.
        imports = codebase.file(module_of(name)).imports if name.endswith(".py") else []
        taken_from_mmdet = [one.bound for one in imports if one.module.startswith("mmdet")]
        starts = [(module_of(name), one) for one in taken_from_mmdet]
        scripts.findings += lost_edits(codebase, starts).findings
    if stock:
        message = (
            f"{len(stock)} scripts in the folders of mmdet's own tools and tests stay as they are for 2.x"
        )
        fix = "use those of the new mmdet; for a script of your own there, run `mmmigrate code` on it"
        scripts.findings.append(NOT_REWRITTEN.note(message, inventory.path(stock[0]), fix))
    return scripts


def runs(tool: str, config: str) -> bool:
    """Whether a copy of one of mmdet's tools serves the part of the project that holds this config."""
    return is_below(config, re.sub(r"(^|/)tools$", "", posixpath.dirname(tool)))


def beside_configs(
    scripts: Scripts, inventory: Inventory, configs: Collection[str], findings: Iterable[Finding]
) -> Iterator[Finding]:
    """The findings on scripts, in a run that asked only for these configs.

    An error stays one in a script that names such a config, or that trains or tests it in a way of its own.
    """
    names = [posixpath.basename(one).encode() for one in configs]
    served = {tool for tool in inventory.scripts if any(runs(tool, config) for config in configs)}
    lost = [one for tool in served & scripts.tools.keys() for one in scripts.tools[tool].findings]
    loops = {one for one in served - scripts.tools.keys() if posixpath.basename(one) == "train.py"}
    for one in findings:
        is_apart = (
            one.severity == "error" and one not in lost and inventory.name(one.file or ".") not in loops
        )
        with contextlib.suppress(MigrateError):
            text = read_bytes(one.file or "", MAX_SCRIPT_BYTES) if is_apart else b""
            is_apart &= not any(name in text for name in names)
        message = f"{one.message}\nThe configs that --config names do not depend on this."
        yield replace(one, severity="warning", message=message).about(APART) if is_apart else one


def _old_imports(codebase: Codebase, script: str, rewritten: Collection[str]) -> Iterator[Finding]:
    """A module that only scripts import is neither ported nor carried."""
    loaded = codebase.loaded_by([module_of(script)]) if script.endswith(".py") else ()
    for module in sorted(
        one for one in loaded if not codebase.in_mmdet(one) and codebase.file_name(one) not in rewritten
    ):
        file = codebase.file(module)
        names: list[tuple[ast.AST, str]] = [
            (one.node, one.dotted) for one in file.imports if not (one.level or one.is_guarded)
        ]
        names += [(use.nodes[0], name) for use in file.uses if not use.source.level for name in use.names[1:]]
        for node, name in [pair for pair in names if is_missing(pair[1], V3)][:1]:
            message = f"this module is still for 2.x: 3.x has no `{name}`\n{script} imports it."
            fix = "run `mmmigrate code` on it; or, if it has types, name it in a config's `custom_imports`"
            yield NOT_REWRITTEN.error(message, file.place(node), fix)


def imports_of_fork(
    inventory: Inventory, rewritten: Collection[str], install: Install, carried: Mapping[str, str]
) -> Iterator[Finding]:
    """A loose file that takes from the fork what stock mmdet never had."""
    codebase = install.codebase
    for module in sorted(filter(codebase.is_own, codebase.modules())) if install.kind != "plugin" else ():
        name = codebase.file_name(module) or ""
        is_in_package = posixpath.join(posixpath.dirname(name), "__init__.py") in inventory.modules
        is_tool = not set(name.split("/")).isdisjoint(STOCK_SCRIPT_FOLDERS)
        if name in rewritten or is_tool or is_in_package or codebase.in_mmdet(module):
            continue
        file = codebase.file(module)
        for one in (one for one in file.imports if not (one.is_guarded or file.registrations)):
            source = codebase.source_of(module, one)
            found = codebase.lookup(source, one.name) if source and one.name else None
            home = found.module if found else source
            if home and codebase.in_mmdet(home) and codebase.is_added(home):
                fix = "name one of its types in a config of the old project, and move again"
                if codebase.file_name(home) in carried:
                    fix = f"import it from {install.package.module_name(home)}"
                message = f"`{one.dotted}` was in the project's own mmdet, and the installed one lacks it"
                yield NOT_REWRITTEN.error(message, file.place(one.node), fix)


def _is_moved(inventory: Inventory) -> bool:
    """A moved fork has lost the `mmdet/` by which its stock scripts were known."""
    reports = (name for name in inventory.copied if name.startswith(posixpath.splitext(REPORT)[0]))
    return any(b"mmmigrate" in read_bytes(inventory.path(name), MAX_FILE_BYTES) for name in reports)


def _rewrite_tool(install: Install, name: str, scripts: Scripts, tool: Tool) -> tuple[str, list[Finding]]:
    codebase, module = install.codebase, module_of(name)

    def is_moved(one: Import) -> bool:
        source = codebase.source_of(module, one)
        if source is None:  # The script may have put a folder above it on the path.
            places = (posixpath.join(up, one.module.replace(".", "/")) for up in parents(name))
            source = next(filter(codebase.exists, places), None)
        return source is not None and install.uses_stock([source, f"{source}/{one.name}"])

    def is_followed(function: str) -> bool:
        home = codebase.definition(module, ast.Name(function, ast.Load()))
        if home is None or home.is_outside:
            return home is not None and home.module.startswith(("mmdet", "mmcv"))
        return is_training_code(function) or function in NO_TRAINING_CODE or codebase.in_mmdet(home.module)

    followed = list(filter(is_followed, tool.replaced))
    text, findings = tool.rewrite(is_moved, followed)
    lost = scripts.tools[name] = lost_edits(codebase, [(module, one) for one in followed])
    findings += lost.findings
    lost.findings = [one for one in findings if one.code == NOT_PORTED.name]
    lost.switches.update((tool.file.place(one.node), one) for one in tool.switches)
    return text, [one.about(OWN_TRAINING) if one in lost.findings else one for one in findings]


def _move(install: Install, name: str, options: Options, scripts: Scripts, folders: list[str]) -> None:
    path = install.inventory.path(name)
    try:
        result = migrate_script(path, options, folders, partial(_rewrite_tool, install, name, scripts))
    except MigrateError as error:
        message = f"this script stays as it is: {error.finding.message}"
        scripts.findings.append(NOT_REWRITTEN.error(message, Place(path, error.finding.line)))
        return
    if result.changed:
        scripts.files[name] = result.text.encode()
    errors = [finding for finding in result.findings if finding.severity == "error"]
    if len(errors) > 1 and name not in scripts.tools:  # A training loop of its own has dozens.
        lines = [f"line {one.line}: {one.message.splitlines()[0]}" for one in errors]
        lines[3:] = [f"and {len(lines) - 3} more"] * (len(lines) > 3)
        message = "\n".join([f"{name} needs a person in {len(errors)} places", *lines])
        fix = "follow its TODO comments; `mmmigrate code` on the old file says more about each"
        fix += "\nif it is a training loop of your own, run the old project with `mmmigrate env` instead"
        whole = NOT_REWRITTEN.error(message, Place(path, errors[0].line), fix)
        errors = [whole.about(OWN_TRAINING) if posixpath.basename(name) == "train.py" else whole]
    scripts.findings += [*errors, *(finding for finding in result.findings if finding.severity == "warning")]
