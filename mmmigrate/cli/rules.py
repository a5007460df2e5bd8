"""`mmmigrate rules [KEY]`."""

from __future__ import annotations

import argparse
import textwrap
from dataclasses import asdict

from mmmigrate.api.rules import explain_key, list_rules
from mmmigrate.cli.outcome import Outcome

_RULES_SHOWN = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "rule",
        nargs="?",
        metavar="KEY",
        help="a rule, or a key or name such as lr_config, img_scale or mmdet.core",
    )


def run(arguments: argparse.Namespace) -> Outcome:
    rules = list_rules()
    if arguments.rule is None:
        width = max(len(rule.id) for rule in rules)
        lines = [
            f"{rule.id:{width}}  {rule.since:4}  {rule.reason.partition('. ')[0].rstrip('.')}."
            for rule in rules
        ]
        return Outcome(text="\n".join(lines), data={"rules": [asdict(rule) for rule in rules]})
    found = explain_key(arguments.rule)
    parts = ["\n".join(_became(old, new) for old, new in found.became.items())]
    for rule in found.rules[:_RULES_SHOWN]:
        parts += [f"{rule.id} (for targets from {rule.since} on)", textwrap.fill(rule.reason, 100)]
        parts += _example(found.example) if rule is found.rules[0] else []
    parts += [] if found.rules else _example(found.example)
    listed = [{**asdict(rule), **(found.example if rule is found.rules[0] else {})} for rule in found.rules]
    data = {"rules": listed, "became": found.became, "example": found.example}
    return Outcome(text="\n\n".join(filter(None, parts)), data=data)


def _became(old: str, new: list[str]) -> str:
    if new == [old]:
        return f"{old} keeps its name"
    return f"{old} -> {', '.join(new)}" if new else f"{old} has no key in 3.x"


def _example(example: dict[str, str]) -> list[str]:
    return [f"{side.title()}:\n{textwrap.indent(text.rstrip(), '    ')}" for side, text in example.items()]
