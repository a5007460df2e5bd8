"""Each type that a config names, held against what the target release can build."""

from __future__ import annotations

import re
from typing import Any, Iterator, NamedTuple

from mmmigrate.findings import Code, Finding, Severity
from mmmigrate.inspect.generations import model_marks
from mmmigrate.inspect.misplaced import Leftovers, leftovers
from mmmigrate.inspect.own_types import is_carried
from mmmigrate.knowledge.components import (
    SWIN_ARGUMENTS,
    V1_COMPONENTS,
    Signature,
    is_stock,
    signature,
    similar_type,
)
from mmmigrate.knowledge.datasets import SPLITS
from mmmigrate.knowledge.releases import Target
from mmmigrate.knowledge.schedules import policy_name
from mmmigrate.rules.audit_fixes import argument_fix, removed_type_fix
from mmmigrate.rules.rule import Migration
from mmmigrate.source.tree import ConfigDict, as_list, plain, walk

UNKNOWN_TYPE = Code("unknown-type", "A type is not one of mmdet's own, so its code has to be ported by hand.")
REMOVED_TYPE = Code("removed-type", "A type of an older mmdet is not in the target release.")
UNKNOWN_ARGUMENT = Code("unknown-argument", "A stock type is given an argument that it does not take.")
MISSING_ARGUMENT = Code("missing-argument", "A stock type is not given an argument that it needs.")

# The keys whose dicts go to a constructor as written. Elsewhere the parent adds arguments of its own.
_BUILT_AS_WRITTEN = re.compile(r"model|backbone|neck|\w+_(head|extractor|generator)|pipeline|transforms")
_IN_V1_REGISTRIES = re.compile(r"model|backbone|neck|\w+_(head|extractor)|loss_\w+|assigner|sampler|pipeline")
_NMS_OPTIONS = ("class_agnostic", "split_thr", "max_num", "score_threshold", "spare_lone")
# What the code that builds a dict takes out of it first: by the dict's key, or by its type.
_TAKEN_BY_BUILDER = {
    "nms": _NMS_OPTIONS,
    "loss_cls": ("bg_cls_weight",),
    "dcn": ("fallback_on_stride",),
    "norm_cfg": ("requires_grad",),
    "init_cfg": ("override",),
    "upsample_cfg": ("scale_factor",),
    "cfg": ("postfix",),
    "hooks": ("priority",),
    "custom_hooks": ("priority",),
    "train": ("separate_eval",),
    "dataset": ("separate_eval",),
    "val": ("separate_eval", "samples_per_gpu"),
    "test": ("separate_eval", "samples_per_gpu"),
    "optim_wrapper": ("constructor", "paramwise_cfg"),
    "param_scheduler": ("convert_to_iter_based",),
}
_NO_COMPONENTS = ("adapt_cfg", "init_kwargs")
# Hooks that a config chooses without a `type`.
_POLICIES = {"lr_config": "LrUpdaterHook", "momentum_config": "MomentumUpdaterHook"}
# What stands in stock mmdet for names from elsewhere. Most are from the fork of Swin's authors.
_STOCK_INSTEAD = {
    "EpochBasedRunnerAmp": "use EpochBasedRunner, with fp16 = dict(loss_scale='dynamic') for mixed precision",
    "DistOptimizerHook": "keep only its `grad_clip`, or use GradientCumulativeOptimizerHook if "
    "`update_interval` is over 1",
    "albumentation": "use Albu",
    "Albumentation": "use Albu",
}


class Use(NamedTuple):
    """A dict that is built into a component."""

    name: str
    cfg: ConfigDict
    key: str
    """What its parent calls it."""
    in_stock: bool
    """Stock code builds it."""


def audit_types(config: ConfigDict, migration: Migration) -> Iterator[Finding]:
    target = migration.target
    by_name: dict[str, list[Use]] = {}
    for use in _uses(config, "", True, target):
        by_name.setdefault(use.name, []).append(use)
    hook = config.dict_at("optimizer_config")
    if not target.has_mmengine and hook is not None and "type" not in hook:
        name = "OptimizerHook" if config.get("fp16") is None else "Fp16OptimizerHook"
        by_name[name] = [Use(name, hook, "optimizer_config", True)]
    namesakes = _namesakes(migration)
    for name, uses in by_name.items():
        stock = signature(name, target)
        if stock is None and name.startswith("mmmigrate."):
            continue
        if stock is None:
            yield _removed(uses, migration) if is_stock(name) else _unknown(uses, migration)
        elif name in namesakes:
            yield _namesake(uses, stock, migration)
        else:
            yield from _arguments(uses, stock, migration)


