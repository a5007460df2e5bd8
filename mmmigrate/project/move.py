"""One run over a project: list its files, plan, port, migrate, report."""

from __future__ import annotations

import os
import posixpath
from dataclasses import replace
from functools import partial
from typing import Callable, Sequence

from mmmigrate.config.options import Options
from mmmigrate.findings import Finding, Place, Progress, has_errors
from mmmigrate.knowledge.porting import CARRIED_SCOPE
from mmmigrate.knowledge.releases import V2
from mmmigrate.project import faults, forks, installable, report, training
from mmmigrate.project.configs import ProjectConfigs
from mmmigrate.project.install import Install, free_names, root_for
from mmmigrate.project.inventory import is_below, read_inventory
from mmmigrate.project.mirror import Mirror
from mmmigrate.project.named import named_paths
from mmmigrate.project.output import Contents, write_folder
from mmmigrate.project.paths import Paths
from mmmigrate.project.plan import Plan, Planner
from mmmigrate.project.ports import Modules, Ports
from mmmigrate.project.reasons import why_carried
from mmmigrate.project.result import REPORT, MovedConfig, MovedProject, Treatment, by_cause, in_short
from mmmigrate.project.scripts import (
    beside_configs,
    find_scripts,
    imports_of_fork,
    move_scripts,
    of_other_releases,
    runs,
)
from mmmigrate.project.selection import Selection, select
from mmmigrate.project.stock import Stock, ask_for_stock, release_of, wheel_of_fork
from mmmigrate.project.verdicts import Verdicts, with_way_out
from mmmigrate.python.codebase import parents
from mmmigrate.source.read.config import Config
from mmmigrate.source.text import NOT_A_CONFIG


