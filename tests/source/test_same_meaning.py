"""A migrated config means what the migration of the old one's values means, in every environment.

Python itself runs the old text and the new. `python -m tests.source.test_same_meaning 20000` runs it long.
"""

import gc
import os
import random
import sys
from collections import Counter
from unittest import mock

import pytest

from mmmigrate import MigrateError
from mmmigrate.config.options import Options
from mmmigrate.config.single import migrate_alone
from mmmigrate.knowledge.settings import SETTINGS
from mmmigrate.source.read.config import read_text
from mmmigrate.source.tree import plain, same
from tests.source.programs import Programmer

TARGETS = [Options.of(to, "2.0", "legacy", ()) for to in ("3.3", "3.3", "2.28")]


def executed(text, flag):
    variables = {}
    with mock.patch.object(os, "environ", {"FLAG": flag} if flag else {}):
        exec(text, variables)
    return {name: value for name, value in variables.items() if name in SETTINGS}


def program(seed):
    """A config that runs with the switch on and off, and its settings in both cases."""
    dice = random.Random(seed)
    while True:
        text = Programmer(dice).config()
        try:
            values = {flag: executed(text, flag) for flag in ("", "1")}
        except (LookupError, NameError, SyntaxError, TypeError, ValueError, StopIteration, AttributeError):
            continue
        if any(values.values()):
            return text, values, dice.choice(TARGETS)


def outcome(seed):
    """One of same, warned (though the same), reported, refused and silent; and the evidence."""
    text, values, options = program(seed)
    try:
        result = migrate_alone(read_text(text, "old.py"), "old.py", options)
    except MigrateError as error:
        return "refused", f"{text}\n{error}"
    alarms = [one for one in result.findings if one.code in ("not-static", "not-followed")]
    differences = []
    for flag, settings in values.items():
        written_out = "".join(f"{name} = {value!r}\n" for name, value in settings.items())
        truth = options.migrate(read_text(written_out, "old.py"))
        try:
            got = executed(result.text, flag)
        except Exception as error:
            got = error
        if not same(got, plain(truth.config)):
            differences.append(f"FLAG={flag}\n  wanted {plain(truth.config)}\n  got    {got!r}")
    alarms += [one for one in result.findings if one.message.startswith("the schedule needs")]
    evidence = "\n".join([text, result.text, *differences, *map(str, alarms)])
    if differences:
        return "reported" if alarms else "silent", evidence
    return "warned" if alarms else "same", evidence


@pytest.mark.parametrize("start", [0, 150])
def test_no_difference_is_silent(start):
    outcomes = [outcome(seed) for seed in range(start, start + 150)]
    assert not [evidence for kind, evidence in outcomes if kind == "silent"]
    counts = Counter(kind for kind, _ in outcomes)
    assert counts["refused"] <= 2
    assert counts["same"] > 100, "a finding on every config would prove nothing"


if __name__ == "__main__":
    gc.set_threshold(50_000)
    counts = Counter()
    for seed in range(*map(int, sys.argv[1:])):
        kind, evidence = outcome(seed)
        counts[kind] += 1
        if kind in ("silent", "refused"):
            print(f"=== {kind}, seed {seed}\n{evidence}", flush=True)
        if sum(counts.values()) % 500 == 0:
            print(dict(counts), flush=True)
