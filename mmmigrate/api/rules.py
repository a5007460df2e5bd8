"""The rules, as users see them."""

from __future__ import annotations

from dataclasses import dataclass

from mmmigrate.rules.run import RULES


@dataclass(frozen=True)
class RuleInfo:
    id: str
    """The name that `--skip` takes."""
    since: str
    """The rule runs when the target is this release or a later one."""
    reason: str


def list_rules() -> list[RuleInfo]:
    """Every rule, in the order in which they run."""
    return [RuleInfo(rule.id, str(rule.since), rule.reason) for rule in RULES]
