"""Configs that were left behind when their bases moved on.

Such a child cannot be migrated any more: what it overrides has gone elsewhere, and the old base is not at
hand. It differs from a new child of the new bases only by what it sets.
"""

from __future__ import annotations

from typing import Any, Iterator

from mmmigrate.data.checks.old_settings import MIXED_RELEASES
from mmmigrate.findings import Finding, Place
from mmmigrate.inspect.class_counts import counting_heads
from mmmigrate.inspect.datasets import outermost
from mmmigrate.inspect.exact import unwrap, wrapped
from mmmigrate.inspect.generations import head_marks
from mmmigrate.inspect.versions import has_core_of_v3, is_v3
from mmmigrate.knowledge.datasets import WRAPPERS
from mmmigrate.knowledge.releases import V0, V2, V3, Release, Target
from mmmigrate.knowledge.settings import V2_ONLY_SETTINGS, V2_SETTINGS
from mmmigrate.rules import v1_to_v2, v2_to_v3, within_v2
from mmmigrate.rules.rule import Migration, apply_rules
from mmmigrate.rules.run import settings_of
from mmmigrate.source.merge import DELETE
from mmmigrate.source.read.config import Config
from mmmigrate.source.tree import ConfigDict, Origin, clone, is_int, same, walk

Evidence = Iterator["tuple[str, Place | None]"]

_MODEL_SETTINGS = ("model", "train_cfg", "test_cfg")
_STOCK_NMS_PRE = 1000


def left_behind(config: Config, named: Release | None = None) -> Finding | None:
    """The error for a config whose files are written for different releases. `named` is `--from`."""
    if not config.bases or config.is_lazy:
        return None
    marked = [base for base in config.chain[:-1] if base.marked]
    newest = max(marked, key=lambda base: base.marked or V0, default=None)
    on_v3 = next((base for base in config.chain[:-1] if _is_surely_v3(base)), None)
    if on_v3 or is_v3(config.tree):
        for cause, at in _settings_of_v2(config, named if on_v3 and not marked else None):
            return _error(cause, at, on_v3 or config, marked)
    if newest is None or newest.marked is None or (named and named >= newest.marked):
        return None
    for cause, at in _Overrides(config, newest.marked, named).evidence():
        error = _error(cause, at, newest, marked)
        marker = f"# Migrated to MMDetection {newest.marked} by mmmigrate."
        fix = f"{error.fix}\nif it is written for {newest.marked} already, start it with the line: {marker}"
        return MIXED_RELEASES.error(error.message, at, fix)
    return None


def _error(cause: str, at: Place | None, newer: Config, marked: list[Config]) -> Finding:
    message = (
        f"{cause}\n{newer.path} is written for {newer.marked or '3.x'}, so this config is left as it is."
    )
    if marked:
        fix = "put the old bases back, and migrate them together with this config"
    else:
        fix = (
            "give the old bases with --from 2.28 --base-dir CHECKOUT_OR_WHEEL; or move these settings by hand"
        )
    return MIXED_RELEASES.error(message, at, fix)


def _is_surely_v3(config: Config) -> bool:
    if config.marked:
        return config.marked.has_mmengine
    return is_v3(config.tree) and has_core_of_v3(config.tree)


def _is_new(file: Config) -> bool:
    """Whether its own lines show that a file is written for 3.x."""
    return file.marked.has_mmengine if file.marked else is_v3(ConfigDict(file.variables))


def _settings_of_v2(config: Config, named: Release | None) -> Evidence:
    helpers = {name for file in config.chain for name in file.base_reads}
    for file in (file for file in reversed(config.chain) if not _is_new(file)):
        names = [name for name in file.variables if name in V2_ONLY_SETTINGS - helpers]
        names += [name for name in ("train_cfg", "test_cfg") if _is_for_model(file.variables.get(name))]
        if names := [name for name in names if config.tree.get(name) is not None]:
            yield f"3.x ignores these settings of 2.x: {', '.join(names)}", file.tree.place(names[0])
    if named and not named.has_mmengine and not _is_new(config):
        yield f"this config is said to be for {named}, and its bases are not", Place(config.path)


def _is_for_model(settings: Any) -> bool:
    return isinstance(settings, dict) and not {"rpn", "rcnn", "assigner", "nms", "score_thr"}.isdisjoint(
        settings
    )


