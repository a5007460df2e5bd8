"""Each fixer has an example. tests/test_generated_files.py holds its `after.py` to what the fixers give."""

import subprocess
import sys
from importlib import import_module

import pytest

from mmmigrate import migrate_code
from mmmigrate.code.fixers import fixers
from mmmigrate.code.script import fixer
from mmmigrate.knowledge.api import GONE_MODULES, NAMES, is_missing
from mmmigrate.knowledge.releases import FORK, V2, V3
from tests.conftest import INSTALLED, ROOT


@pytest.mark.parametrize("name", fixers())
def test_its_example_needs_it(name, monkeypatch):
    before = ROOT / "configs_fixtures/fixers" / name / "before.py"
    with_it = migrate_code(before, to="3.5").files[0].text
    monkeypatch.setattr(f"mmmigrate.code.fixers.{name}.fix", fixer(since="3.0")(lambda script: None))
    assert migrate_code(before, to="3.5").files[0].text != with_it


def test_a_fixer_runs_from_since_and_up_to_until():
    assert [fixer(since="3.0", until="3.5")(print).is_for(one) for one in (V2, V3, FORK)] == [
        False,
        True,
        False,
    ]


@pytest.mark.fork
@pytest.mark.mmdet(3)
def test_every_successor_exists():
    code = "\n".join(
        "from {} import {}".format(*row.successor.rsplit(".", 1)) for row in NAMES if row.successor
    )
    # In a process of its own, since the helpers install the hook.
    subprocess.run([sys.executable, "-c", code], check=True)
    for module in GONE_MODULES.values():
        assert all(map(import_module, module.successors.split()))


@pytest.mark.mmdet(2, 3)
def test_the_modules_that_are_said_to_be_gone_are():
    for name in (name for name in GONE_MODULES if is_missing(name, INSTALLED)):
        if name != "mmcv.utils":  # It has kept a few names that scripts do not use.
            with pytest.raises(ImportError):
                import_module(name)