class ProjectMove:
    def __init__(self, source: str, options: Options, stock: Stock | None, progress: Progress | None) -> None:
        self._options, self._stock, self._progress = options, stock, progress
        inventory = self._inventory = read_inventory(source)
        # A copy of 3.x is no part of the old project.
        releases = {root: release_of(inventory.modules, root) or V2 for root in inventory.mmdet_roots}
        self._copies_of_v3 = {root: one for root, one in releases.items() if one.has_mmengine}
        inventory.mmdet_roots[:] = [root for root in releases if root not in self._copies_of_v3]
        self._package_names = free_names(inventory, CARRIED_SCOPE)
        self._installs: dict[str | None, Install] = {}

    def _install_for(self, config: str) -> Install:
        root = root_for(config, self._inventory)
        if root not in self._installs:
            name = next(self._package_names)
            self._installs[root] = Install(self._inventory, root, self._stock, self._options.source, name)
        return self._installs[root]

    def wheel_to_compare_with(self, wanted: Sequence[str]) -> str | None:
        """The version of stock mmdet, if these configs ran on a fork of one that pip has."""
        names = [self._inventory.name(self._inventory.path(one)) for one in wanted]
        configs = [
            one for one in self._inventory.configs if not names or any(is_below(one, n) for n in names)
        ]
        installs = dict.fromkeys(map(self._install_for, configs))
        roots = (one.codebase.root for one in installs if one.kind == "fork")
        return next(filter(None, (wheel_of_fork(self._inventory, root) for root in roots)), None)

    def _on_missing_base(self, finding: Finding) -> bool:
        install = self._install_for(self._inventory.name(finding.file or ""))
        if not install.codebase.has_mmdet:
            at = finding.file and Place(finding.file, finding.line)
            raise ask_for_stock(
                f"the base {finding.subject!r} is missing", at, install.release, install.pinned
            )
        return install.kind == "fork"

    def run(
        self, wanted: Sequence[str], output: str | None, announce: Callable[[str], None] | None
    ) -> MovedProject:
        inventory = self._inventory
        if not inventory.configs and not wanted and not find_scripts(inventory):
            raise NOT_A_CONFIG.refusal("there is no MMDetection config in this folder", inventory.folder)
        on_read = partial(forks.require_old_config, inventory, self._copies_of_v3)
        selection = select(inventory, wanted, self._stock, on_read, self._on_missing_base, self._progress)
        safe_load = (
            next(free_names(inventory, "safe_load")) if self._options.target.has_weights_only else None
        )
        ports, installs = (
            Ports(next(free_names(inventory, "ported")), safe_load),
            self._installs_of(selection),
        )
        configs = ProjectConfigs(selection, installs, ports, self._options)
        contents, findings, code = Contents(), [*inventory.findings, *selection.findings], Modules()
        verdicts = _of_unmoved(selection, findings)
        moved, plans, changed = self._move_configs(configs, selection, output, contents, findings, verdicts)
        used = list(dict.fromkeys(installs[config] for config in configs.planners))
        runnable = {one.path for one in moved}
        trees = {name: config.tree for config, name in selection.places.items()}

        def charge(lost: training.LostEdits, names: list[str]) -> None:
            for name in names:
                switched = list(lost.switched_on(trees[name]))
                verdicts.add(name, [*lost.findings, *switched])
                findings.extend(switched)

        for install in used:
            its_plans = {planner: plan for planner, plan in plans.items() if planner.install is install}
            ports.add(code, install, its_plans.values(), with_spares=not wanted)
            of_install = forks.of_install(install, self._options)
            lost = replace(install.training, findings=[*install.training.findings, *of_install])
            findings += lost.findings
            charge(lost, [name for name in runnable if self._install_for(name) is install])
        plans = {planner: plan for planner, plan in plans.items() if planner.name in runnable}
        for planner, plan in plans.items():
            verdicts.add(planner.name, _in_reach(code.findings, planner.install, plan))
        findings += [*code.findings, *verdicts.of_broken(), *forks.of_copies(inventory, self._copies_of_v3)]
        taken = {*contents.files, *code.files, *code.carried}
        first = (used or [self._install_for("")])[0]
        others = of_other_releases(inventory, selection.read)
        taken.update(others)
        findings += filter(None, others.values())
        scripts = move_scripts(inventory, taken, configs.options_for_scripts(code.moved), self._install_for)
        for tool, lost in scripts.tools.items():
            charge(lost, [name for name in runnable if runs(tool, name)])
        loose: list[Finding] = []
        changed |= bool(scripts.files)
        contents.files.update({**code.files, **scripts.files})
        if changed and used and (target := self._options.target).has_mmengine:
            contents.files.update(installable.true_requirements(inventory, target))
            contents.files.update(installable.pyproject(inventory, code, target))
            old = installable.old_setup_scripts(inventory)
            selection.skipped.update(dict.fromkeys(old, "it installed the old mmdet"))
            loose += imports_of_fork(inventory, {*contents.files, *old}, first, code.carried)
        beside = [one for one in (*scripts.findings, *loose) if one not in findings]
        findings += beside_configs(scripts, inventory, runnable, beside) if wanted else beside
        findings += self._mirror(contents, selection, code, changed, output)
        causes = by_cause(with_way_out(self._at_lasting_place(one)) for one in findings)
        has_report = changed or contents.shared or has_errors(findings)
        project = MovedProject(
            kind=first.kind,
            release=str(first.release) if first.release and used else None,
            target=str(self._options.target),
            changed=changed,
            output=output,
            report=next(free_names(inventory, REPORT)) if output and has_report else None,
            configs=tuple(moved),
            ported=code.ported,
            carried=code.carried,
            carried_stock=code.stock_count,
            skipped=dict(sorted({**inventory.left_out, **selection.skipped}.items())),
            scripts=tuple(scripts.files),
            checkpoints={name: _config_of(name, moved) for name in inventory.checkpoints},
            packages=tuple(sorted(code.packages)),
            findings=tuple(in_short(causes)),
            linked=dict(sorted(contents.shared.items())),
            copied_bytes=contents.size(),
            verdicts=verdicts.by_config(),
            why_carried={one.name: why_carried(one, plan) for one, plan in plans.items() if plan.seeds},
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
        verdicts: Verdicts,
    ) -> tuple[list[MovedConfig], dict[Planner, Plan], bool]:
        """The configs that can be run, the plans, and whether any config has changed."""
        files, changed = set(self._inventory.copied), False
        moved: dict[MovedConfig, bool] = {}
        plans: dict[Planner, Plan] = {}
        for config, new in configs.migrate_all(output or self._inventory.folder, self._progress):
            name, is_fragment = selection.places[config], configs.is_fragment(config)
            is_whole = "model" in config.tree and not is_fragment and name in files
            cause = is_whole and config in configs.planners and faults.broken_before(configs.planners[config])
            if cause:
                verdicts.add_broken(name, cause)
            elif new.text is None or not is_fragment:
                findings += new.findings
                if is_whole or has_errors(new.findings):
                    verdicts.add(name, new.findings)
            if new.text is None:
                selection.skipped[name] = "it cannot be migrated"
                continue
            contents.files[name] = new.text.encode()
            changed |= new.changed
            if cause:
                continue
            planner = configs.planners[config] if configs.is_ported(config) else None
            plan = planner.plan(new.carried) if planner else None
            if planner and plan and configs.stands_alone(config):
                plans[planner] = plan
            if is_whole:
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


def _of_unmoved(selection: Selection, findings: list[Finding]) -> Verdicts:
    verdicts = Verdicts(selection.named)
    for name in (name for name in selection.foreign if "_base_" not in name.split("/")):
        verdicts.add_foreign(name)
    for name, cause in selection.unreadable.items():
        if name in selection.broken:
            verdicts.add_broken(name, cause)
        else:
            verdicts.add(name, [cause])
            findings.append(cause)
    return verdicts


def _in_reach(findings: Sequence[Finding], install: Install, plan: Plan) -> list[Finding]:
    """Those in the modules that a config runs."""
    modules = install.reach.of(plan.seeds | plan.ported_modules) if has_errors(findings) else ()
    paths = {install.codebase.file(module).path for module in modules}
    return [one for one in findings if one.file in paths]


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
