"""The README's three commands, word for word, outside the checkout."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.conftest import ROOT

pytestmark = pytest.mark.env


def test_the_readme_moves_the_example_and_proves_the_move(torch_python, tmp_path):
    source, home = tmp_path / "source", tmp_path / "home"
    shutil.copytree(ROOT / "mmmigrate", source / "mmmigrate", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "setup.cfg", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    shutil.copytree(ROOT / "examples", home / "examples")
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    variables.update(PATH=f"{tmp_path / 'venv/bin'}{os.pathsep}{os.environ['PATH']}", CC="false")
    variables.update(MMMIGRATE_CACHE=str(tmp_path / "cache"))

    def run(*words, cwd=tmp_path):
        done = subprocess.run(words, cwd=cwd, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    # The user has torch already, which spares the test its download.
    run(torch_python(), "-m", "venv", "venv")
    torch = next(Path(torch_python()).parents[1].glob("lib/*/site-packages"))
    next(tmp_path.glob("venv/lib/*/site-packages")).joinpath("torch.pth").write_text(f"{torch}\n")
    run("pip", "install", "-q", source)
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)
    (commands,) = (block for block in blocks if "--against" in block)
    assert len(commands.splitlines()) == 3
    assert "proved: it detects and trains the same" in run("bash", "-ec", commands, cwd=home)
    assert (home / "harbour3/proof.html").is_file()
