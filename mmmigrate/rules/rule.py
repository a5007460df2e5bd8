"""What a rule is, and what it is given."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Callable, Collection, Iterable, Literal, Mapping

from mmmigrate.findings import Code, Finding, Place
from mmmigrate.inspect.checkpoints import CheckpointReader
from mmmigrate.knowledge.compat import COMPAT_MODULE, SCOPE, SWITCHED_OFF
from mmmigrate.knowledge.releases import Release, Target, parse_release
from mmmigrate.source.tree import ConfigDict, Opaque, Str, as_list, replacing, walk

Geometry = Literal["exact", "legacy", "modern"]

NOT_STATIC = Code("not-static", "A rule needs a value that only running the config would give.")
NO_EQUIVALENT = Code("no-equivalent", "The target release has nothing that does what this setting did.")
BEHAVIOUR_DIFFERS = Code("behaviour-differs", "The target release runs this setting, but not as before.")
NEEDS_MMMIGRATE = Code(
    "needs-mmmigrate", "Only a part of mmmigrate gives the old result here. With `--stock` that is an error."
)


@dataclass
class Migration:
    """One resolved config on its way to the target."""

    config: ConfigDict
    """The tree that rules edit. No container in it is shared. It may be a `_base_` fragment."""
    original: ConfigDict
    """The tree as it was read. Never edit it."""
    source: Release
    """The newest release that the config can have been written for, unless the user named one."""
    target: Target
    geometry: Geometry | None = None
    """What the user chose, if anything."""
    model_is_v1: bool = False
    """The model is written for 0.6 or 1.x, so its checkpoints expect that box geometry."""
    findings: list[Finding] = field(default_factory=list)
    inherits: Mapping[str, Collection[str]] = field(default_factory=dict)
    """For each file of the config, itself and all its bases."""
    read_checkpoint: CheckpointReader | None = None
    stock: bool = False
    """The result may name no part of mmmigrate."""
    is_source_named: bool = False
    has_our_parts: bool = False

    @property
    def becomes_exact(self) -> bool:
        """The model is one of 0.6 or 1.x, and is to be given exact geometry."""
        return self.model_is_v1 and self.geometry in (None, "exact") and not self.stock

    def may_use_ours(self, difference: str, at: Place | None) -> bool:
        """Whether a part of mmmigrate may mend this difference. If not, it is reported."""
        if self.stock:
            self.report(NEEDS_MMMIGRATE.error(difference, at, "leave out --stock"))
        return not self.stock

    def mend(self, part: ConfigDict, difference: str, at: Place | None = None, key: str = "type") -> bool:
        """Have the part of `mmmigrate.compat` stand in for the type at `key`, unless `--stock` forbids it."""
        at = at or part.place(key)
        if not self.may_use_ours(difference, at):
            return False
        as_ours(part, self, key)
        cure = f"{SCOPE}.{part[key]} keeps the old behaviour, so the config needs mmmigrate installed."
        self.report(NEEDS_MMMIGRATE.note(f"{difference}\n{cure}", at))
        return True

    def report(self, finding: Finding) -> None:
        self.findings.append(finding)

    def is_static(self, cfg: ConfigDict, *keys: str) -> bool:
        """Whether these values could be evaluated. Each that could not is reported."""
        unknown = [key for key in keys if isinstance(cfg.get(key), Opaque)]
        for key in unknown:
            self.report_opaque(key, cfg.place(key))
        return not unknown

    def report_opaque(self, name: str, at: Place | None) -> None:
        message = f"`{name}` is known only when the config runs, so it is not migrated"
        self.report(NOT_STATIC.error(message, at, "write the value out, or migrate this setting by hand"))

    def require_import(self, module: str) -> None:
        """Make mmdet import `module` when it reads the config."""
        if not self.is_static(self.config, "custom_imports"):
            return
        custom = self.config.dict_at("custom_imports")
        if custom is None:
            self.config["custom_imports"] = dict(imports=[module], allow_failed_imports=False)
        elif self.is_static(custom, "imports") and module not in as_list(custom.get("imports")):
            if isinstance(custom.get("imports"), list):
                custom["imports"].append(module)
            else:
                custom["imports"] = [*as_list(custom.get("imports")), module]


class _Ours(Str):
    """A type that gets our scope once all rules have run. Until then they know it by its stock name."""


def as_ours(part: ConfigDict, migration: Migration, key: str = "type") -> None:
    name = _Ours(part[key].replace("mmdet.", "", 1))
    name.origin = getattr(part[key], "origin", None)
    part[key], migration.has_our_parts = name, True


def _name_our_parts(migration: Migration) -> None:
    parts, names = walk(migration.config), set()
    for part in parts:
        for key in [key for key, value in part.items() if isinstance(value, _Ours)]:
            names.add(str(part[key]))
            part[key] = replacing(part[key], f"{SCOPE}.{part[key]}")
    for part in parts:
        # Mixing datasets skip their transforms by the names that the config gives them.
        is_switch = part.type == "YOLOXModeSwitchHook"
        skipped = part.get("skip_type_keys", SWITCHED_OFF if is_switch else None)
        if isinstance(skipped, (list, tuple)) and (
            ours := [one for one in map(str, skipped) if one in names]
        ):
            part["skip_type_keys"] = replacing(skipped, [*skipped, *(f"{SCOPE}.{one}" for one in ours)])
    if names:
        migration.require_import(COMPAT_MODULE)


RuleFunction = Callable[[ConfigDict, Migration], None]


@dataclass(frozen=True)
class Rule:
    id: str
    since: Release
    until: Release | None
    reason: str
    types: Collection[str] | None
    function: RuleFunction

    def is_for(self, target: Target) -> bool:
        return self.since <= target and (self.until is None or target < self.until)


def rule(
    id: str, since: str, types: Collection[str] | None = None, until: str | None = None
) -> Callable[[RuleFunction], Rule]:
    """Declare a rule that runs when the target is `since` or later, and earlier than `until`.

    The function gets each dict of the settings whose `type` is in `types`, or with no `types` the whole
    config. Its docstring is the reason that users read, and configs_fixtures/rules/<id>/ holds its example.
    """
    first = parse_release(since)
    assert first is not None

    def declare(function: RuleFunction) -> Rule:
        reason = " ".join((function.__doc__ or "").split())
        return Rule(id, first, parse_release(until), reason, types, function)

    return declare


def apply_rules(rules: Iterable[Rule], migration: Migration) -> None:
    typed: list[tuple[str, ConfigDict]] | None = None
    for one in rules:
        if one.types is None:
            chosen = [migration.config]
        else:
            if typed is None:
                typed = [(name, cfg) for cfg in walk(migration.config) if (name := cfg.type)]
            chosen = [cfg for name, cfg in typed if name in one.types]
        for cfg in chosen:
            one.function(cfg, migration)
            typed = None  # The rule may have added, moved or retyped dicts.
    if migration.has_our_parts:
        _name_our_parts(migration)
