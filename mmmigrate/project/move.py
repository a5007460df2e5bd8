"""One run over a project: take stock, plan, port, migrate, report."""

from __future__ import annotations

import os
import posixpath
from dataclasses import replace
from typing import Callable, Iterator, Sequence

from mmmigrate.code.modules.codebase import parents
from mmmigrate.code.modules.obstacles import NOT_PORTED
from mmmigrate.config.options import Options
from mmmigrate.findings import Code, Finding, Place, Progress
from mmmigrate.inspect.python_file import PythonFile
from mmmigrate.knowledge.porting import CARRIED_SCOPE, TRAINING_MODULES
from mmmigrate.knowledge.releases import V2, parse_release
from mmmigrate.project import report
from mmmigrate.project.configs import Configs
from mmmigrate.project.install import Install, free_names, root_for
from mmmigrate.project.inventory import is_below, take_stock
from mmmigrate.project.mirror import Mirror
from mmmigrate.project.named import named_paths
from mmmigrate.project.output import Contents, write_folder
from mmmigrate.project.paths import Paths
from mmmigrate.project.plan import Plan
from mmmigrate.project.ports import Modules, Ports
from mmmigrate.project.result import REPORT, Fate, MovedConfig, MovedProject, as_one, by_cause
from mmmigrate.project.scripts import find_scripts, move_scripts
from mmmigrate.project.selection import Selection, select
from mmmigrate.project.stock import Stock, ask_for_stock, release_of
from mmmigrate.source.text import NOT_A_CONFIG

OTHER_RELEASE = Code("other-release", "`--mmdet` is not the release that a fork was made from.")
FORK_NOT_COMPARED = Code("fork-not-compared", "Without `--mmdet`, a fork's edits cannot be told apart.")


