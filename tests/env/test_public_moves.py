"""Public projects go through `project`, `env` and `verify --against`, with no old install."""

import json
import os
from pathlib import Path

import pytest

from mmmigrate import make_environment, migrate_project
from tests.env.conftest import PROJECTS, for_each_project, run_in

pytestmark = [pytest.mark.sweep, pytest.mark.env]

# Each with what its findings must say.
KNOWN_FAILURES = {}


@pytest.mark.parametrize("target", ["3.3", "3.5"])
@for_each_project("index.tsv")
def test_the_move_is_proved(row, target, torch_python, tmp_path):
    source, stock, new = PROJECTS / row["folder"], PROJECTS / row["mmdet"], tmp_path / "new"
    moved = migrate_project(source, output=new, configs=row["config"], mmdet=stock, to=target)
    print(moved.verdicts, *(one for one in moved.findings if one.severity == "error"), sep="\n")
    made = make_environment(new, output=tmp_path / "env", python=torch_python())
    words = [os.path.relpath(row["config"], row["root"]), "--against", source, "--format", "json"]
    words += ["--mmdet", stock] * stock.is_dir()
    command = Path(made.python).with_name("mmmigrate")
    output = run_in(
        command, "verify", *words, cwd=new / row["root"], check=False, MMMIGRATE_CACHE=str(tmp_path / "cache")
    )
    print(output)
    proof = json.loads(output[output.index("{") :])
    if row["folder"] in KNOWN_FAILURES:
        assert proof["verdict"] == "not proved" and KNOWN_FAILURES[row["folder"]] in str(proof["findings"])
    else:
        assert proof["verdict"] == "proved" and proof["configs"][0]["parts"]["weights"] == "equal"
