"""Runs cases on 2.28, migrates them, and holds the installed 3.x against the result."""

import json
import pickle
import subprocess
from typing import NamedTuple

import msgspec
import pytest

from mmmigrate.knowledge.releases import V2
from mmmigrate.rules.run import migrate_tree
from mmmigrate.source.read.config import read_text
from mmmigrate.source.tree import plain
from mmmigrate.verify import session
from mmmigrate.verify.compare import Tolerance, compare
from mmmigrate.verify.detections import Detections
from tests.conftest import INSTALLED


class Outcome(NamedTuple):
    verdict: str
    """"error" if one is at the varied lines; "same"; or different and "warned", "noted" or "silent"."""
    difference: str
    said: list


def record_on_v2(python, cases, root):
    (root / "cases.pickle").write_bytes(
        pickle.dumps({case.name: (case.settings, case.parts) for case in cases})
    )
    command = [python, "-m", "tests.arguments.observe", "cases.pickle", "answers.json"]
    process = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return json.loads((root / "answers.json").read_text())


def _differences(migration, recorded):
    from mmmigrate.verify.training.compare import Comparison
    from tests.arguments import observe

    install = observe.install_for(plain(migration.config))
    for part, old in recorded.items():
        if part not in observe.OWN_PARTS:
            yield Comparison(install, migration.config).first_difference(part, old)
            continue
        new = observe.OWN_PARTS[part](install)
        if part == "detections":
            for name in old:
                difference = compare(
                    *(msgspec.convert(one[name], Detections) for one in (old, new)), Tolerance()
                )
                yield None if difference.matches else difference
        elif part in ("run", "thawed"):
            yield new["batches"] != old["batches"] and f"batches {new['batches']}, were {old['batches']}"
            for key in ("validations", "saved"):
                yield new[key] != pytest.approx(old[key], abs=2e-5) and f"{key} {new[key]}, were {old[key]}"
        else:
            yield new != old and f"{part} {new}, were {old}"


def judge(case, recorded, skip=(), stock=False):
    """The working folder has to be that of the project's data."""
    assert isinstance(recorded, dict), f"2.28 fails:\n{recorded}"
    migration = migrate_tree(
        read_text(case.text(), "old.py"), target=INSTALLED, source=V2, skip=skip, stock=stock
    )
    with session.quiet():
        try:
            difference = next(filter(None, _differences(migration, recorded)), None)
        except Exception as error:
            difference = f"{type(error).__name__}: {error}"
    said = [finding for finding in migration.findings if finding.line in case.lines]
    return Outcome(verdict_for(bool(difference), said), str(difference or ""), said)


def verdict_for(differs, said):
    """An error stands, even if this small project does not show the difference."""
    severities = {finding.severity for finding in said}
    if "error" in severities or not differs:
        return "error" if "error" in severities else "same"
    return "warned" if "warning" in severities else "noted" if said else "silent"