class Move:
    def __init__(self, source: str, options: Options, stock: Stock | None, progress: Progress | None) -> None:
        self._options, self._stock, self._progress = options, stock, progress
        inventory = self._inventory = take_stock(source)
        # A copy of 3.x is no part of the old project.
        inventory.mmdet_roots[:] = [
            root
            for root in inventory.mmdet_roots
            if not (release_of(inventory.modules, root) or V2).has_mmengine
        ]
        self._package_names = free_names(inventory, CARRIED_SCOPE)
        self._installs: dict[str | None, Install] = {}

    def _install_for(self, config: str) -> Install:
        root = root_for(config, self._inventory)
        if root not in self._installs:
            name = next(self._package_names)
            self._installs[root] = Install(self._inventory, root, self._stock, self._options.source, name)
        return self._installs[root]

    def _on_missing_base(self, finding: Finding) -> None:
        install = self._install_for(self._inventory.name(finding.file or ""))
        if not install.codebase.has_mmdet:
            at = finding.file and Place(finding.file, finding.line)
            raise ask_for_stock(finding.message.partition(":")[0], at, install.release, install.pinned)

    def run(
        self, wanted: Sequence[str], output: str | None, announce: Callable[[str], None] | None
    ) -> MovedProject:
        inventory = self._inventory
        if not inventory.configs and not wanted and not find_scripts(inventory):
            raise NOT_A_CONFIG.refusal("there is no MMDetection config in this folder", inventory.folder)
        selection = select(inventory, wanted, self._stock, self._on_missing_base, self._progress)
        files = set(inventory.copied)
        # A base from outside belongs to the last config that inherits it.
        installs = {
            base: self._install_for(selection.places[base if selection.places[base] in files else config])
            for config, name in selection.places.items()
            if name in files
            for base in config.chain
        }
        ports = Ports(next(free_names(inventory, "ported")))
        configs = Configs(selection, installs, ports, self._options)
        contents, findings = Contents(), [*inventory.findings, *selection.findings]
        moved, changed = [], False
        novelty: dict[str, int] = {}
        plans: dict[Install, list[Plan]] = {}
        for config, outcome in configs.migrate_all(output or inventory.folder, self._progress):
            name = selection.places[config]
            is_fragment = configs.is_fragment(config)
            findings += () if is_fragment and outcome.text is not None else outcome.findings
            if outcome.text is None:
                selection.skipped[name] = "it cannot be migrated"
                continue
            contents.files[name] = outcome.text.encode()
            changed |= outcome.changed
            plan = configs.planners[config].plan(outcome.carried) if configs.is_ported(config) else None
            if plan and configs.stands_alone(config):
                plans.setdefault(installs[config], []).append(plan)
            if "model" in config.tree and not is_fragment and name in files:
                moved.append(MovedConfig(name, _fate(plan, "model"), _fate(plan, "data")))
                novelty[name] = configs.planners[config].novelty if plan else 0
        moved.sort(key=lambda one: (not novelty[one.path], one.path))
        code = Modules()
        for install, its_plans in plans.items():
            ports.add(code, install, its_plans)
        used = list(dict.fromkeys(installs[config] for config in configs.planners))
        findings += [*code.findings, *(one for install in used for one in self._of_install(install))]
        taken = {*contents.files, *code.files, *code.carried}
        scripts = move_scripts(inventory, taken, self._options, any(one.data == "carried" for one in moved))
        findings += scripts.findings
        changed |= bool(scripts.files)
        contents.files.update({**code.files, **scripts.files})
        findings += self._mirror(contents, selection, code, changed, output)
        causes = by_cause(map(self._at_lasting_place, findings))
        first = (used or [self._install_for("")])[0]
        project = MovedProject(
            kind=first.kind,
            release=str(first.release) if first.release and used else None,
            target=str(self._options.target),
            changed=changed,
            output=output,
            report=next(free_names(inventory, REPORT)) if output and (changed or contents.shared) else None,
            configs=tuple(moved),
            ported=code.ported,
            carried=code.carried,
            carried_stock=code.stock_count,
            skipped=dict(sorted({**inventory.left_out, **selection.skipped}.items())),
            scripts=tuple(scripts.files),
            checkpoints={name: _config_of(name, moved) for name in inventory.checkpoints},
            packages=tuple(sorted(code.packages)),
            findings=tuple(map(as_one, causes)),
            linked=dict(sorted(contents.shared.items())),
            copied_bytes=contents.size(),
        )
        if output:
            if project.report:
                contents.files[project.report] = report.page(project, causes).encode()
            if announce and project.copied_bytes >= report.MUCH_ROOM:
                announce(
                    f"Copying checkpoints and other files: up to {report.gibibytes(project.copied_bytes)}."
                )
            write_folder(output, contents)
        return project

    def _mirror(
        self, contents: Contents, selection: Selection, code: Modules, changed: bool, output: str | None
    ) -> list[Finding]:
        """Everything else goes along as it is, but for what would hide the installed mmdet and mmcv."""
        inventory = self._inventory
        hidden = [posixpath.join(root, "mmdet") for root in inventory.mmdet_roots] + inventory.own_mmcv

        def goes_along(name: str) -> bool:
            is_hidden = name in ("mmdet", "mmcv") or any(is_below(name, folder) for folder in hidden)
            return name not in selection.skipped and not (changed and is_hidden)

        named = named_paths(inventory, selection.read)
        mirror = Mirror(inventory, named, contents)
        mirror.fill(goes_along)
        findings = mirror.findings
        beside = {new: old for new, old in code.copies.items() if os.path.isfile(inventory.path(old))}
        contents.copies.update((new, inventory.path(old)) for new, old in beside.items())
        contents.aliases.update((new, old) for new, old in code.copies.items() if new not in beside)
        moved = {new: old for old, new in {**code.ported, **code.carried}.items() if inventory.has(old)}
        contents.origins = {**moved, **beside}
        if output:
            paths = Paths(inventory, output)
            paths.rewrite(contents)
            findings += [*paths.findings, *paths.unreached(named)]
        for install in self._installs.values():
            codebase = install.codebase
            for module in filter(codebase.in_mmdet, codebase.modules()) if codebase.has_stock else ():
                name = codebase.file_name(module) or ""
                if name not in code.carried and name not in code.ported and codebase.is_edited(module):
                    selection.skipped[name] = "no config needs it, and it differs from stock mmdet"
        return findings

    def _of_install(self, install: Install) -> Iterator[Finding]:
        codebase, stock, inventory = install.codebase, self._stock, self._inventory
        folder = inventory.path(codebase.mmdet)
        if stock and stock.release and install.release != stock.release:
            message = (
                f"this fork is of {install.release} and --mmdet is {stock.release}, so more counts as edited"
            )
            yield OTHER_RELEASE.note(message, folder)
        written_for = self._options.source or parse_release(install.pinned)
        if stock and install.kind != "fork" and written_for and written_for != install.release:
            message = (
                f"the project is written for {written_for}, and will compute as it did on {install.release}"
            )
            yield OTHER_RELEASE.warning(message, stock.path, f"give mmdet {written_for} as --mmdet")
        if install.kind == "fork" and not stock:
            is_carried = self._options.target.has_mmengine and not (install.release or V2).counts_background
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
                yield NOT_PORTED.warning(message, codebase.file(module).path, "check what the edits did")
        if entry := codebase.entries.get(f"{codebase.mmdet}/__init__.py"):
            first = PythonFile(entry.path, entry.read())
            others = [one.node for one in first.imports if one.module not in ("mmcv", "version", "warnings")]
            for node in [*others, *(node for node, _ in first.patches)][:1]:
                message = "mmdet's own `__init__.py` is not carried, so this line no longer runs"
                yield NOT_PORTED.warning(message, first.place(node), "move it into a module that needs it")
        for package in inventory.own_mmcv:
            message = "the project's own copy of mmcv is left out, with any edits in it"
            yield NOT_PORTED.warning(message, inventory.path(package), "compare it with that release of mmcv")

    def _at_lasting_place(self, finding: Finding) -> Finding:
        """A wheel's configs are read from a folder that is gone when the run ends."""
        stock = self._stock
        if stock and stock.configs and not os.path.isdir(stock.path) and finding.file:
            return replace(
                finding, file=finding.file.replace(stock.configs, f"{stock.path}/mmdet/.mim/configs")
            )
        return finding


def _fate(plan: Plan | None, part: str) -> Fate:
    if plan and getattr(plan.carried, part):
        return "carried"
    return "ported" if plan and any(kind == part for kind, _ in plan.ported) else "stock"


def _config_of(checkpoint: str, configs: Sequence[MovedConfig]) -> str | None:
    """mmdet names a work folder after its config, and publishes checkpoints under the config's name."""
    names = [posixpath.basename(part) for part in (checkpoint, *parents(checkpoint))]
    stems = {posixpath.basename(one.path)[: -len(".py")]: one.path for one in reversed(configs)}
    fitting = [stem for stem in stems if stem in names or names[0].startswith(stem)]
    beside = [one.path for one in configs if posixpath.dirname(one.path) == posixpath.dirname(checkpoint)]
    if fitting:
        return stems[max(fitting, key=len)]
    return beside[0] if len(beside) == 1 else configs[0].path if len(configs) == 1 else None
