"""For one config: which of its parts become stock 3.x, which are ported, and which are carried."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Iterable, Mapping, NamedTuple

from mmmigrate.code.modules.port import only_names_classes
from mmmigrate.code.modules.types import Provider
from mmmigrate.findings import Place
from mmmigrate.inspect.datasets import datasets, leaf_datasets
from mmmigrate.inspect.own_types import NamedType, named_types
from mmmigrate.knowledge.components import is_stock
from mmmigrate.knowledge.porting import (
    EARLY_EVALUATION,
    EARLY_REGISTRIES,
    FIRST_DETECTING_AS_V3,
    FIRST_WITH_EVALUATE,
    FIRST_WITH_INIT_CFG,
    PLAIN_INPUTS,
    PLAIN_TRANSFORMS,
    Kind,
)
from mmmigrate.knowledge.releases import V2, V3
from mmmigrate.project.install import Install
from mmmigrate.python.codebase import module_of
from mmmigrate.python.patches import is_in_method
from mmmigrate.rules.rule import Migration, apply_rules
from mmmigrate.rules.v2_to_v3.variables import fill_in_variables
from mmmigrate.source.read.config import Config
from mmmigrate.source.tree import ConfigDict, as_list, clone, walk


class Carried(NamedTuple):
    model: bool = False
    data: bool = False

    def __or__(self, other: Carried) -> Carried:
        return Carried(self.model or other.model, self.data or other.data)


@dataclass(frozen=True)
class Plan:
    carried: Carried
    ported: dict[tuple[Kind, str], Provider]
    """The project's types that become ordinary modules of 3.x."""
    carried_types: dict[tuple[Kind, str], Provider]
    """The types that come from the carried package."""
    imported: list[str]
    """The carried modules that this config has to import itself."""
    seeds: set[str]
    """The carried modules that it starts from."""
    ported_modules: set[str]
    """Those of `ported`, and the others that its `custom_imports` loads and that can be ported."""
    is_patched: bool


