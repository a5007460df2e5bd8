"""`mmmigrate env` as a user runs it, and mmdet's own tools in what it makes."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from mmmigrate import make_environment, migrate_project
from tests.conftest import ROOT
from tests.env.conftest import HERE, free_port, run_in, tool

pytestmark = pytest.mark.env


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("target", ["2.28", "3.3", "3.5"])
def test_the_example_trains_on_two_processes_resumes_and_is_tested(target, cli, torch_python, tmp_path):
    project, is_old = tmp_path / "harbour", target == "2.28"
    if is_old:
        shutil.copytree(ROOT / "examples/harbour", project)
    else:
        migrate_project(ROOT / "examples/harbour", output=project, to=target)
    before = contents(project)
    run = cli(
        "env",
        project,
        "-o",
        "env",
        "--python",
        torch_python(),
        "--format",
        "json",
        env={**os.environ, "CC": "false"},
    )
    made = run.json
    assert run.code == 0 and made["mmdet"].startswith(target), made["findings"]
    assert made["shares_torch"] and made["operators"] == "pytorch"
    assert json.loads(Path(made["record"]).read_text())["packages"] == made["packages"]

    python, work = made["python"], tmp_path / "work"
    train = (tool(python, "train"), "configs/boats.py", "--work-dir", work)
    launch = (
        "-m",
        "torch.distributed.launch",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={free_port()}",
    )
    loaders = "data.workers_per_gpu=1" if is_old else "train_dataloader.num_workers=1"
    options = ("--launcher", "pytorch", "--cfg-options", *[loaders] * is_old)
    shared = run_in(python, *launch, *train, *options, "find_unused_parameters=True", cwd=project)
    assert re.search(r"Distributed training: True", shared) and "bbox_mAP" in shared
    (work / "epoch_2.pth").unlink()
    resumed = run_in(
        python,
        *train,
        "--resume-from" if is_old else "--resume",
        work / "epoch_1.pth",
        *resuming(is_old),
        cwd=project,
    )
    assert re.search(r"resumed epoch:? 1,", resumed) and (work / "epoch_2.pth").exists()
    test = (tool(python, "test"), "configs/boats.py", work / "epoch_2.pth", "--work-dir", work)
    tested = run_in(python, *test, *["--eval", "bbox"] * is_old, cwd=project)
    scores = [
        re.findall(r"Average (?:Precision|Recall).*= (\S+)", output)[-12:] for output in (resumed, tested)
    ]
    assert len(scores[0]) == 12 and scores[0] == scores[1]
    assert contents(project) == before


def resuming(is_old):
    """3.x resumes on another number of processes only if it may scale the rate."""
    return () if is_old else ("--cfg-options", "auto_scale_lr.enable=True", "auto_scale_lr.base_batch_size=4")


def test_without_a_network_nothing_is_left(cli, torch_python, tmp_path):
    closed = dict(
        PIP_INDEX_URL=f"http://127.0.0.1:{free_port()}", PIP_RETRIES="1", PIP_CONFIG_FILE=os.devnull
    )
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PIP_")}
    run = cli("env", "-o", "deep/env", "--python", torch_python(), env={**variables, **closed})
    assert run.code == 2 and "pip cannot reach its index" in run.err, run.err
    assert not list(tmp_path.iterdir())


def test_an_overlay_of_an_early_release_after_a_kill_and_then_here(cli, torch_python, tmp_path):
    project, folder = tmp_path / "project", tmp_path / "env"
    (project / "mmdet/utils").mkdir(parents=True)
    (project / "mmdet/utils/own.py").write_text(
        "import apex\nfrom . import turn_ext\ndef forward(x):\n    y = x.relu()\n    y += x\n    return y\n"
    )
    (project / "configs").mkdir()
    (project / "configs/base.py").write_text("depth = 50\n")
    (project / "setup.py").write_text("CUDAExtension('mmdet.utils.turn_ext')\n")
    (project / "requirements.txt").write_text(
        "mmdet==2.7.0\nnumpy==1.18.4\nmmpycocotools\ntoml==0.10.1\nujson==1.35\n"
    )
    words = ["env", project, "-o", folder, "--python", torch_python()]
    killed = subprocess.Popen([sys.executable, "-m", "mmmigrate", *map(str, words)], start_new_session=True)
    while not (folder / "pyvenv.cfg").exists() and killed.poll() is None:
        time.sleep(0.1)
    os.killpg(killed.pid, signal.SIGKILL)
    killed.wait()

    run = cli(*words)
    assert run.code == 0 and "It ran on the" in run.out and "[6/6]" in run.err, run.err
    assert re.search(r"replaced.*\n.*numpy==1.18.4", run.err) and re.search(
        r"another version.*\n.*ujson==1.35", run.err
    )
    assert json.loads((folder / "mmmigrate-env.json").read_text())["packages"]["toml"] == "0.10.1"
    assert (
        cli("env", "--to", "3.3", "-o", folder).err.count("already holds an environment with mmdet 2.7.0")
        == 1
    )
    python = folder / "bin/python"
    assert "Everything fits" in cli("doctor", "--python", python, "--timeout", 600).out
    assert "all mended" in run_in(python, HERE / "old_habits.py", "--local-rank=3", cwd=tmp_path)

    # As in a notebook, whose Python is running before the install.
    cell = """if True:
        import subprocess, sys
        assert "mmmigrate_env" not in sys.modules
        subprocess.run([sys.executable, "-I", "-m", "mmmigrate", "env", "--here", "--to", "3.3"], check=True)
        import mmcv.ops, mmdet, torch
        print(mmdet.__version__, mmcv.ops.nms(torch.ones(1, 4), torch.ones(1), 0.5)[1], torch.__file__)
    """
    run_in(python, "-m", "pip", "uninstall", "--yes", "mmmigrate_env", cwd=tmp_path)
    last = run_in(python, "-c", cell, cwd=tmp_path).splitlines()[-1]
    assert last.startswith("3.3.0 tensor([0])") and str(folder) not in last


@pytest.mark.sweep
def test_a_compiled_mmcv_wins(stack_python, tmp_path):
    made = make_environment(to="3.3", output=tmp_path / "env", python=stack_python(3))
    origin = run_in(made.python, "-c", "import mmcv._ext as ext; print(ext.__file__)", cwd=tmp_path)
    assert made.operators == "compiled" and made.ran_on and origin.strip().endswith(".so")


@pytest.mark.sweep
@pytest.mark.parametrize("release", [*(f"2.{minor}.0" for minor in range(3, 29)), "3.0.0", "3.1.0", "3.2.0"])
def test_every_published_release_detects(release, torch_python, tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old/requirements.txt").write_text(f"mmdet=={release}\n")
    made = make_environment(tmp_path / "old", output=tmp_path / "env", python=torch_python())
    assert made.mmdet == release and not [one for one in made.findings if one.severity == "error"]


@pytest.mark.sweep
def test_a_requirement_does_not_replace_opencv(torch_python, tmp_path):
    (tmp_path / "old").mkdir()
    # Each asks for another build.
    (tmp_path / "old/requirements.txt").write_text("mmdet==2.28.2\nlvis\nqudida\n")
    made = make_environment(tmp_path / "old", output=tmp_path / "env", python=torch_python())
    listed = run_in(made.python, "-m", "pip", "list", cwd=tmp_path)
    assert len(re.findall(r"^opencv-", listed, re.MULTILINE)) == 1 and "lvis" in listed
    assert not [one for one in made.findings if one.severity == "error"]