def _uses(value: Any, key: str, in_stock: bool, target: Target) -> Iterator[Use]:
    if isinstance(value, (list, tuple)):
        for item in value:
            yield from _uses(item, key, in_stock, target)
    elif isinstance(value, ConfigDict):
        name = value.type or (None if target.has_mmengine else _implied_type(value, key))
        rejected: list[str] = []
        if name:
            yield (use := Use(name, value, key, in_stock))
            stock = signature(name, target)
            in_stock = stock is not None
            if stock and stock.others != "ignored":
                rejected = [extra for extra in _extra_keys(use, stock) if extra not in stock.old]
        for inner, item in value.items():
            if isinstance(item, (dict, list, tuple)) and not _is_foreign(value, str(inner)):
                is_hook = key == "default_hooks"
                uses = _uses(item, "hooks" if is_hook else str(inner), in_stock, target)
                # A rejected argument is one finding. Stock code never builds what it holds.
                yield from (use for use in uses if inner not in rejected or not is_stock(use.name))


def _implied_type(cfg: ConfigDict, key: str) -> str | None:
    policy = cfg.get("policy")
    if key in _POLICIES and isinstance(policy, str):
        return policy_name(policy) + _POLICIES[key]
    return None


def _is_foreign(cfg: ConfigDict, key: str) -> bool:
    """Whether the types under this key are no names in a registry."""
    if is_carried(cfg):
        return True
    is_albumentations = cfg.type == "Albu" or "bbox_params" in cfg or "keymap" in cfg
    return is_albumentations or (cfg.type == "FPG" and key.endswith("_trans")) or key in _NO_COMPONENTS


def _namesakes(migration: Migration) -> set[str | None]:
    """A 1.x config's own types, some of whose names mmdet has since given to types of its own."""
    original = migration.original
    if not migration.model_is_v1 or model_marks(original).v2:
        return set()
    settings = ConfigDict({key: original.get(key) for key in ("model", "train_cfg", "data")})
    keys = ((cfg, key) for cfg in walk(settings) for key in cfg if _IN_V1_REGISTRIES.fullmatch(str(key)))
    parts = (part for cfg, key in keys for part in as_list(cfg[key]) if isinstance(part, ConfigDict))
    return {part.type for part in parts} - V1_COMPONENTS


def _left_alone(use: Use, migration: Migration) -> str:
    text = "Its own arguments are not migrated."
    if migration.model_is_v1 and "num_classes" in use.cfg:
        count = plain(use.cfg["num_classes"])
        text += (
            f"\nIf `num_classes={count!r}` counts the background, lower it by one when you port the class."
        )
    if migration.model_is_v1 and use.key in (*SPLITS, "dataset", "datasets"):
        text += "\nIts labels have to count from 0 now, where 1.x counted from 1."
    if use.key in ("model", "backbone") and migration.config.find("model.pretrained"):
        text += "\n`pretrained` stays in the model: stock backbones now take an `init_cfg` in its place."
    return text


def _unknown(uses: list[Use], migration: Migration) -> Finding:
    # Each major release calls its parts in another way, and a part that runs all the same may be wrong.
    use, may_differ = uses[0], migration.source.major < migration.target.major
    if "." in use.name:
        package = use.name.partition(".")[0]
        message = f"{use.name} comes from {package}, so its arguments are neither migrated nor checked"
        fix = f"install a release of {package} that fits mmdet {migration.target}"
        is_grave = may_differ and package not in ("mmcls", "mmpretrain")
        return UNKNOWN_TYPE.finding("error" if is_grave else "warning", message, use.cfg.place("type"), fix)
    imports = as_list(migration.config.find("custom_imports.imports"))
    is_imported = any(not str(name).startswith("mmmigrate.") for name in imports)
    effect = "it works only if an import registers it" if is_imported else "building it raises a KeyError"
    fix = f"port its class to mmdet {migration.target}, and name its module in `custom_imports`"
    if is_imported and may_differ:
        fix = f"run this where the module that `custom_imports` names can be read; or {fix}"
    if use.name in _STOCK_INSTEAD:
        fix = f"{_STOCK_INSTEAD[use.name]}; or {fix}"
    elif near := use.cfg.type and not is_imported and similar_type(use.name, migration.target):
        fix = f"write {near}, if that is what you mean; or {fix}"
    return UNKNOWN_TYPE.finding(
        "warning" if is_imported and not may_differ else "error",
        f"{use.name} is not part of mmdet {migration.target}, so {effect}\n{_left_alone(use, migration)}",
        use.cfg.place("type" if use.cfg.type else "policy"),
        fix,
    ).about(use.name)


