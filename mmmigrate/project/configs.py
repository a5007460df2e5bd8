"""A project's configs, each migrated according to its plan."""

from __future__ import annotations

import glob
import os
from dataclasses import dataclass, fields, replace
from typing import Callable, Collection, Iterator, Mapping, NamedTuple

from mmmigrate.code.modules.obstacles import NOT_PORTED
from mmmigrate.config.family import Family
from mmmigrate.config.gather import is_within
from mmmigrate.config.options import Options
from mmmigrate.config.own_code import migrate_beside_own_code
from mmmigrate.data.checks.old_settings import MIXED_RELEASES
from mmmigrate.findings import Code, Finding, MigrateError, Place, Progress
from mmmigrate.inspect.versions import infer
from mmmigrate.knowledge.releases import V2
from mmmigrate.parallel import on_all_cores
from mmmigrate.project import faults, operators
from mmmigrate.project.install import Install
from mmmigrate.project.plan import Carried, Planner
from mmmigrate.project.ports import Ports
from mmmigrate.project.seams import migrate_with_plan
from mmmigrate.project.selection import Selection
from mmmigrate.project.stock import ask_for_stock, ran_on_v3
from mmmigrate.python.codebase import parents
from mmmigrate.rules.audit_types import UNKNOWN_ARGUMENT, UNKNOWN_TYPE
from mmmigrate.rules.rule import BEHAVIOUR_DIFFERS, NO_EQUIVALENT, Migration
from mmmigrate.source.read.config import Config
from mmmigrate.source.tree import chain, replacing, walk

NEW_WORK_DIR = Code(
    "new-work-dir", "A `work_dir` outside the project gets another name, to spare its checkpoints."
)

_CHUNK = 12
_SIDES = {"model": ("model", "train_cfg", "test_cfg"), "data": ("data", "evaluation")}


class MigratedText(NamedTuple):
    text: str | None
    """None if it cannot be migrated."""
    changed: bool
    carried: Carried
    findings: list[Finding]


@dataclass(frozen=True)
class _Planned(Options):
    """Hands each config of a family to `through`, in place of the plain rules."""

    through: Callable[[Config, Options], Migration] | None = None

    @classmethod
    def like(cls, options: Options, through: Callable[[Config, Options], Migration]) -> _Planned:
        return cls(**{one.name: getattr(options, one.name) for one in fields(Options)}, through=through)

    def migrate(self, config: Config) -> Migration:
        assert self.through
        return self.through(config, self)


