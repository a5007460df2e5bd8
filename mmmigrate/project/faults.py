"""What a config asks of its project that does not reach the new release."""

from __future__ import annotations

import ast
from dataclasses import replace
from typing import Iterator

from packaging.version import Version

from mmmigrate.code.modules.obstacles import NOT_PORTED
from mmmigrate.data.checks.old_settings import IGNORED_BY_V3
from mmmigrate.findings import Code, Finding, Place
from mmmigrate.knowledge.api import is_missing
from mmmigrate.knowledge.components import is_stock
from mmmigrate.knowledge.datasets import SPLITS
from mmmigrate.knowledge.environments import checkout_command
from mmmigrate.knowledge.porting import FIRST_DETECTING_AS_V3, FIRST_WITH_INIT_CFG, REPLACED_MODULES
from mmmigrate.knowledge.releases import V1, V2, Target
from mmmigrate.knowledge.settings import SETTINGS
from mmmigrate.project.install import Install
from mmmigrate.project.plan import Plan, Planner
from mmmigrate.project.result import OWN_TRAINING
from mmmigrate.project.training import OWN_SETTING, REDO_SETTING
from mmmigrate.python.patches import Patch
from mmmigrate.rules.audit_types import UNKNOWN_TYPE
from mmmigrate.rules.edits import SET_TWICE
from mmmigrate.rules.rule import BEHAVIOUR_DIFFERS, NOT_STATIC
from mmmigrate.source.tree import ConfigDict, Opaque, as_list, walk

AMBIGUOUS_TYPE = Code("ambiguous-type", "Several of a project's modules register a type under one name.")
PATCHES_MMDET = Code("patches-mmdet", "A module changes mmdet or mmcv from outside.")

_HOLD_TYPES = ("type", "pipeline", "transforms", "backbone", "neck", "dataset", "datasets")
# Stock tools read these too, or put them into the config themselves.
_OF_DATA = {*SPLITS, *(f"{split}_dataloader" for split in SPLITS)}
_OF_DATA |= {"samples_per_gpu", "imgs_per_gpu", "workers_per_gpu", "persistent_workers"}
_HARMLESS = {"text", "pretty_text", "filename", "classes", "data_root", "img_norm_cfg", "dataset_type"}


def of_plan(planner: Planner, plan: Plan) -> Iterator[Finding]:
    yield from _unknown_types(planner, plan)
    yield from _own_settings(planner)
    yield from _imports(planner, plan)
    tree, install = planner.tree, planner.install
    for key, provider in {**plan.carried_types, **plan.ported}.items():
        files = {install.codebase.file(one.module).text: one for one in planner.candidates[key]}
        if len(files) > 1:
            others = ", ".join(one.place.file for one in files.values() if one.module != provider.module)
            message = f"{key[1]} is taken from here, but is also registered in {others}"
            fix = "name the right module in the config's `custom_imports`, and move again"
            yield AMBIGUOUS_TYPE.error(message, provider.place, fix)
    for provider in planner.replacements:
        name, kind, *_ = provider.registration
        if kind not in ("model", "data") and (kind, name) not in plan.carried_types:
            message = f"this replaces mmcv's {name}, and 3.x uses its own counterpart"
            yield NOT_PORTED.error(message, provider.place, "write it anew on mmengine's classes")
    for provider in filter(planner.is_taken_for_stock, planner.providers.values()):
        message = (
            f"{provider.registration.name} becomes the hook of 3.x, without any edits that the fork made"
        )
        yield NOT_PORTED.warning(
            message, provider.place, "give --mmdet, to have it compared with stock mmdet's"
        )
    for part, is_carried in zip(("model", "data"), plan.carried):
        for cfg in walk(tree.get(part)) if is_carried else ():
            for name in (name for name in cfg if name in _HOLD_TYPES or str(name).endswith("_head")):
                if any(isinstance(item, Opaque) for item in as_list(cfg[name])):
                    message = f"`{name}` is known only when the config runs, so its types may not be carried"
                    yield NOT_STATIC.error(message, cfg.place(name), "write the value out, and move again")
    for name in ("train_cfg", "test_cfg") if plan.carried.model else ():
        if tree.get(name) is not None and tree.find(f"model.{name}") is not None:
            message = (
                f"`{name}` is set both in the model and beside it, which 2.x refused; this one is dropped"
            )
            yield SET_TWICE.error(message, tree.place(name), "keep one of the two, and move again")
    if plan.carried.data and (hook := tree.dict_at("evaluation")) and hook.type:
        message = f"3.x validates in its own loop, so {hook.type} is dropped"
        fix = "port what it added to a loop of mmengine"
        yield NOT_PORTED.error(message, hook.place("type"), fix).about(OWN_TRAINING)
    if plan.ported and not install.codebase.has_mmdet and (install.release or V2) < FIRST_DETECTING_AS_V3:
        message = f"the stock parts around the project's own have changed since {install.release}"
        fix = "for the very same detections, give --mmdet, so that they are carried"
        yield BEHAVIOUR_DIFFERS.error(message, tree.place("model"), fix)


