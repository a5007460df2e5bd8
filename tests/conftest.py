import contextlib
import importlib.metadata
import json
import math
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from mmmigrate.knowledge.releases import V3, parse_release, target_for

ROOT = Path(__file__).resolve().parent.parent
os.environ["MMMIGRATE_DEBUG"] = "1"
OFFLINE = ROOT / "tests/offline"
runpy.run_path(str(OFFLINE / "sitecustomize.py"))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(OFFLINE), str(ROOT), os.getenv("PYTHONPATH")]))
os.environ.setdefault("OMP_NUM_THREADS", "1")


def _installed_target():
    for name in ("onedl-mmdetection", "mmdet"):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            return target_for(parse_release(importlib.metadata.version(name)))
    return None


INSTALLED = _installed_target()
"""The `Target` for the mmdet in this Python, or None."""
MMDET_MAJOR = INSTALLED and INSTALLED.major
TARGET = str(INSTALLED or V3)
"""What to pass as `--to`: 2.28, 3.3 or 3.5, and 3.3 where there is no mmdet."""
ON_FORK = bool(INSTALLED and INSTALLED.is_fork)


def pytest_addoption(parser):
    parser.addoption("--sample", type=int, metavar="N", help="run at most N evenly spaced cases of each test")


def _sampled(items, count):
    cases = {}
    for item in items:
        cases.setdefault(item.nodeid.partition("[")[0], []).append(item)
    kept = {item for group in cases.values() for item in group[:: math.ceil(len(group) / count)]}
    return [item for item in items if item in kept]


def pytest_collection_modifyitems(config, items):
    if config.getoption("sample"):
        items[:] = _sampled(items, config.getoption("sample"))
    for item in items:
        for marker in item.iter_markers("mmdet"):
            if MMDET_MAJOR not in (marker.args or (2, 3)):
                wanted = " or ".join(f"mmdet{major}" for major in marker.args or (2, 3))
                item.add_marker(pytest.mark.skip(reason=f"needs real mmdet: run tox -e {wanted}"))


@pytest.fixture(scope="session")
def shared():
    """The folder of public test material beside the checkout."""
    if not (ROOT.parent / "shared" / "seed-cases").is_dir():
        pytest.skip("needs ../shared")
    return ROOT.parent / "shared"


@pytest.fixture(scope="session")
def corpus():
    """Public configs with an index.tsv, as docs/contributing.md describes."""
    if "MMMIGRATE_CORPUS" not in os.environ:
        pytest.skip("needs the public configs: set MMMIGRATE_CORPUS")
    return Path(os.environ["MMMIGRATE_CORPUS"])


@pytest.fixture(scope="session")
def stack_python():
    """The interpreter of a real stack (2, 3 or 35), for tests that compare two."""

    def find(major):
        stacks = Path(os.environ.get("MMMIGRATE_STACKS", Path.home() / ".cache/mmmigrate/stacks"))
        python = stacks / f"v{major}" / "bin" / "python"
        if not python.exists():
            pytest.skip(f"needs the mmdet {major} stack: run scripts/build-stack {major}")
        return str(python)

    return find


class Run:
    def __init__(self, process):
        self.code, self.out, self.err = process.returncode, process.stdout, process.stderr

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(tmp_path):
    """Runs the command as a user would, in `tmp_path` unless `cwd` says otherwise."""

    def run(*words, cwd=tmp_path, **options):
        command = [sys.executable, "-m", "mmmigrate", *map(str, words)]
        process = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", **options)
        assert "Traceback (most recent call last)" not in process.stderr, process.stderr
        return Run(process)

    return run