class _Overrides:
    """What the files that are not migrated lay over bases that are."""

    def __init__(self, config: Config, release: Release, named: Release | None) -> None:
        self._config, self._release, self._named = config, Target(*min(release, V3)), named
        self._files = {
            file.path
            for file in config.chain
            if (file.marked or V0) < self._release and not _is_new(file)
            if any(base.marked for base in file.chain[:-1])
        }
        self._base = ConfigDict()
        for file in config.chain:
            self._base.update(file.tree if file.marked and file.path not in self._files else {})
        model = self._base.get("model")
        is_legacy = any((part.type or "").startswith("Legacy") for part in walk(model))
        self._is_from_v1 = is_legacy or bool(wrapped(model)) or bool(named and named.counts_background)

    def evidence(self) -> Evidence:
        if self._files:
            yield from self._class_counts()
            yield from self._replaced_parts()
            yield from self._misplaced_dataset_arguments()
            yield from self._old_forms()

    def _is_own(self, origin: Origin | None) -> bool:
        return origin is not None and origin.source.path in self._files

    def _class_counts(self) -> Evidence:
        tree = _unwrapped(self._config.tree)
        counts = [head["num_classes"] for head in counting_heads(_unwrapped(self._base))]
        limit = tree.find("model.test_cfg.nms_pre")
        for head in (head for head in counting_heads(tree) if self._is_own(head.origin_of("num_classes"))):
            is_either = not (any(head_marks(head)) or self._named or self._config.marked)
            if self._is_from_v1 or is_either:
                yield "`num_classes` may count the background, as in 1.x", head.place("num_classes")
            if any(is_int(count) and count > 1 and limit == _STOCK_NMS_PRE * count for count in counts):
                yield (
                    "the base's `nms_pre` was multiplied by its own number of classes",
                    head.place("num_classes"),
                )

    def _replaced_parts(self) -> Evidence:
        model = self._config.tree.dict_at("model") or ConfigDict()
        backbone = model.dict_at("backbone") or ConfigDict()
        is_replaced = self._is_own(backbone.origins.get(DELETE))
        if is_replaced and "init_cfg" not in backbone and self._base.find("model.backbone.init_cfg"):
            yield "this backbone replaces one that now holds the pretrained weights", model.place("backbone")
        for part in walk([model, self._config.tree.get("data")]) if self._is_from_v1 else ():
            if self._is_own(part.origin_of("type")) and not self._config.marked:
                yield "the base measures boxes as 1.x did, and this part may not", part.place("type")

    def _misplaced_dataset_arguments(self) -> Evidence:
        for wrapper in outermost(self._config.tree, "train"):
            if wrapper.type == "RepeatDataset" and wrapper.get("times") == 1:
                for key in wrapper.keys() - {"type", *WRAPPERS["RepeatDataset"]}:
                    if self._is_own(wrapper.origin_of(key)):
                        yield f"`{key}` now goes to a wrapper, which ignores it", wrapper.place(key)

    def _old_forms(self) -> Evidence:
        """Within 2.x, the rules carry a plain rename out rightly, if the value is not lost by it."""
        before, after = self._migrated(self._config.tree)
        kept = {origin.node: value for value, origin in after.values() if origin}
        for path, (value, origin) in before.items():
            if origin and self._is_own(origin) and not (path in after and same(after[path][0], value)):
                is_carried = origin.node in kept and same(kept[origin.node], value)
                is_risky = self._release.has_mmengine or (self._is_from_v1 and path[0] in _MODEL_SETTINGS)
                if is_risky or not is_carried:
                    yield f"`{_dotted(path)}` is written as before {self._release}", origin.place
        if self._release.has_mmengine:
            for path in sorted(_changes(before, after) - _changes(*self._migrated(self._base)), key=_dotted):
                yield f"in a 2.x config, this would need `{_dotted(path)}` changed", Place(self._config.path)

    def _migrated(self, tree: ConfigDict) -> tuple[dict[Any, Any], dict[Any, Any]]:
        """The leaves of the settings that kept their names, before and after the rules."""
        names = ("model", "custom_hooks") if self._release.has_mmengine else V2_SETTINGS
        settings = _unwrapped(settings_of(tree, names))
        before = dict(_leaves(clone(settings), ()))
        migration = Migration(settings, tree, self._named or V2, self._release)
        migration.inherits = {file.path: file.files for file in self._config.chain}
        rules = (*v1_to_v2.RULES, *within_v2.RULES, *v2_to_v3.RULES)
        apply_rules([rule for rule in rules if rule.is_for(self._release)], migration)
        return before, dict(_leaves(settings, ()))


def _unwrapped(tree: ConfigDict) -> ConfigDict:
    tree = clone(tree)
    unwrap(tree)
    return tree


def _leaves(value: Any, path: tuple[Any, ...], origin: Origin | None = None) -> Iterator[tuple[Any, Any]]:
    if isinstance(value, ConfigDict):
        for key, item in value.items():
            yield from _leaves(item, (*path, key), value.origin_of(key)) if key != DELETE else ()
    elif isinstance(value, list) and walk(value):
        for index, item in enumerate(value):
            yield from _leaves(item, (*path, index), origin)
    else:
        yield path, (value, origin)


def _changes(before: dict[Any, Any], after: dict[Any, Any]) -> set[Any]:
    shared = before.keys() & after.keys()
    return (before.keys() ^ after.keys()) | {
        path for path in shared if not same(before[path][0], after[path][0])
    }


def _dotted(path: tuple[Any, ...]) -> str:
    return ".".join(map(str, path))