class Planner:
    def __init__(self, config: Config, name: str, install: Install) -> None:
        self.config, self.name, self.install = config, name, install
        self.tree = _with_settings(_as_the_tools_read_it(config), install.training.settings)
        self.types = named_types(self.tree)
        codebase = install.codebase
        listed = [one for one in as_list(self.tree.find("custom_imports.imports")) if isinstance(one, str)]
        located = {one: codebase.locate(module_of(name), one) for one in listed}
        self.custom_imports = {one: module for one, module in located.items() if module is not None}
        """Those that name modules of the project."""
        self.imported = codebase.loaded_by(self.custom_imports.values())
        self.candidates = {
            (one.kind, one.name): install.types.candidates(one.name, one.kind, self.imported, name)
            for one in self.types
        }
        self.providers = {
            key: found[0] for key, found in self.candidates.items() if found and self._is_meant(found[0])
        }

    def _is_meant(self, provider: Provider) -> bool:
        """A class that nothing imported does not take the place of the stock one of its name."""
        is_loaded = provider.module in self.imported or provider.module in self.install.types.loaded
        return is_loaded or self.install.codebase.has_mmdet or not is_stock(provider.registration.name)

    def of_kind(self, kind: Kind) -> dict[tuple[Kind, str], Provider]:
        return {key: provider for key, provider in self.providers.items() if key[0] == kind}

    def is_own(self, provider: Provider) -> bool:
        """Whether the type runs any code that is not stock."""
        return self.install.edits.run_by(provider) is not None

    def _is_added(self, provider: Provider) -> bool:
        return not (is_stock(provider.registration.name) and self.install.codebase.in_mmdet(provider.module))

    @property
    def has_added_types(self) -> bool:
        """Whether it has a type that stock mmdet lacks."""
        return any(map(self._is_added, self.providers.values()))

    def is_taken_for_stock(self, provider: Provider) -> bool:
        """mmdet's own hooks lean on the old runner, so an uncompared fork's are not carried on suspicion."""
        is_hook = provider.registration.kind == "hook" and provider.registration.name != _CLASS_CHECK
        return is_hook and not self.install.codebase.has_stock and not self._is_added(provider)

    @cached_property
    def patching(self) -> list[str]:
        """The loaded modules that may change mmdet's classes or functions from outside."""
        install, codebase = self.install, self.install.codebase

        def may_run(module: str) -> bool:
            """A fork's class that no type of the config needs is never built."""
            patches = install.patches_in(module)
            is_late = codebase.in_mmdet(module) and all(
                is_in_method(codebase.file(module), one.node) for one in patches
            )
            return not is_late or module in install.reach.of(one.module for one in self.providers.values())

        return sorted(filter(may_run, install.patching(self.imported) | install.always_patching))

    @cached_property
    def reached(self) -> dict[Kind, Place]:
        """Where its own hooks may reach into the model or the data."""
        hooks = (
            one
            for one in self.of_kind("hook").values()
            if self.is_own(one) and not self.is_taken_for_stock(one)
        )
        own = (one for one in hooks if one.registration.name != _CLASS_CHECK)
        return {kind: place for one in own for kind, place in self.install.reached_by(one).items()}

    @cached_property
    def listed(self) -> list[str]:
        """The project's modules that `custom_imports` loads, and that cannot run on 3.x as they are."""
        install, codebase = self.install, self.install.codebase
        named = set(self.custom_imports.values())
        own = (one for one in self.imported if one in named or not codebase.in_mmdet(one))
        return sorted(one for one in own if codebase.is_edited(one) and install.uses_stock([one]))

    @cached_property
    def replacements(self) -> list[Provider]:
        """The stock types that a loaded module replaces. Stock code builds some without being told to."""
        types = self.install.types
        loaded = (
            one for one in types.replacements if one.module in self.imported or one.module in types.loaded
        )
        return [one for one in loaded if is_stock(one.registration.name) and self._is_added(one)]

    @cached_property
    def unknown(self) -> list[NamedType]:
        """The types that should be in a registry, and that no module is seen to register."""
        has_source = self.install.codebase.has_mmdet
        return [
            one
            for one in self.types
            if one.must_be_registered and (one.kind, one.name) not in self.providers and "." not in one.name
            if not is_stock(one.name) or (has_source and one.kind != "hook" and one.name not in _UNREGISTERED)
            if not self._is_only_read(one)
        ]

    def _is_only_read(self, one: NamedType) -> bool:
        """A head may take a weight out of the settings of a loss, and never build that loss."""
        key, codebase = one.path[-1], self.install.codebase
        if not key.startswith("loss_"):
            return False
        modules = self.install.reach.of(provider.module for provider in self.of_kind("model").values())
        files = [file for file in map(codebase.file, modules) if key in file.text]
        takers = (f for file in files for f in ast.walk(file.tree) if getattr(f, "name", "") == "__init__")
        nodes = [node for function in takers for node in ast.walk(function)]
        uses = [node for node in nodes if getattr(node, "id", "") == key]
        indexed = {node.value for node in nodes if isinstance(node, ast.Subscript)}
        return bool(uses) and indexed.issuperset(uses)

    @cached_property
    def registering(self) -> list[str]:
        """The loaded modules that may register the unknown types in ways that only running would show."""
        codebase = self.install.codebase
        loaded = sorted(self.imported | self.install.types.loaded) if self.unknown else []
        stock = tuple(map(self.install.in_mmdet, (*EARLY_REGISTRIES, "core/optimizer")))
        own = (one for one in loaded if codebase.is_edited(one) and not one.startswith(stock))
        return [one for one in own if codebase.file(one).registers_unseen]

    def _portable(self, kind: Kind) -> dict[tuple[Kind, str], Provider] | None:
        """The project's own types of a kind, if all of them can be ordinary modules of 3.x."""
        own = {key: provider for key, provider in self.of_kind(kind).items() if self.is_own(provider)}
        return None if self.unportable(kind) else own

    def unportable(self, kind: Kind) -> list[Provider]:
        """The types that keep a side from being ported."""
        pairs = ((one, self.providers.get((kind, one.name))) for one in self.types if one.kind == kind)
        return [
            provider
            for one, provider in pairs
            if provider and self.is_own(provider)
            if self.install.porter.closure([provider.module]) is None or not self._fits_as_leaf(one, provider)
        ]

    def _fits_as_leaf(self, one: NamedType, provider: Provider) -> bool:
        file = self.install.codebase.file(provider.module)
        if one.kind == "data":
            return only_names_classes(file, provider.registration)
        if not one.is_in_leaf_slot or (self.install.release or FIRST_WITH_INIT_CFG) < FIRST_WITH_INIT_CFG:
            return False
        methods = [node for node in ast.walk(file.tree) if isinstance(node, ast.FunctionDef)]
        takes = {
            name: {arg.arg for m in methods if m.name == name for arg in m.args.args} for name in _WEIGHTS
        }
        is_early = "pretrained" in takes["init_weights"] and not takes["__init__"] & {
            "pretrained",
            "init_cfg",
        }
        return not (is_early and one.path[-1] == "backbone" and self.tree.find("model.pretrained"))

    @cached_property
    def needed(self) -> Carried:
        """What has to be carried for its own sake."""
        install, unknown = self.install, {one.kind for one in self.unknown if self.registering}
        own_model, own_data = self._portable("model"), self._portable("data")
        builders = (install.in_mmdet("models/builder"), install.dataset_builder)
        edited_model, edited_data = (
            install.codebase.exists(one) and install.has_edits(one) for one in builders
        )
        model = own_model is None or edited_model or "model" in unknown or bool(self.patching)
        data = own_data is None or edited_data or "data" in unknown or bool(self.patching)
        model |= any(one.registration.kind == "model" for one in self.replacements)
        model, data = model or "model" in self.reached, data or "data" in self.reached
        is_early = (install.release or FIRST_DETECTING_AS_V3) < FIRST_DETECTING_AS_V3
        # Stock heads have changed since, so a project's parts keep those that they were measured with.
        model |= is_early and install.codebase.has_mmdet and bool(own_model or own_data or data)
        if install.is_early:  # Its model and its data agree on labels and boxes only with each other.
            model = data = model or data or any(map(self.is_own, self.providers.values()))
        return Carried(model, data)

    @cached_property
    def _reads_file_names(self) -> bool:
        """A sample of 3.x does not know its image's name below `img_prefix`."""
        codebase = self.install.codebase
        modules = self.install.reach.of(one.module for one in self.of_kind("model").values())
        return any("ori_filename" in codebase.file(one).strings for one in modules if codebase.is_edited(one))

    @property
    def needs_early_optimizer(self) -> bool:
        """Whether only the `build_optimizer` of 1.x gives what the config's optimizer was."""
        is_own = any(map(self.is_own, self.of_kind("optimizer").values()))
        is_special = is_own or bool(self.tree.find("optimizer.paramwise_options"))
        return is_special and "BUILD_OPTIMIZER" in self.install.builders

    def widened(self, carried: Carried) -> Carried:
        """One side can be carried without the other only if plain images and boxes pass between them."""
        tree = self.tree
        if carried.model and not carried.data:
            carried = Carried(
                True, self._reads_file_names or not (_has_plain_inputs(tree) and _has_plain_pipelines(tree))
            )
        elif carried.data and not carried.model:
            carried = Carried(not _has_plain_inputs(tree), True)
        return Carried(carried.model and "model" in tree, carried.data and "data" in tree)

    def plan(self, carried: Carried) -> Plan:
        install, kept, ported = self.install, {}, {}
        seeds: set[str] = set()
        sides: tuple[tuple[Kind, bool, tuple[str, ...]], ...] = (
            ("model", carried.model, ("models/builder", "core/mask/structures")),
            ("data", carried.data, ("datasets/pipelines/compose", "datasets/transforms")),
        )
        for kind, is_carried, always in sides:
            if is_carried:
                kept.update(self.of_kind(kind))
                seeds.update(map(install.in_mmdet, always))
            else:
                ported.update(self._portable(kind) or {})
        seeds.update([install.dataset_builder] * carried.data)
        if carried.data and (install.release or V2) < FIRST_WITH_EVALUATE:
            seeds.add(install.in_mmdet(EARLY_EVALUATION))
        if carried.model and self.needs_early_optimizer:
            seeds.add(install.builders["BUILD_OPTIMIZER"].module)
        for key, provider in {**self.of_kind("hook"), **self.of_kind("optimizer")}.items():
            # 3.x's version of this hook knows the heads that it should pass over only by their new classes.
            is_own = self.is_own(provider) and not self.is_taken_for_stock(provider)
            if carried.model if key == ("hook", _CLASS_CHECK) else is_own:
                kept[key] = provider
        special = {one.module for one in kept.values() if not install.types.is_general(one)}
        special.update(
            one.module for one in self.replacements if carried._asdict().get(one.registration.kind)
        )
        imported = sorted({*special, *(self.patching + self.registering if any(carried) else ())})
        seeds.update(imported, (provider.module for provider in kept.values()))
        modules, in_package = (
            {provider.module for provider in ported.values()},
            install.reach.of(filter(install.codebase.exists, seeds)),
        )
        for module in self.listed:
            if module not in in_package and install.porter.closure([module]) is not None:
                modules.add(module)
            elif install.codebase.has_mmdet or not install.needs_mmdet(module):
                seeds.add(module)
        return Plan(
            carried,
            ported,
            kept,
            imported,
            set(filter(install.codebase.exists, seeds)),
            modules,
            any(carried) and bool(self.patching),
        )


