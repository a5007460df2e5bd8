"""`mmmigrate rules [RULE]`."""

from __future__ import annotations

import argparse
import json
import textwrap
from dataclasses import asdict
from pathlib import Path

from mmmigrate.api.rules import list_rules
from mmmigrate.cli.outcome import Outcome
from mmmigrate.rules.run import require_rules

# Generated from configs_fixtures/rules, which an installed package does not have.
_EXAMPLES = Path(__file__).parent.parent / "rules" / "examples.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rule", nargs="?", metavar="RULE", help="show this rule with an example")


def run(arguments: argparse.Namespace) -> Outcome:
    rules = list_rules()
    if arguments.rule is None:
        width = max(len(rule.id) for rule in rules)
        lines = [
            f"{rule.id:{width}}  {rule.since:4}  {rule.reason.partition('. ')[0].rstrip('.')}."
            for rule in rules
        ]
        return Outcome(text="\n".join(lines), data={"rules": [asdict(rule) for rule in rules]})
    require_rules([arguments.rule])
    rule = next(rule for rule in rules if rule.id == arguments.rule)
    example = json.loads(_EXAMPLES.read_text(encoding="utf-8")).get(rule.id, {})
    parts = [f"{rule.id} (for targets from {rule.since} on)", textwrap.fill(rule.reason, 100)]
    parts += [f"{side.title()}:\n{textwrap.indent(text.rstrip(), '    ')}" for side, text in example.items()]
    return Outcome(text="\n\n".join(parts), data={"rules": [{**asdict(rule), **example}]})
