import csv
import os
import socket
import subprocess
from pathlib import Path

import pytest

from tests.conftest import OFFLINE

HERE = Path(__file__).parent
PROJECTS = Path(os.environ.get("MMMIGRATE_PROJECTS", "/nowhere")).absolute()
"""The public projects, with the tables that docs/contributing.md describes."""


def rows_of(table):
    lines = (PROJECTS / table).read_text().splitlines() if (PROJECTS / table).exists() else []
    return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def for_each_project(table):
    rows = [pytest.param(row, id=row["folder"].split("/")[0]) for row in rows_of(table)]
    return pytest.mark.parametrize("row", rows)


@pytest.fixture(scope="session")
def torch_python():
    """A Python with today's torch and nothing of mmdet, or with the torch of the compiled 2.28 and 3.3."""

    def find(base="base35"):
        stacks = Path(os.environ.get("MMMIGRATE_STACKS", Path.home() / ".cache/mmmigrate/stacks"))
        python = Path(os.environ.get("MMMIGRATE_TORCH_PYTHON", stacks / base / "bin/python"))
        if not python.exists():
            pytest.skip("needs a Python with torch: run scripts/build-stack torch")
        return str(python)

    return find


def run_in(python, *words, cwd, check=True, **variables):
    """What an environment prints. It gets none of the checkout, and no network."""
    environment = {**os.environ, "PYTHONPATH": str(OFFLINE), **variables}
    options = dict(stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", errors="replace")
    done = subprocess.run([python, *map(str, words)], cwd=cwd, env=environment, timeout=1500, **options)
    assert not (check and done.returncode), done.stdout[-6000:]
    return done.stdout


def tool(python, name):
    """One of the stock tools that come with the installed mmdet."""
    return next(Path(python).parents[1].glob(f"lib/*/site-packages/mmdet/.mim/tools/{name}.py"))


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]