_CLASS_CHECK = "NumClassCheckHook"
_WEIGHTS = ("__init__", "init_weights")
# `build_dataset` makes these itself.
_UNREGISTERED = ("ConcatDataset", "RepeatDataset", "ClassBalancedDataset")


def _with_settings(tree: ConfigDict, settings: Mapping[str, Any]) -> ConfigDict:
    if not (settings and {"model", "data"} <= tree.keys()):
        return tree
    tree = clone(tree)
    for path, value in settings.items():
        part, _, key = path.rpartition(".")
        holder = tree.setdefault(part, {}) if part else tree
        if isinstance(holder, ConfigDict):
            holder[key] = value
    return tree


def _as_the_tools_read_it(config: Config) -> ConfigDict:
    """With `${name}` and `model_wrapper` filled in, which decide what the model is."""
    if "model_wrapper" not in config.tree and not any("${" in one.source.text for one in config.chain):
        return config.tree
    migration = Migration(clone(config.tree), config.tree, V2, V3)
    apply_rules([fill_in_variables], migration)
    migration.config.discard("model_wrapper")
    return migration.config


def _steps(tree: ConfigDict, *splits: str) -> list[ConfigDict]:
    return [step for dataset in datasets(tree, *splits) for step in walk(dataset.get("pipeline"))]