class ProjectConfigs:
    def __init__(
        self, selection: Selection, installs: Mapping[Config, Install], ports: Ports, options: Options
    ) -> None:
        self._selection, self._ports, self._options = selection, ports, options
        self._installs = installs
        self._inherited = {base for config in selection.places for base in config.bases}
        self.planners: dict[Config, Planner] = {}
        """For the configs that are not written for 3.x already."""
        self._is_v1: set[Config] = set()
        """Those of 0.6 and 1.x that the config rules take, as they need no own code."""
        for config, name in selection.places.items():
            versions = infer(config, options.source or installs[config].release)
            if not versions.source.has_mmengine:
                planner = self.planners[config] = Planner(config, name, installs[config])
                if versions.source.counts_background and not (
                    options.target.has_mmengine and _carries_early_code(planner)
                ):
                    self._is_v1.add(config)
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
        decided = {config: planner.widened(needed[config]) for config, planner in planners.items()}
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
        causes = [
            (f"{one.registration.name} has to be carried", one.place)
            for one in sorted(planner.plan(carried).carried_types.values(), key=lambda one: one.place)
            if any(carried) or install.needs_mmdet(one.module)
        ]
        causes[:0] = [
            (f"this hook may reach into the {kind}, which then has to be carried", at)
            for kind, at in planner.reached.items()
        ]
        for module in planner.patching:
            at = install.codebase.file(module).place(install.patches_in(module)[0].node)
            causes.insert(0, ("this may change mmdet, and has to be carried", at))
        causes += [("this config has to be carried", Place(planner.config.path))] * any(carried)
        for reason, place in causes[:1]:
            raise ask_for_stock(
                f"{reason} with the code of 2.x around it", place, install.release, install.pinned
            )

    def _migrate(self, config: Config) -> Migration:
        if config in self._bases:
            return self._bases[config]
        planner = self.planners.get(config)
        if planner is None:
            return self._options.apply_rules(config)
        options = replace(self._options, source=self._options.source or planner.install.release)
        migration = (
            self._ported(planner, options) if self.is_ported(config) else self._unported(planner, options)
        )
        if self.stands_alone(config):
            _spare_checkpoints(planner, migration)
        if config in self._inherited:
            self._bases[config] = migration
        return migration

    def _unported(self, planner: Planner, options: Options) -> Migration:
        config, is_v1 = planner.config, planner.config in self._is_v1
        has_settings = bool(planner.install.training.settings)
        migration = options.migrate(replace(config, tree=planner.tree) if has_settings else config)
        migration.original = config.tree
        migration.findings += faults.of_unmoved_code(planner, options.target, is_v1)
        codebase = planner.install.codebase
        beside = {key[1]: one for key, one in planner.providers.items() if not codebase.in_mmdet(one.module)}
        if beside and not is_v1 and self.stands_alone(config):
            for provider in (one for one in beside.values() if one.module not in planner.imported):
                migration.require_import(provider.module.replace("/", "."))
            migration.findings[:] = [
                one
                for one in migration.findings
                if one.code != UNKNOWN_TYPE.name or one.subject not in beside
            ]
        return migration

    def _ported(self, planner: Planner, options: Options) -> Migration:
        """A side of which the rules say that 3.x has no equal is carried too, if its source is at hand."""
        config, carried = planner.config, self._carried[planner.config]
        migration = self._with_plan(planner, carried, options)
        can_carry = planner.install.codebase.has_mmdet and not self.is_fragment(config)
        more = planner.widened(carried | _without_equal(planner, migration)) if can_carry else carried
        if more != carried:
            self._carried[config], migration = more, self._with_plan(planner, more, options)
            migration.findings += _refused_by_v2(planner, options)
        plan = planner.plan(more)
        migration.findings += [*faults.of_plan(planner, plan), *operators.of_plan(planner, plan)]
        return migration

    def _with_plan(self, planner: Planner, carried: Carried, options: Options) -> Migration:
        config, plan = planner.config, planner.plan(carried)
        is_listing = self.stands_alone(config) or "custom_imports" in config.tree
        migration = migrate_with_plan(
            planner, plan, options, self._ports.custom_imports(planner, plan) if is_listing else None
        )
        if self._selection.named_by.get(config):  # It moves too.
            at = config.tree["model"].place("teacher_config")
            migration.findings[:] = [one for one in migration.findings if (one.file, one.line) != at]
        return migration

    def options_for_scripts(self, moved: Collection[str]) -> Options:
        """With these, a script's edit of a config gets the keys of that config's plan.

        `moved` is the modules that are in the output, as ported or as carried code.
        """
        by_path = {os.path.realpath(config.path): config for config in self._carried}

        def migrate(edited: Config, options: Options) -> Migration:
            config = by_path.get(os.path.realpath(edited.path))
            if config is None:
                return migrate_beside_own_code(edited, options.apply_rules)
            old = self.planners[config]
            planner, carried = Planner(edited, old.name, old.install), self._carried[config]
            plan = planner.plan(carried)
            migration = migrate_with_plan(
                planner, plan, options, self._ports.custom_imports(old, old.plan(carried))
            )
            migration.findings += faults.of_plan(planner, plan)
            if carried | planner.widened(planner.needed) != carried or not all(
                one in moved for one in plan.seeds | plan.ported_modules
            ):
                message = "this edit needs code that the config itself did not, and that has not been moved"
                migration.report(NOT_PORTED.error(message, fix="make the edit in a config, and move again"))
            return migration

        return _Planned.like(self._options, migrate)

    def migrate_all(self, output: str, progress: Progress | None) -> Iterator[tuple[Config, MigratedText]]:
        places, failed = self._selection.places, {}
        for config in (config for config in places if config in self._inherited):
            try:
                self._migrate(config)
            except MigrateError as error:
                failed[config] = error.finding
        sound = [config for config in places if failed.keys().isdisjoint(config.chain)]
        options = _Planned.like(self._options, lambda config, _: self._migrate(config))
        family = Family({config: os.path.join(output, places[config]) for config in sound}, options)

        def migrate(config: Config) -> MigratedText:
            try:
                for base in filter(failed.__contains__, config.chain):
                    raise MigrateError(failed[base])
                _, text, findings = family.member(config)
            except MigrateError as error:
                return MigratedText(None, False, Carried(), [error.finding])
            is_mixed = config not in self.planners and any(
                one.code == MIXED_RELEASES.name for one in findings
            )
            if is_mixed and ran_on_v3(self._installs[config].inventory, places[config]):
                findings = list(map(faults.as_it_was, findings))
            old = config.source
            carried = self._carried.get(config, Carried())
            return MigratedText(old.with_line_ends(text), text != old.text, carried, findings)

        configs = list(places)
        for index, outcome in enumerate(on_all_cores(migrate, configs, _CHUNK)):
            if progress and len(configs) > 2 * _CHUNK:
                progress("Migrating", index + 1, len(configs))
            yield configs[index], outcome


def _carries_early_code(planner: Planner) -> bool:
    return planner.install.is_early and planner.install.codebase.has_mmdet and any(planner.needed)


def _without_equal(planner: Planner, migration: Migration) -> Carried:
    """The sides with a setting that stock 3.x cannot run. Beside own parts, running otherwise counts too."""
    is_own, places = any(map(planner.is_own, planner.providers.values())), set()
    for one in migration.findings:
        differs = one.code in (BEHAVIOUR_DIFFERS.name, NO_EQUIVALENT.name) and one.severity == "warning"
        is_nowhere = one.code == UNKNOWN_TYPE.name and one.subject in [x.name for x in planner.unknown]
        if (one.severity == "error" and not is_nowhere) or (is_own and differs):
            places.add(Place(one.file or "", one.line))

    def holds_one(names: tuple[str, ...]) -> bool:
        parts = walk([planner.tree.get(name) for name in names]) if places else []
        origins = (origin for part in parts for origin in (part.origin, *part.origins.values()))
        return any(one.place in places for origin in origins for one in chain(origin))

    return Carried(*map(holds_one, _SIDES.values()))


def _refused_by_v2(planner: Planner, options: Options) -> list[Finding]:
    """Carrying a stock type does not make it take an argument that it never took."""
    stock = [name for (_, name), one in planner.providers.items() if not planner.is_own(one)]
    findings = replace(options, target=V2).apply_rules(planner.config).findings
    refusals = (one for one in findings if one.code == UNKNOWN_ARGUMENT.name and one.severity == "error")
    return [one for one in refusals if one.subject in stock]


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
