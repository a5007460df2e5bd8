"""What the proof does before any side runs: its options, its choice of configs, and its guard."""

import shutil
import socket
import subprocess
import sys

import pytest

from mmmigrate import migrate_project
from mmmigrate.verify.proof import pairs
from mmmigrate.verify.proof.blame import says_the_same
from mmmigrate.verify.proof.folders import Mirror
from tests.verify.proofs import CONFIG, write_old

CHILD = "_base_ = 'boats.py'\n"


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    root = tmp_path_factory.mktemp("moved")
    configs = write_old(root / "old") / "configs"
    (configs / "a_plain.py").write_text(f"{CHILD}custom_hooks = []\n")
    (configs / "slow.py").write_text(f"{CHILD}optimizer = dict(lr=0.001)\n")
    (configs / "wide.py").write_text(
        f"{CHILD}model = dict(backbone=dict(type='WideNet'))\ncustom_hooks = []\n"
    )
    with open(root / "old/harbour/backbone.py", "a") as file:
        file.write("\n\n@BACKBONES.register_module()\nclass WideNet(TinyNet):\n    pass\n")
    migrate_project(root / "old", output=root / "new")
    shutil.copy(root / "new" / CONFIG, root / "new/configs/added.py")
    return root


def test_few_configs_are_chosen_that_name_all_the_own_code(moved, monkeypatch):
    monkeypatch.chdir(moved / "new")
    chosen, left_out = pairs.covering_pairs(pairs.find_layout(moved / "old"))
    assert [pair.name for pair in chosen] == [CONFIG, "configs/wide.py"]
    assert left_out == ["configs/a_plain.py", "configs/slow.py"]


def test_from_a_subfolder_the_old_config_is_found_at_the_same_path(moved, monkeypatch):
    monkeypatch.chdir(moved / "new/configs")
    assert pairs.named_pair(pairs.find_layout(moved / "old"), "slow.py").old == moved / "old/configs/slow.py"


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--against ../gone", "no such folder or config"),
        ("--against .", "names the project that this runs in"),
        (f"--against ../old/{CONFIG}", "name the migrated config too"),
        (f"{CONFIG} --against {CONFIG}", "names the config that is to be proved"),
        (f"../old/{CONFIG} --against ../old", "outside the folder"),
        ("configs/added.py --against ../old", "the old project has no configs/added.py"),
        ("--against ../old/data", "no migrated config here has a counterpart"),
        (f"{CONFIG} gone.pth --against ../old", "gone.pth"),
        ("--against ../old --report ../old/proof.html", "writes nothing into the old project"),
        ("--against ../old --keep ../old", "writes nothing into the old project"),
        (f"--against ../old --report {CONFIG}", "would replace the input"),
        ("--against ../old --report configs", "this is a folder"),
        ("--against ../old --old-python gone/python", "no such program"),
        ("--against ../old --expect e.json", "--expect cannot be used with --against"),
        (f"{CONFIG} --report proof.html", "--report cannot be used without --against"),
    ],
)
def test_bad_input_is_refused(words, said, moved, cli):
    run = cli("verify", *words.split(), cwd=moved / "new")
    assert (run.code, run.out) == (2, "")
    assert said in run.err


def test_the_scratch_copy_reaches_data_beside_the_project_and_tells_an_edit(tmp_path):
    for name, text in (("work/data/a.json", "{}"), ("work/project/own.py", "x = 1")):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    project = tmp_path / "work/project"
    first, second = (Mirror(project, tmp_path / name / "copy") for name in ("first", "second"))
    assert (first.root / "../data/a.json").read_text() == "{}"
    (first.root / "own.py").write_text("x = 3")
    assert (project / "own.py").read_text() == "x = 1"
    (project / "own.py").write_text("x = 2")
    assert first.digest == second.digest != Mirror(project, tmp_path / "third/copy").digest


GUARDED = """
import os, shutil, socket, sys
from mmmigrate.verify.side.process import guard
sys.addaudithook(guard([os.getcwd()]))
os.makedirs('logs/today'); open('logs/today/a', 'w').close(); os.remove('linked.txt'); shutil.rmtree('logs')
for attempt in sys.argv[1:]:
    try:
        exec(attempt)
    except PermissionError as error:
        print(error)
"""


def test_a_side_writes_only_to_its_scratch_folder_and_connects_to_nothing(tmp_path):
    project, scratch = tmp_path / "project", tmp_path / "scratch"
    (project / "inner").mkdir(parents=True)
    (project / "a.txt").write_text("mine")
    scratch.mkdir()
    (scratch / "data").symlink_to(project)
    (scratch / "linked.txt").symlink_to(project / "a.txt")
    attempts = ["open('data/a.txt', 'w')", "os.remove('data/a.txt')", "shutil.rmtree('data/inner')"]
    attempts += ["os.rename('data/a.txt', 'b.txt')", "os.mkdir('../project/new')"]
    with socket.create_server(("127.0.0.1", 0)) as server:
        words = [
            sys.executable,
            "-B",
            "-c",
            GUARDED,
            *attempts,
            f"socket.socket().connect({server.getsockname()})",
        ]
        said = subprocess.run(words, cwd=scratch, capture_output=True, text=True, check=True).stdout
    assert said.count("only to its scratch folder") == len(attempts)
    assert said.endswith("does not use the network\n")
    assert sorted(path.name for path in project.iterdir()) == ["a.txt", "inner"]
    assert (project / "a.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("norm 7.46", "norm 7.47", True),
        ("norm 7.46", "norm 7.56", False),
        ("lr [0.0001]", "lr [0.00010000000000000002]", True),
        ("lr [0.001]", "lr [0.002]", False),
        ("lr 1e-05", "lr 2e-05", False),
        ("epoch 1000", "epoch 1001", False),
        ("there: True", "there: False", False),
    ],
)
def test_printed_numbers_may_differ_only_by_rounding(old, new, is_same):
    assert says_the_same(old, new) == is_same