def _namesake(uses: list[Use], stock: Signature, migration: Migration) -> Finding:
    use = uses[0]
    message = (
        f"{use.name} was not part of mmdet 1.x, and mmdet {migration.target} has another class of that name"
    )
    extra = sorted({key for each in uses for key in _extra_keys(each, stock)})
    if extra:
        message += f"\nThat class does not take {_quoted(extra)}."
    return UNKNOWN_TYPE.error(
        f"{message}\n{_left_alone(use, migration)}",
        use.cfg.place("type"),
        "check that mmdet's class does what yours did, or port yours under another name",
    ).about(use.name)


def _removed(uses: list[Use], migration: Migration) -> Finding:
    use = uses[0]
    message = f"{use.name} is no longer part of mmdet {migration.target}, so building it raises a KeyError"
    return REMOVED_TYPE.error(message, use.cfg.place("type"), removed_type_fix(use.name, migration))


def _extra_keys(use: Use, stock: Signature) -> list[str]:
    if stock.others == "unknown":
        return []
    own = "type" if use.cfg.type else "policy"
    known = {own, "_delete_", "_scope_", *stock.takes, *_TAKEN_BY_BUILDER.get(use.key, ())}
    return [str(key) for key in use.cfg if key not in known]


def _quoted(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _arguments(uses: list[Use], stock: Signature, migration: Migration) -> Iterator[Finding]:
    extras: dict[str, Use] = {}
    merged = []
    for use in uses:
        keys = _extra_keys(use, stock)
        left = leftovers(use.cfg, set(keys) - set(stock.old)) if keys and stock.others == "refused" else None
        merged += [inherited_arguments(left)] if left else []
        for key in (key for key in keys if not left or key not in left.keys):
            extras.setdefault(key, use)
    yield from merged
    yield from (_extra_argument(key, use, stock, migration) for key, use in extras.items())
    # A missing argument is otherwise most often one of these under its new name.
    if not extras and not merged:
        yield from _missing_arguments(uses, stock, migration)


def inherited_arguments(left: Leftovers) -> Finding:
    return UNKNOWN_ARGUMENT.error(
        f"{left.cause}\nIt does not take them, and raises a TypeError.", left.at, left.fix
    )


def _extra_argument(key: str, use: Use, stock: Signature, migration: Migration) -> Finding:
    owner = f"{use.name} of mmdet {migration.target}"
    severity: Severity = "warning"
    if key in stock.old:
        message = f"`{key}` is an old name, which {owner} takes only with a warning"
    elif stock.others == "ignored":
        severity, message = "note", f"{owner} ignores `{key}`"
    else:
        severity, message = "error", f"{owner} does not take `{key}`, and raises a TypeError"
    fix = argument_fix(use.cfg, key, stock, migration)
    if use.name == "SwinTransformer" and key in SWIN_ARGUMENTS:
        message += "\nThe config is for the fork of Swin's authors, whose checkpoints have other keys too."
        fix = f"write `{SWIN_ARGUMENTS[key]}`, and convert_weights=True to start from their backbone"
    return UNKNOWN_ARGUMENT.finding(severity, message, use.cfg.place(key), fix).about(use.name)


def _missing_arguments(uses: list[Use], stock: Signature, migration: Migration) -> Iterator[Finding]:
    name, release = uses[0].name, f"mmdet {migration.target}"
    for use in uses:
        supplied = ("train_cfg", "test_cfg", *(["num_classes"] if use.key == "rpn_head" else []))
        missing = [key for key in stock.needs if key not in use.cfg and key not in supplied]
        if missing and use.in_stock and _BUILT_AS_WRITTEN.fullmatch(use.key):
            message = f"{name} of {release} needs {_quoted(missing)}, and raises a TypeError"
            yield MISSING_ARGUMENT.error(message, use.cfg.place("type"), "add what is missing")
            return
