"""The config that a script or a command loads, or what stands in for it."""

from __future__ import annotations

import ast
import contextlib
import os
from dataclasses import dataclass, replace
from typing import Any, Iterable

from mmmigrate.code.script import Context
from mmmigrate.config.keys import ABSENT, Change, Path, changes, entries, migrated, usual_config, value_at
from mmmigrate.config.options import Options
from mmmigrate.findings import Code, Finding, MigrateError
from mmmigrate.inspect.datasets import is_wrapper
from mmmigrate.inspect.versions import infer
from mmmigrate.knowledge.datasets import SPLITS
from mmmigrate.knowledge.releases import V2
from mmmigrate.knowledge.scripts import SAME_IN_EVERY_LAYOUT
from mmmigrate.rules.rule import Migration
from mmmigrate.source.read.config import Config, read_config
from mmmigrate.source.tree import ConfigDict, clone, walk

CONFIG_NOT_FOUND = Code("config-not-found", "A script's config is not at hand, so its layout is assumed.")


@dataclass(frozen=True)
class Loaded:
    config: Config
    tree: ConfigDict
    options: Options
    actual: ConfigDict | None = None
    """The settings of a config that is migrated already, which the usual layout then stands in for."""

    @property
    def is_assumed(self) -> bool:
        return self.config is usual_config()

    def is_guess(self, path: Path) -> bool:
        """Whether the real config could need other new keys than the usual one, for an edit of this key."""
        return self.is_assumed and self.actual is None and not (path and path[-1] in SAME_IN_EVERY_LAYOUT)

    def migrate(self, tree: ConfigDict) -> Migration:
        return migrated(self.config, tree, self.options)

    def changes(
        self, old: ConfigDict, new: ConfigDict, written: Iterable[ast.AST], in_pipeline: bool
    ) -> list[Change]:
        """What turns one migrated config into another. A value from a node in `written` is always set."""
        found = changes(old, new, frozenset(map(id, written)))
        # The metric reads masks from its own file, so that is no reason to guess at a place.
        return [one for one in found if in_pipeline or not self.is_assumed or one.path[-1] != "with_mask"]

    def confirms(self, path: Path) -> bool:
        """Whether a config that is migrated already has the assumed parts along this new path."""
        if self.actual is None or path[0] == "model":
            return True
        lists = [path[:index] for index, key in enumerate(path) if isinstance(key, int)]
        assumed = self.migrate(self.tree).config
        is_there = value_at(self.actual, path[:-1]) is not ABSENT or value_at(assumed, path[:-1]) is ABSENT
        return is_there and all(_types(assumed, at) == _types(self.actual, at) for at in lists)


def _types(tree: ConfigDict, path: Path) -> list[Any]:
    return [value for at, value in entries(value_at(tree, path)) if at[1:] == ("type",)]


def load(name: object, context: Context) -> Loaded:
    """`name` is the path that the script gives, which starts at one of the folders."""
    options, folders = context
    usual = Loaded(usual_config(), usual_config().tree, replace(options, source=V2))
    paths = (
        (os.path.join(folder, name) for folder in folders)
        if isinstance(name, str) and "\0" not in name
        else ()
    )
    for path in filter(os.path.isfile, paths):
        with contextlib.suppress(MigrateError):
            config = read_config(path)
            versions = infer(config, options.source)
            if versions.source.has_mmengine:
                return replace(usual, tree=_shaped_like(config.tree), actual=config.tree)
            # A script for 2.x cannot have run a model of 1.x.
            source = V2 if versions.ambiguous or versions.model_is_v1 else versions.source
            return Loaded(config, config.tree, replace(options, source=source))
    return usual


def _shaped_like(actual: ConfigDict) -> ConfigDict:
    """The usual layout, with the model and the nesting of datasets that a migrated config has."""
    tree = clone(usual_config().tree)
    tree["model"] = clone(actual.dict_at("model") or ConfigDict())
    for part in walk(tree["model"]):
        part.discard("data_preprocessor")

    def shaped(dataset: ConfigDict, usual: ConfigDict) -> ConfigDict:
        if not is_wrapper(dataset):
            return ConfigDict(clone(usual), **{k: dataset[k] for k in ("type", "data_root") if k in dataset})
        wrapper = ConfigDict(type=dataset.get("type"))
        if inner := dataset.dict_at("dataset"):
            wrapper["dataset"] = shaped(inner, usual)
        else:
            wrapper["datasets"] = [shaped(one, usual) for one in dataset.dicts_at("datasets")]
        return wrapper

    for split in SPLITS:
        if dataset := actual.dict_at(f"{split}_dataloader.dataset"):
            tree["data"][split] = shaped(dataset, tree["data"][split])
    if actual.find("train_cfg.type") == "IterBasedTrainLoop":
        tree["runner"] = dict(type="IterBasedRunner", max_iters=actual.find("train_cfg.max_iters"))
    return tree


def not_found(name: str | None) -> Finding:
    what = f"{name} is not here" if name else "only running tells which config this is"
    message = f"{what}, so the new keys are those for the usual layout of datasets and schedule"
    fix = "check them against the migrated config; or write its path out, and run this where it is found"
    return CONFIG_NOT_FOUND.error(message, fix=fix)
