"""A project's configs, each migrated according to its plan."""

from __future__ import annotations

import glob
import os
from dataclasses import dataclass, field, fields, replace
from typing import Callable, Iterator, Mapping, NamedTuple

from mmmigrate.code.modules.codebase import parents
from mmmigrate.config.family import Family
from mmmigrate.config.gather import is_within
from mmmigrate.config.options import Options
from mmmigrate.findings import Code, Finding, MigrateError, Progress
from mmmigrate.inspect.versions import infer
from mmmigrate.knowledge.releases import V2
from mmmigrate.parallel import on_all_cores
from mmmigrate.project import faults
from mmmigrate.project.install import Install
from mmmigrate.project.plan import Carried, Plan, Planner
from mmmigrate.project.ports import Ports
from mmmigrate.project.seams import migrate_with_plan
from mmmigrate.project.selection import Selection
from mmmigrate.project.stock import ask_for_stock
from mmmigrate.rules.audit_types import UNKNOWN_ARGUMENT, UNKNOWN_TYPE
from mmmigrate.rules.rule import BEHAVIOUR_DIFFERS, NO_EQUIVALENT, Migration
from mmmigrate.source.read.config import Config
from mmmigrate.source.tree import replacing

NEW_WORK_DIR = Code(
    "new-work-dir", "A `work_dir` outside the project gets another name, to spare its checkpoints."
)

_CHUNK = 12
_MORE_CARRIED = (Carried(model=True), Carried(data=True), Carried(True, True))


class Outcome(NamedTuple):
    text: str | None
    """None if it cannot be migrated."""
    changed: bool
    carried: Carried
    findings: list[Finding]


@dataclass(frozen=True)
class _Planned(Options):
    """Hands each config of a family to `through`, in place of the plain rules."""

    through: Callable[[Config], Migration] = field(default=Options(V2).migrate)

    def migrate(self, config: Config) -> Migration:
        return self.through(config)


