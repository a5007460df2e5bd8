"""The verdict on each config, and which errors fail the run."""

from __future__ import annotations

from dataclasses import replace
from typing import Collection, Iterable, Mapping

from mmmigrate.findings import Finding, has_errors
from mmmigrate.project.result import BROKEN, FOREIGN, MOVED, NEEDS_PERSON, STAY, Verdict

_STAY = f"or {STAY}"
_LIMITS_OF_A_MOVE = {
    "not-ported": _STAY,
    "own-setting": _STAY,
    "patches-mmdet": _STAY,
    "no-equivalent": _STAY,
    "fork-not-compared": _STAY,
    "compiled-operator": f"{_STAY}, which stands in for mmdet's stock operators",
}


def with_way_out(finding: Finding) -> Finding:
    """What cannot move still runs where it is."""
    advice = _LIMITS_OF_A_MOVE.get(finding.code) if finding.severity == "error" else None
    if advice is None:
        return finding
    return replace(finding, fix=f"{finding.fix or 'write this anew for the new release'}\n{advice}")


class Verdicts:
    def __init__(self, named: Collection[str]) -> None:
        """`named` is the configs that `--config` gave one by one."""
        self._named = named
        self._faults: dict[str, list[Finding]] = {}
        self._apart: dict[str, Verdict] = {}

    def add(self, config: str, findings: Iterable[Finding]) -> None:
        self._faults.setdefault(config, []).extend(findings)

    def add_broken(self, config: str, cause: Finding) -> None:
        self._faults[config], self._apart[config] = [cause], BROKEN

    def add_foreign(self, config: str) -> None:
        self._faults[config], self._apart[config] = [], FOREIGN

    def by_config(self) -> Mapping[str, Verdict]:
        return {
            name: self._apart.get(name) or (NEEDS_PERSON if has_errors(faults) else MOVED)
            for name, faults in sorted(self._faults.items())
        }

    def of_broken(self) -> list[Finding]:
        """They fail a run that asked for them, and one that has no other config to move."""
        is_all = self._faults.keys() == self._apart.keys()
        return [
            replace(
                one,
                severity="error" if is_all or name in self._named else "warning",
                message=f"{one.message}\nThis was broken before the move.",
            )
            for name in self._apart
            for one in self._faults[name]
        ]