def _all_of(steps: Iterable[ConfigDict], kind: str) -> list[ConfigDict]:
    return [step for step in steps if step.type == kind]


def _has_plain_inputs(tree: ConfigDict) -> bool:
    """Whether the model is handed one view of an image, its boxes and masks, and the usual facts."""
    for step in _all_of(_steps(tree), "Collect"):
        if "meta_keys" in step or not PLAIN_INPUTS.issuperset(map(str, as_list(step.get("keys")))):
            return False
    for dataset in leaf_datasets(tree, "val", "test"):
        last = next(reversed(as_list(dataset.get("pipeline"))), None)
        if isinstance(last, ConfigDict) and last.type != "Collect":
            scales = [one for key in ("img_scale", "scale_factor") if isinstance(one := last.get(key), list)]
            if last.type != "MultiScaleFlipAug" or last.get("flip") or any(len(one) > 1 for one in scales):
                return False
    return True


def _has_plain_pipelines(tree: ConfigDict) -> bool:
    """Whether 3.x's transforms and preprocessor give what the old pipeline gave."""
    steps, training = _steps(tree), _steps(tree, "train")
    pads, order = _all_of(steps, "Pad"), [step.type for step in steps]
    is_collected = any("gt_masks" in as_list(step.get("keys")) for step in _all_of(training, "Collect"))
    return (
        all(step.type in PLAIN_TRANSFORMS for step in steps)
        and all(pad == pads[0] and pad.keys() == {"type", "size_divisor"} for pad in pads)
        and order.count("Normalize") == len(pads) == list(zip(order, order[1:])).count(("Normalize", "Pad"))
        and is_collected == any(step.get("with_mask") for step in _all_of(training, "LoadAnnotations"))
    )