class Configs:
    def __init__(
        self, selection: Selection, installs: Mapping[Config, Install], ports: Ports, options: Options
    ) -> None:
        self._selection, self._ports, self._options = selection, ports, options
        self._inherited = {base for config in selection.places for base in config.bases}
        self.planners: dict[Config, Planner] = {}
        """For the configs that are not written for 3.x already."""
        self._is_v1: set[Config] = set()
        for config, name in selection.places.items():
            versions = infer(config, options.source or installs[config].release)
            if not versions.source.has_mmengine:
                self.planners[config] = Planner(config, name, installs[config])
                self._is_v1.update([config] * versions.source.counts_background)
        self._carried = self._decide()
        self._bases: dict[Config, Migration] = {}

    def is_ported(self, config: Config) -> bool:
        """Whether its own code moves with it."""
        return config in self.planners and config not in self._is_v1 and self._options.target.has_mmengine

    def stands_alone(self, config: Config) -> bool:
        return config not in self._inherited or {"model", "data"} <= config.tree.keys()

    def is_fragment(self, config: Config) -> bool:
        """Whether it is there to be inherited, even if nothing inherits it. Its faults are its children's."""
        is_spare = (
            "_base_" in self._selection.places[config].split("/")
            and not {"model", "data"} <= config.tree.keys()
        )
        return is_spare or not self.stands_alone(config)

    def _decide(self) -> dict[Config, Carried]:
        planners = {config: one for config, one in self.planners.items() if self.is_ported(config)}
        needed = {config: planner.needed for config, planner in planners.items()}
        for config, named in self._selection.named_by.items():
            for other in (other for other in named if other in needed and config in needed):
                if needed[config].model or needed[other].model:  # One of them builds the other.
                    needed[config] |= Carried(model=True)
                    needed[other] |= Carried(model=True)
        decided = {config: planner.with_seam(needed[config]) for config, planner in planners.items()}
        children: dict[Config, list[Carried]] = {}
        for config in filter(self.stands_alone, decided):
            if not self.is_fragment(config):
                self._require_source(planners[config], decided[config])
            for base in config.chain:
                children.setdefault(base, []).append(decided[config])
        for base in (base for base in decided if base in children and not self.stands_alone(base)):
            # Its children then have less to undo.
            agreed = Carried(*map(all, zip(*children[base])))
            decided[base] = Carried(
                "model" in base.tree and (needed[base].model or agreed.model),
                "data" in base.tree and (needed[base].data or agreed.data),
            )
        return decided

    def _require_source(self, planner: Planner, carried: Carried) -> None:
        install = planner.install
        if install.codebase.has_mmdet:
            return
        if install.kind == "overlay":
            folder = install.inventory.path(install.codebase.mmdet)
            raise ask_for_stock("these files are laid over mmdet's", folder, install.release, install.pinned)
        plan = planner.plan(carried)
        for provider in sorted(plan.kept.values(), key=lambda one: one.place):
            files = map(install.codebase.file, install.reach.of([provider.module]))
            if any(carried) or any(one.module.startswith("mmdet") for file in files for one in file.imports):
                reason = f"{provider.registration.name} has to be carried with the code of 2.x around it"
                raise ask_for_stock(reason, provider.place, install.release, install.pinned)
        if any(carried):
            reason = "this config has to be carried with the code of 2.x"
            raise ask_for_stock(reason, planner.config.path, install.release, install.pinned)

    def _migrate(self, config: Config) -> Migration:
        if config in self._bases:
            return self._bases[config]
        planner = self.planners.get(config)
        if planner is None:
            return self._options.apply_rules(config)
        options = replace(self._options, source=self._options.source or planner.install.release)
        migration = (
            self._best(planner, options) if self.is_ported(config) else self._unported(planner, options)
        )
        if self.stands_alone(config):
            _spare_checkpoints(planner, migration)
        if config in self._inherited:
            self._bases[config] = migration
        return migration

    def _unported(self, planner: Planner, options: Options) -> Migration:
        config, is_v1 = planner.config, planner.config in self._is_v1
        migration = options.migrate(config)
        migration.findings += faults.of_unmoved_code(planner, options.target, is_v1)
        codebase = planner.install.codebase
        beside = {key[1]: one for key, one in planner.providers.items() if not codebase.in_mmdet(one.module)}
        if beside and not is_v1 and self.stands_alone(config):
            for provider in (one for one in beside.values() if one.module not in planner.imported):
                migration.require_import(provider.module.replace("/", "."))
            is_known = tuple(f"{name} " for name in beside)
            migration.findings[:] = [
                one
                for one in migration.findings
                if one.code != UNKNOWN_TYPE.name or not one.message.startswith(is_known)
            ]
        return migration

    def _best(self, planner: Planner, options: Options) -> Migration:
        """What the rules cannot move faithfully is carried too, if its source is at hand."""
        config, first = planner.config, self._carried[planner.config]
        choices = [first]
        if planner.install.codebase.has_mmdet and not self.is_fragment(config):
            choices += [planner.with_seam(first | more) for more in _MORE_CARRIED]
        best: tuple[int, Migration, Plan] | None = None
        is_own = any(map(planner.is_own, planner.providers.values()))
        for carried in dict.fromkeys(choices):
            plan = planner.plan(carried)
            imports = (
                self._ports.custom_imports(planner, plan)
                if self.stands_alone(config) or "custom_imports" in config.tree
                else None
            )
            migration = migrate_with_plan(planner, plan, options, imports)
            migration.findings += faults.of_plan(planner, plan)
            if self._selection.named_by.get(config):  # It moves too.
                at = config.tree["model"].place("teacher_config")
                migration.findings[:] = [one for one in migration.findings if (one.file, one.line) != at]
            losses = sum(_is_loss(finding, is_own) for finding in migration.findings)
            if best is None or losses < best[0]:
                best = losses, migration, plan
            if not losses:
                break
        assert best is not None
        if best[2].carried != first:
            best[1].findings += _refused_by_v2(planner, options)
        self._carried[config] = best[2].carried
        return best[1]

    def migrate_all(self, output: str, progress: Progress | None) -> Iterator[tuple[Config, Outcome]]:
        places, failed = self._selection.places, {}
        for config in (config for config in places if config in self._inherited):
            try:
                self._migrate(config)
            except MigrateError as error:
                failed[config] = error.finding
        sound = [config for config in places if failed.keys().isdisjoint(config.chain)]
        options = _Planned(
            **{one.name: getattr(self._options, one.name) for one in fields(Options)}, through=self._migrate
        )
        family = Family({config: os.path.join(output, places[config]) for config in sound}, options)

        def migrate(config: Config) -> Outcome:
            try:
                for base in filter(failed.__contains__, config.chain):
                    raise MigrateError(failed[base])
                _, text, findings = family.member(config)
            except MigrateError as error:
                return Outcome(None, False, Carried(), [error.finding])
            old = config.source
            carried = self._carried.get(config, Carried())
            return Outcome(old.with_line_ends(text), text != old.text, carried, findings)

        configs = list(places)
        for index, outcome in enumerate(on_all_cores(migrate, configs, _CHUNK)):
            if progress and len(configs) > 2 * _CHUNK:
                progress("Migrating", index + 1, len(configs))
            yield configs[index], outcome


def _is_loss(finding: Finding, is_own: bool) -> bool:
    """A config of stock parts stays stock unless it would not run. One with own parts must run as it did."""
    differs = finding.code in (BEHAVIOUR_DIFFERS.name, NO_EQUIVALENT.name) and finding.severity == "warning"
    return finding.severity == "error" or (is_own and differs)


def _refused_by_v2(planner: Planner, options: Options) -> list[Finding]:
    """Carrying a stock type does not make it take an argument that it never took."""
    stock = tuple(f"{name} " for (_, name), one in planner.providers.items() if not planner.is_own(one))
    findings = replace(options, target=V2).apply_rules(planner.config).findings
    refusals = (one for one in findings if one.code == UNKNOWN_ARGUMENT.name and one.severity == "error")
    return [one for one in refusals if one.message.startswith(stock)]


def _spare_checkpoints(planner: Planner, migration: Migration) -> None:
    """A folder outside the project is not copied, so training would replace the old checkpoints in it."""
    inventory, given = planner.install.inventory, migration.config.get("work_dir")
    default = f"./work_dirs/{os.path.splitext(os.path.basename(planner.name))[0]}"
    folder = given if isinstance(given, str) else default
    starts = {planner.install.codebase.root, *parents(planner.name)}
    places = [os.path.join(inventory.path(start), folder) for start in starts if "\0" not in folder]
    places = [
        one for one in places if not is_within(os.path.realpath(one), os.path.realpath(inventory.folder))
    ]
    if any(glob.glob(os.path.join(glob.escape(place), "*.pth")) for place in places):
        migration.config["work_dir"] = replacing(given, f"{folder.rstrip('/')}_{migration.target}")
        message = f"`work_dir` now ends in _{migration.target}, so that training replaces no old checkpoint"
        migration.report(NEW_WORK_DIR.note(message, planner.config.path))
