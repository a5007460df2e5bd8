"""One run over a project: list its files, plan, port, migrate, report."""

from __future__ import annotations

import os
import posixpath
from dataclasses import replace
from typing import Callable, Sequence

from mmmigrate.config.options import Options
from mmmigrate.findings import Finding, Place, Progress
from mmmigrate.knowledge.porting import CARRIED_SCOPE
from mmmigrate.knowledge.releases import V2
from mmmigrate.project import forks, report
from mmmigrate.project.configs import ProjectConfigs
from mmmigrate.project.install import Install, free_names, root_for
from mmmigrate.project.inventory import is_below, read_inventory
from mmmigrate.project.mirror import Mirror
from mmmigrate.project.named import named_paths
from mmmigrate.project.output import Contents, write_folder
from mmmigrate.project.paths import Paths
from mmmigrate.project.plan import Plan
from mmmigrate.project.ports import Modules, Ports
from mmmigrate.project.result import REPORT, MovedConfig, MovedProject, Treatment, as_one, by_cause
from mmmigrate.project.scripts import find_scripts, move_scripts
from mmmigrate.project.selection import Selection, select
from mmmigrate.project.stock import Stock, ask_for_stock, release_of
from mmmigrate.python.codebase import parents
from mmmigrate.source.read.config import Config
from mmmigrate.source.text import NOT_A_CONFIG


class ProjectMove:
    def __init__(self, source: str, options: Options, stock: Stock | None, progress: Progress | None) -> None:
        self._options, self._stock, self._progress = options, stock, progress
        inventory = self._inventory = read_inventory(source)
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
            raise ask_for_stock(
                f"the base {finding.subject!r} is missing", at, install.release, install.pinned
            )

    def run(
        self, wanted: Sequence[str], output: str | None, announce: Callable[[str], None] | None
    ) -> MovedProject:
        inventory = self._inventory
        if not inventory.configs and not wanted and not find_scripts(inventory):
            raise NOT_A_CONFIG.refusal("there is no MMDetection config in this folder", inventory.folder)
        selection = select(inventory, wanted, self._stock, self._on_missing_base, self._progress)
        safe_load = (
            next(free_names(inventory, "safe_load")) if self._options.target.has_weights_only else None
        )
        ports, installs = (
            Ports(next(free_names(inventory, "ported")), safe_load),
            self._installs_of(selection),
        )
        configs = ProjectConfigs(selection, installs, ports, self._options)
        contents, findings, code = Contents(), [*inventory.findings, *selection.findings], Modules()
        moved, plans, changed = self._move_configs(configs, selection, output, contents, findings)
        for install, its_plans in plans.items():
            ports.add(code, install, its_plans)
        used = list(dict.fromkeys(installs[config] for config in configs.planners))
        findings += [
            *code.findings,
            *(one for install in used for one in forks.of_install(install, self._options)),
        ]
        taken = {*contents.files, *code.files, *code.carried}
        first = (used or [self._install_for("")])[0]
        scripts = move_scripts(inventory, taken, configs.options_for_scripts(code.moved), first.codebase)
        findings += scripts.findings
        changed |= bool(scripts.files)
        contents.files.update({**code.files, **scripts.files})
        findings += self._mirror(contents, selection, code, changed, output)
        causes = by_cause(map(self._at_lasting_place, findings))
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
                contents.files[project.report] = report.page(project, causes, inventory.folder).encode()
            if announce and project.copied_bytes >= report.MUCH_ROOM:
                announce(
                    f"Copying checkpoints and other files: up to {report.gibibytes(project.copied_bytes)}."
                )
            write_folder(output, contents)
        return project

    def _installs_of(self, selection: Selection) -> dict[Config, Install]:
        """A base from outside belongs to the last config that inherits it."""
        files, places = set(self._inventory.copied), selection.places
        return {
            base: self._install_for(places[base if places[base] in files else config])
            for config, name in places.items()
            if name in files
            for base in config.chain
        }

    def _move_configs(
        self,
        configs: ProjectConfigs,
        selection: Selection,
        output: str | None,
        contents: Contents,
        findings: list[Finding],
    ) -> tuple[list[MovedConfig], dict[Install, list[Plan]], bool]:
        """The configs that can be run, the plans of each install, and whether any config has changed."""
        files, changed = set(self._inventory.copied), False
        moved: dict[MovedConfig, bool] = {}
        plans: dict[Install, list[Plan]] = {}
        for config, new in configs.migrate_all(output or self._inventory.folder, self._progress):
            name, is_fragment = selection.places[config], configs.is_fragment(config)
            findings += () if is_fragment and new.text is not None else new.findings
            if new.text is None:
                selection.skipped[name] = "it cannot be migrated"
                continue
            contents.files[name] = new.text.encode()
            changed |= new.changed
            planner = configs.planners[config] if configs.is_ported(config) else None
            plan = planner.plan(new.carried) if planner else None
            if planner and plan and configs.stands_alone(config):
                plans.setdefault(planner.install, []).append(plan)
            if "model" in config.tree and not is_fragment and name in files:
                entry = MovedConfig(name, _treatment(plan, "model"), _treatment(plan, "data"))
                moved[entry] = bool(planner and planner.has_added_types)
        return sorted(moved, key=lambda one: (not moved[one], one.path)), plans, changed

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

    def _at_lasting_place(self, finding: Finding) -> Finding:
        """A wheel's configs are read from a folder that is gone when the run ends."""
        stock = self._stock
        if stock and stock.configs and not os.path.isdir(stock.path) and finding.file:
            return replace(
                finding, file=finding.file.replace(stock.configs, f"{stock.path}/mmdet/.mim/configs")
            )
        return finding


def _treatment(plan: Plan | None, part: str) -> Treatment:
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