def _imports(planner: Planner, plan: Plan) -> Iterator[Finding]:
    """What the modules that the config loads do, beyond giving it types."""
    install, codebase = planner.install, planner.install.codebase
    in_package = install.reach.of(plan.seeds)
    for module in planner.listed:
        is_moved = module in in_package or module in plan.ported_modules
        if not is_moved and any(one.module.startswith("mmdet") for one in codebase.file(module).imports):
            message = (
                "`custom_imports` loads this module, and it has to be carried with the code of 2.x around it"
            )
            fix = "give --mmdet; or, if nothing needs the module, stop importing it"
            yield NOT_PORTED.error(message, Place(codebase.file(module).path, 1), fix)
    for module in planner.patching:
        for patch in install.patches_in(module):
            at = codebase.file(module).place(patch.node)
            if lost := _patched_and_replaced(install, module, patch):
                message = f"this may change {lost}, and 3.x does that job with code of its own"
                yield PATCHES_MMDET.error(message, at, "make the change on mmengine's classes, or in a hook")
            else:
                yield PATCHES_MMDET.note("this now changes the carried code, and not the installed mmdet", at)


def _patched_and_replaced(install: Install, module: str, patch: Patch) -> str | None:
    """What a patch may change, if that is not carried, or is not what runs."""
    codebase, node = install.codebase, patch.start
    parents, found = codebase.file(module).scopes.parents, codebase.definition(module, node)
    while isinstance(outer := parents[node], ast.Attribute) and (inner := codebase.definition(module, outer)):
        node, found = outer, inner
        if found.name and not found.is_outside:
            break
    if found is None:
        return "a module that only running tells"
    if found.is_outside:
        return "mmcv 1.x" if found.module.startswith("mmcv") else None
    is_replaced = found.module.startswith(tuple(map(install.in_mmdet, REPLACED_MODULES)))
    return f"mmdet's {found.name or found.module}" if is_replaced and not str(found.name).isupper() else None


def _unknown_types(planner: Planner, plan: Plan) -> Iterator[Finding]:
    """The rules report those of the parts that they see."""
    carried = dict(zip(("model", "data"), plan.carried))
    types, codebase = planner.install.types, planner.install.codebase
    for one in planner.unknown:
        broken = [codebase.file(m) for m in types.unreadable if one.name.encode() in codebase.file(m).content]
        yield from (file.fault for file in broken if file.fault)
        if not carried.get(one.kind) or broken:
            continue
        if planner.registering:
            files = ", ".join(codebase.file(module).path for module in planner.registering)
            message = f"no module is seen to register {one.name}; it may come from {files}"
            yield UNKNOWN_TYPE.warning(message, one.place, "check it with `mmmigrate verify`")
        else:
            message = f"no module of the project or of its mmdet registers {one.name}"
            fix = "put its module into the project; if it is another fork's, give that fork as --mmdet"
            yield UNKNOWN_TYPE.error(message, one.place, fix)


def broken_before(planner: Planner) -> Finding | None:
    """A type that no file of a whole fork so much as mentions could not be built there either."""
    install = planner.install
    listed = as_list(planner.tree.find("custom_imports.imports"))
    if install.kind != "fork" or planner.registering or len(listed) != len(planner.custom_imports):
        return None
    for one in planner.unknown:
        if not is_stock(one.name) and not install.mentions(one.name):
            fix = "put its module into the old project, and move again"
            return UNKNOWN_TYPE.error(f"no module of the project defines {one.name}", one.place, fix)
    return None


