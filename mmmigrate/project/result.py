"""What became of a project."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Iterable, Literal, Mapping

from mmmigrate.findings import Finding

Treatment = Literal["stock", "ported", "carried"]
Verdict = Literal["moved", "needs a person", "broken before the move", "for another toolbox"]
MOVED: Verdict = "moved"
NEEDS_PERSON: Verdict = "needs a person"
BROKEN: Verdict = "broken before the move"
FOREIGN: Verdict = "for another toolbox"
_ORDER = {"error": 0, "warning": 1, "note": 2}
REPORT = "MIGRATION.md"
STAY = "run the old project as it is, in an environment from `mmmigrate env`"
_PLACES_SHOWN = 3
OWN_TRAINING = "own training"
"""The subject of a finding on code or a setting by which the project trains otherwise than mmdet."""
APART = "apart"
"""That of a finding on a script which the configs that were asked for do not need."""


@dataclass(frozen=True)
class MovedConfig:
    path: str
    model: Treatment
    data: Treatment


@dataclass(frozen=True)
class MovedProject:
    """Paths are relative to the project's folder, or to the output."""

    kind: str
    """fork, overlay or plugin."""
    release: str | None
    """What the project was written for, if anything says."""
    target: str
    changed: bool
    """Whether there was anything to do."""
    output: str | None
    report: str | None
    """The page in the output that says all this."""
    configs: tuple[MovedConfig, ...]
    """Those that can be run. The ones with types that stock mmdet lacks come first."""
    ported: Mapping[str, str]
    """The modules that are now ordinary ones of 3.x, each with its new place."""
    carried: Mapping[str, str]
    """The project's modules that run as code of 2.x, each with its new place."""
    carried_stock: int
    """How many stock files are carried with them."""
    skipped: Mapping[str, str]
    """What is not in the output, each with the reason."""
    scripts: tuple[str, ...]
    """The scripts and notebooks that were rewritten."""
    checkpoints: Mapping[str, str | None]
    """Each with the config that it seems to belong to."""
    packages: tuple[str, ...]
    """What the moved code imports, beyond mmdet and what comes with it."""
    findings: tuple[Finding, ...]
    linked: Mapping[str, str] = field(default_factory=dict)
    """The datasets that the two projects share, each with the folder that its link leads to."""
    copied_bytes: int = 0
    verdicts: Mapping[str, Verdict] = field(default_factory=dict)
    """For each config with a model, and each that cannot be read."""
    why_carried: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The configs that use carried code, each with the reasons."""


def by_cause(findings: Iterable[Finding]) -> list[list[Finding]]:
    """The findings that say the same thing at several places, the gravest first."""
    groups: dict[tuple[str, str, str], dict[tuple[object, ...], Finding]] = {}
    for one in sorted(findings, key=lambda one: (_ORDER[one.severity], one.file or "", one.line or 0)):
        cause = one.severity, one.code, one.message.partition("\n")[0]
        groups.setdefault(cause, {}).setdefault((one.file, one.line), one)
    return [list(group.values()) for group in groups.values()]


def as_one(group: list[Finding], shown: int = _PLACES_SHOWN) -> Finding:
    first, *others = group
    places = [f"{one.file}:{one.line}" if one.line else str(one.file) for one in others[:shown]]
    more = f", and {len(others) - shown} more" if len(others) > shown else ""
    return replace(first, message=f"{first.message}\nAlso at {', '.join(places)}{more}.") if others else first


def in_short(causes: Iterable[list[Finding]]) -> list[Finding]:
    """One finding for each cause. Those that call for the same decision become one; the report has each."""
    findings = list(map(as_one, causes))
    training = [one for one in findings if one.subject == OWN_TRAINING and one.severity == "error"]
    if len(training) > 1:
        lines = (f"\n{one.file}:{one.line}: {one.message.splitlines()[0]}" for one in training)
        message = f"the project trains with code of its own, which 3.x does not run{''.join(lines)}"
        whole = replace(training[0], message=message, fix=f"{STAY}\nor redo each of these, as {REPORT} says")
        findings = [whole, *(one for one in findings if one not in training)]
    apart = [one for one in findings if one.subject == APART]
    if len(apart) > _PLACES_SHOWN:
        message = "this and other scripts need a person, but the configs that --config names do not need them"
        whole = replace(apart[0], message=message, fix=f"if you use those scripts, see {REPORT}")
        findings = [whole if one is apart[0] else one for one in findings if one not in apart[1:]]
    return findings
