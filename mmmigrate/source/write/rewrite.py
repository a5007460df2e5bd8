"""The smallest edit that gives a config new settings, checked by reading the result back."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from typing import Collection, Iterator, Mapping, Sequence

from mmmigrate.findings import Finding, MigrateError
from mmmigrate.source.merge import difference
from mmmigrate.source.read.config import NOT_FOLLOWED, Config, ConfigReader
from mmmigrate.source.text import Source
from mmmigrate.source.tree import ConfigDict, clone, opaque_values, place, same
from mmmigrate.source.write.assemble import Assembler
from mmmigrate.source.write.base_line import base_before_imports, restate_bases
from mmmigrate.source.write.express import CANNOT_REWRITE
from mmmigrate.source.write.orphans import drop_orphans
from mmmigrate.source.write.plan import EditPlan, Planner
from mmmigrate.source.write.statements import STATEMENT_FOLDED, Emitter
from mmmigrate.source.write.style import Style


@dataclass(frozen=True)
class Rewrite:
    """What to make of a config."""

    config: Config
    wanted: ConfigDict
    """The settings that the result must resolve to."""
    settings: Collection[str]
    """The names that may exist afterwards only if they are wanted."""
    path: str
    """Where the result will stand."""
    bases: list[Config] | None = None
    """The new bases. With None, the old ones are written into the file."""
    base_names: Sequence[str] | None = None
    """What `_base_` must say, if not what it says."""
    anchors: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For a new setting, old ones beside which it belongs."""
    for_mmengine: bool = False
    may_refer_to_bases: bool = False
    """The target reads `{{_base_.name}}`."""


def rewrite(job: Rewrite) -> tuple[Config, list[Finding]]:
    """The new config, as read back from its text."""
    try:
        return _attempt(job, fold=False)
    except MigrateError:
        return _attempt(job, fold=True)


def _attempt(job: Rewrite, fold: bool) -> tuple[Config, list[Finding]]:
    config, inline = job.config, job.bases is None and bool(job.config.bases)
    wanted, base = job.wanted, None
    if job.bases:
        base = ConfigDict()
        for one in job.bases:
            base.update(one.tree)
        wanted = difference(wanted, base, config.path)
    elif inline:
        wanted = _with_merged_variables(config, wanted, job.settings)
    plan = Planner(config, wanted, job.settings, inline).plan(job.anchors, fold)
    style = Style.of("\n".join(file.source.text for file in (config.chain if inline else [config])))
    emitter = Emitter(
        plan,
        style,
        job.path,
        clone(base) if base and any(effect.mutates for effect in plan.effects) else base,
        job.may_refer_to_bases,
    )
    emitter.run()
    drop_orphans(emitter, plan, wanted)
    restate_bases(emitter, inline, job.base_names)
    ahead = base_before_imports(emitter, config) if job.for_mmengine else {}
    text = Assembler(emitter, inline).text(config, ahead)
    try:
        result = ConfigReader().resolve(Source(text, job.path), job.bases or [])
    except MigrateError as error:
        cause = error.finding.message
    else:
        names = {*wanted, *job.wanted} | (result.tree.keys() & job.settings)
        expected = {**wanted, **job.wanted}
        wrong = [
            n for n in sorted(names) if n not in expected or not same(result.tree.get(n, ()), expected[n])
        ]
        if not wrong:
            findings = [*_left_behind(plan, emitter, config), *_unset(plan), *_misled(job.wanted, result)]
            return result, list(dict.fromkeys([*emitter.findings, *findings]))
        cause = f"`{wrong[0]}` would not be as the rules made it"
    fix = "simplify the code that builds the settings, or migrate the config that mmdet dumps in work_dir"
    raise CANNOT_REWRITE.refusal(f"the rewritten config did not read back: {cause}", config.path, fix)


def _with_merged_variables(config: Config, wanted: ConfigDict, settings: Collection[str]) -> ConfigDict:
    """A variable that nothing reads may be a setting of the user's own code, so it keeps its merged value."""
    wanted = clone(wanted)
    for name, value in config.tree.items():
        is_merged = isinstance(value, ConfigDict) and sum(name in file.variables for file in config.chain) > 1
        if is_merged and name in config.unused and name not in settings:
            wanted[name] = value
    return wanted


def _misled(wanted: ConfigDict, result: Config) -> Iterator[Finding]:
    """Unknown values that now find other values in the file's variables, or in the environment."""
    now = {read for value in opaque_values(result.tree) for read in value.indirect_inputs}
    for value in opaque_values(wanted):
        if not value.indirect_inputs <= now:
            message = (
                f"{value!r} may now give another value: it has moved, or a variable that it uses has changed"
            )
            yield NOT_FOLLOWED.error(message, place(value), "check it in the new config")


def _unset(plan: EditPlan) -> Iterator[Finding]:
    """Settings that were set only on some runs, and that the new ones read on every run."""
    for effect, defaults in plan.defaults.items():
        for name in (one.name for one in defaults if one.name in plan.leftovers and one.written is None):
            message = f"`{name}` is set only on some runs; on the others, the new settings get None for it"
            fix = f"check the new line `{name} = None` above this statement"
            yield NOT_FOLLOWED.warning(message, effect.source.place(effect.node), fix)


def _left_behind(plan: EditPlan, emitter: Emitter, config: Config) -> list[Finding]:
    """Code that deals with something that changed, and either stays as it was or is gone."""
    count, standing = (
        len(emitter.findings),
        {s.effect for group in emitter.statements.values() for s in group},
    )
    for effect in plan.effects:
        at = effect.source.place(effect.node)
        if effect.untaken:
            nodes = (node for statement in effect.untaken for node in ast.walk(statement))
            if any(isinstance(node, ast.Name) and node.id in plan.changed for node in nodes):
                emitter.left_untaken(effect.source, effect.untaken[0])
        if effect in emitter.misled and effect not in config.doubted_settings:
            name = min(effect.unknown_reads & plan.changed or effect.unknown_reads, default="_base_")
            message = f"this code uses `{name}`, which was migrated, and only running it would tell how"
            fix = "check it against the new settings"
            emitter.findings.append(NOT_FOLLOWED.error(message, at, fix))
        elif effect not in standing and not effect.is_followed:
            message = "this code is removed: it does not fit the new settings, and its effect is not known"
            emitter.findings.append(NOT_FOLLOWED.error(message, at, "write it again for the new settings"))
    for effect in emitter.broken:
        if effect.is_followed and not (effect.binds or effect.mutates):
            message = "this statement is removed: it fails on the new settings, and changed none of the old"
            emitter.findings.append(STATEMENT_FOLDED.note(message, effect.source.place(effect.node)))
    return emitter.findings[count:]