def as_it_was(finding: Finding) -> Finding:
    """For a config that was written for 3.x. The settings of 2.x in it were ignored before the move too."""
    if not finding.message.startswith(IGNORED_BY_V3):
        return finding
    return replace(finding, severity="warning", message=f"{finding.message}\nIt did so before the move too.")


def _own_settings(planner: Planner) -> Iterator[Finding]:
    tree, read = planner.tree, planner.install.settings_read
    data = tree.dict_at("data") or ConfigDict()
    for name in sorted(name for name in data.keys() - _OF_DATA if f"data.{name}" in read):
        message = f"`data.{name}` is read by {read[f'data.{name}']}, and 3.x makes its loaders without it"
        fix = "port that code to a sampler of mmengine"
        yield OWN_SETTING.error(message, data.place(name), fix).about(OWN_TRAINING)
    # Settings that begin with one word belong to one feature, which a switch among them may turn off.
    features: dict[str, list[str]] = {}
    for name in sorted((planner.config.unused & read.keys() & tree.keys()) - SETTINGS - _HARMLESS):
        features.setdefault(name.partition("_")[0], []).append(name)
    for names in features.values():
        switches = [tree[name] for name in names if isinstance(tree[name], bool)]
        names = [name for name in names if tree[name]] if any(switches) or not switches else []
        if names:
            # A dict or a switch turns something on. A number or a name mostly concerns the logs.
            is_grave = any(isinstance(tree[name], (bool, dict, list)) for name in names)
            message = f"mmdet's stock tools ignore `{'`, `'.join(names)}`, which {read[names[0]]} reads"
            report = OWN_SETTING.error if is_grave else OWN_SETTING.warning
            yield report(message, tree.place(names[0]), REDO_SETTING).about(OWN_TRAINING)


def of_unmoved_code(planner: Planner, target: Target, is_v1: bool) -> Iterator[Finding]:
    """For a target of 2.x, and for 0.6 or 1.x without their source, where nothing is ported or carried."""
    install, codebase = planner.install, planner.install.codebase
    for (_, name), provider in planner.providers.items():
        is_in_fork = codebase.in_mmdet(provider.module)
        if not codebase.is_edited(provider.module) or (
            is_in_fork and is_stock(name) and not codebase.has_stock
        ):
            continue
        if is_v1:
            message = f"{name} is the project's own code for 0.6 or 1.x, which {target} cannot run as it is"
            fix = "move to 3.3, which carries it"
            if not (install.is_early and codebase.has_mmdet):
                command = checkout_command(Version(str(install.release if install.is_early else V1)))
                fix = f"to carry it to 3.x, give a checkout of its release as --mmdet, as from\n{command}"
            yield NOT_PORTED.error(message, provider.place, fix)
        elif is_in_fork:
            message = f"{name} is in the project's own mmdet, whose place stock {target} takes"
            yield NOT_PORTED.error(
                message, provider.place, "move to 3.3, which carries it; or port it by hand"
            )
        elif (
            install.release or target
        ) < FIRST_WITH_INIT_CFG <= target and provider.registration.kind == "model":
            message = f"{name} is written for {install.release}, and {target} initialises its parts otherwise"
            yield NOT_PORTED.error(
                message, provider.place, "move to 3.3, which carries it; or port it by hand"
            )
        else:
            yield from _imports_gone(planner, provider.module, target)


def _imports_gone(planner: Planner, start: str, target: Target) -> Iterator[Finding]:
    codebase = planner.install.codebase
    for module in sorted(one for one in codebase.loaded_by([start]) if not codebase.in_mmdet(one)):
        file = codebase.file(module)
        for one in file.imports:
            defined = codebase.definition(module, ast.Name(one.bound, ast.Load()))
            is_forked = defined and not defined.is_outside and codebase.in_mmdet(defined.module)
            is_added = defined and is_forked and codebase.is_added(defined.module)
            if (is_added or is_missing(one.dotted, target)) and not one.is_guarded:
                message = f"stock mmdet {target} has no `{one.dotted}`"
                yield NOT_PORTED.error(message, file.place(one.node), "move to 3.3, which carries it")
