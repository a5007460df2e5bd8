"""With our subclasses the fork computes what 3.3 did, and without them it does not."""

import subprocess

import pytest

from mmmigrate import migrate_config
from tests.conftest import ON_FORK

pytestmark = [
    pytest.mark.mmdet(3),
    pytest.mark.fork,
    pytest.mark.skipif(not ON_FORK, reason="needs the fork"),
]


@pytest.fixture(scope="module")
def upstream(stack_python, tmp_path_factory):
    import torch

    import mmmigrate.compat  # noqa: F401

    file = tmp_path_factory.mktemp("upstream") / "parts.pth"
    subprocess.run([stack_python(3), "-W", "ignore", "-m", "tests.runtime.changed_in_fork", file], check=True)
    return torch.load(file)


@pytest.mark.parametrize("name", ["DINO", "RTMDet-Ins", "GLIP's DyConv", "Grounding DINO's decoder"])
def test_the_weights_of_3_3_give_its_results(name, upstream):
    import torch

    from tests.runtime.changed_in_fork import run

    state, expected = upstream[name]
    torch.testing.assert_close(run(name, "mmmigrate.", state)[1], expected, rtol=1e-3, atol=1e-3)
    with pytest.raises((AssertionError, RuntimeError)):
        torch.testing.assert_close(run(name, "", state)[1], expected, rtol=1e-3, atol=1e-3)


def test_weights_of_the_forks_own_dino_are_refused(upstream):
    from tests.runtime.changed_in_fork import run

    with pytest.raises(ValueError, match="write type='DINO'"):
        run("DINO", "mmmigrate.", run("DINO")[0])


def test_a_config_for_3_3_gets_the_subclass(tmp_path):
    (tmp_path / "old.py").write_text("default_scope = 'mmdet'\nmodel = dict(type='DINO')\n")
    assert "type='mmmigrate.DINO'" in migrate_config(tmp_path / "old.py", to="3.5").text
