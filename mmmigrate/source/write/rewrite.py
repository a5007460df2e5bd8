"""The smallest edit that gives a config new settings, checked by reading the result back."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from typing import Collection, Mapping, Sequence

from mmmigrate.findings import Finding, MigrateError
from mmmigrate.source.merge import difference
from mmmigrate.source.read.config import NOT_FOLLOWED, Config, ConfigReader
from mmmigrate.source.text import Source
from mmmigrate.source.tree import ConfigDict, clone, same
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
            return result, [*dict.fromkeys(emitter.findings), *_left_behind(plan, emitter)]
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


def _left_behind(plan: EditPlan, emitter: Emitter) -> list[Finding]:
    """Code that deals with something that changed, and either stays as it was or is gone."""
    count, standing = (
        len(emitter.findings),
        {s.effect for group in emitter.statements.values() for s in group},
    )
    # A variable that stood for a part of a setting is now a copy of the old part.
    copies = {n for effect in emitter.broken for n, v in effect.binds.items() if isinstance(v, (dict, list))}
    changed = plan.changed | copies
    for effect in plan.effects:
        at = effect.source.place(effect.node)
        if effect.untaken:
            nodes = (node for statement in effect.untaken for node in ast.walk(statement))
            if any(isinstance(node, ast.Name) and node.id in plan.changed for node in nodes):
                emitter.left_untaken(effect.source, effect.untaken[0])
        if effect in standing and (names := effect.unknown_reads & changed):
            message = f"this code uses `{min(names)}`, which was migrated, and only running it would tell how"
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
