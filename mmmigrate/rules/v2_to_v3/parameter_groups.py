"""Which rate and decay `paramwise_cfg` gives each parameter."""

from __future__ import annotations

from typing import Any

from mmmigrate.findings import Place
from mmmigrate.inspect.exact import EXACT_TYPE
from mmmigrate.knowledge.components import is_stock
from mmmigrate.knowledge.parameters import (
    DEPTHWISE_BIASES,
    NESTED_MODULES,
    RENAMED_WORDS,
    UNMOVED_MODULES,
    moved_modules,
)
from mmmigrate.rules.rule import BEHAVIOUR_DIFFERS, Migration, rule
from mmmigrate.rules.v2_to_v3.reports import HAD_NO_EFFECT, quote
from mmmigrate.source.tree import ConfigDict, clone, walk


def _settings(config: ConfigDict) -> ConfigDict | None:
    optimizer = config.dict_at("optimizer") or ConfigDict()
    is_default = optimizer.get("constructor") in (
        None,
        "DefaultOptimizerConstructor",
        "DefaultOptimWrapperConstructor",
    )
    return optimizer.dict_at("paramwise_cfg") if is_default else None


def _chosen(keys: ConfigDict, name: str) -> Any:
    """The key that decides for a parameter: the longest that its name holds."""
    return max(sorted(key for key in keys if isinstance(key, str) and key in name), key=len, default=None)


@rule("bias-decay", since="3.0")
def keep_bias_decay(config: ConfigDict, migration: Migration) -> None:
    """`bias_decay_mult` now also reaches the biases of norm layers and of depthwise convolutions."""
    settings = _settings(config)
    if settings is None or "bias_decay_mult" not in settings:
        return
    if settings["bias_decay_mult"] != settings.get("norm_decay_mult", 1):
        settings.setdefault("norm_decay_mult", 1.0)
    if settings["bias_decay_mult"] == settings.get("dwconv_decay_mult", 1):
        return
    for part in walk(config.get("model")):
        if part.type in DEPTHWISE_BIASES:
            _name_depthwise_biases(settings, *DEPTHWISE_BIASES[part["type"]])
        elif part.get("use_depthwise") and "norm_cfg" in part and part["norm_cfg"] is None:
            _name_depthwise_biases(settings, "", "depthwise_conv.conv.bias")
        elif "." in (part.type or "") and part is config.find("model.backbone") and part.type != EXACT_TYPE:
            difference = (
                f"if {part.type} has depthwise convolutions, 3.x gives their biases `bias_decay_mult`"
            )
            _use_our_constructor(
                config["optimizer"], difference, settings.place("bias_decay_mult"), migration
            )


def _use_our_constructor(
    optimizer: ConfigDict, difference: str, at: Place | None, migration: Migration
) -> None:
    chosen = ConfigDict(constructor="DefaultOptimWrapperConstructor")
    if migration.mend(chosen, difference, at, "constructor"):
        optimizer.update(chosen)


@rule("frozen-parameters", since="3.0")
def keep_frozen_parameters(config: ConfigDict, migration: Migration) -> None:
    """With `paramwise_cfg`, the optimizer no longer gets frozen parameters, so a hook cannot thaw them."""
    hooks = [hook for hook in config.dicts_at("custom_hooks") if hook.type and not is_stock(hook.type)]
    if _settings(config) and any(hook.type != "ValLossHook" for hook in hooks):
        difference = (
            "3.x leaves frozen parameters out of the optimizer, so they never train if your hook thaws them"
        )
        _use_our_constructor(
            config["optimizer"], difference, config["optimizer"].place("paramwise_cfg"), migration
        )


def _name_depthwise_biases(settings: ConfigDict, start: str, ending: str) -> None:
    if _chosen(settings.dict_at("custom_keys") or ConfigDict(), start + ending) is not None:
        return
    factors = ConfigDict(decay_mult=clone(settings.get("dwconv_decay_mult", 1.0)))
    if "bias_lr_mult" in settings:
        factors["lr_mult"] = clone(settings["bias_lr_mult"])
    keys = settings.setdefault("custom_keys", {})
    if isinstance(keys, ConfigDict):
        keys[ending] = factors


@rule("custom-key-settings", since="3.0")
def keep_only_factors(config: ConfigDict, migration: Migration) -> None:
    """All that an entry of `custom_keys` holds now reaches the optimizer. 2.x read only its two factors."""
    for entry in walk(list(((_settings(config) or ConfigDict()).dict_at("custom_keys") or {}).values())):
        for key in [key for key in entry if key not in ("lr_mult", "decay_mult")]:
            message = f"{quote(entry, key)} is dropped: 2.x read only `lr_mult` and `decay_mult` here"
            migration.report(HAD_NO_EFFECT.warning(message, entry.place(key)))
            del entry[key]


@rule("parameter-names", since="3.0")
def follow_moved_parameters(config: ConfigDict, migration: Migration) -> None:
    """`custom_keys` selects parameters by name, and some detectors have moved theirs."""
    keys, detector = (
        (_settings(config) or ConfigDict()).dict_at("custom_keys"),
        str(config.find("model.type")),
    )
    if keys is None or detector not in RENAMED_WORDS:
        return
    moved, written = moved_modules(detector), clone(keys)
    # The keys that select inside a module, and not whole ones.
    inner = [str(key) for key in keys if not any(str(key) in name for name in (*moved, *UNMOVED_MODULES))]
    lost = [key for key in inner if any(word in key for word in RENAMED_WORDS[detector])]
    for old, new in moved.items():
        was, now = _chosen(written, old), _chosen(written, new)
        if written.get(was) == written.get(now):
            continue
        rivals = [key for key in inner if old in NESTED_MODULES or key in ".weight.bias"]
        if was is None or (now and len(now) >= len(new)) or _changes_rank(was, new, rivals):
            lost.append(was or now)
        else:
            keys[new] = clone(written[was])
    for key in dict.fromkeys(lost):
        message = f"3.x renamed parameters of {detector}, so {str(key)!r} no longer selects the same ones"
        fix = "choose the key again from the names in model.named_parameters()"
        migration.report(BEHAVIOUR_DIFFERS.error(message, keys.place(key), fix))


def _changes_rank(old: str, new: str, rivals: list[str]) -> bool:
    shorter, longer = sorted((len(old), len(new)))
    return any(shorter <= len(key) <= longer for key in rivals)
