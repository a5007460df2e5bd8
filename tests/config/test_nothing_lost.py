"""Whatever stops `--in-place`, each file is old or new and whole, and running it again finishes the work."""

import os
import resource
import shutil
import signal
import subprocess
import sys

import pytest

from mmmigrate import migrate_configs
from tests.config.test_trees import PROJECT, contents

WORDS = ["config", "project", "--in-place", "--to", "3.3"]

# The command, with a signal to itself just before its Nth rename.
SIGNALLED = """
import os, signal, sys
from mmmigrate.cli import main
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits it as ignored.
left = int(sys.argv[2])
def watch(event, arguments):
    global left
    if event == "os.rename" and "mmmigrate-draft" in str(arguments[0]):
        left -= 1
        if left == -1:
            os.kill(os.getpid(), int(sys.argv[1]))
sys.addaudithook(watch)
sys.exit(main(sys.argv[3:]))
"""


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(PROJECT, tmp_path / "project")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    migrate_configs(PROJECT, output=folder, to="3.3")
    return contents(folder)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize("renames", [0, 1, 3, 5])
def test_a_stopped_run_can_be_finished(cli, project, finished, number, renames):
    command = [sys.executable, "-c", SIGNALLED, str(int(number)), str(renames), *WORDS]
    stopped = subprocess.run(command, cwd=project.parent, capture_output=True, text=True)
    assert stopped.returncode == (130 if number == signal.SIGINT else -signal.SIGKILL)
    assert ("run the same command again" in stopped.stderr) == (number == signal.SIGINT)
    for name, old in contents(PROJECT).items():
        assert (project / name).read_bytes() in (old, finished[name])
    if renames:
        assert "error[unfinished]" in cli("config", "project", "--check").err
    assert cli(*WORDS).code == 0
    assert contents(project) == finished


def test_a_full_disk_changes_nothing(cli, project):
    run = cli(*WORDS, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (900, 900)))
    assert (run.code, "error[cannot-write]" in run.err, "run the same command again" in run.err) == (
        2,
        True,
        True,
    )
    assert contents(project) == contents(PROJECT)


def test_a_read_only_folder_changes_nothing(cli, project):
    def without_root_privilege():
        import ctypes

        ctypes.CDLL(None).prctl(24, 1)  # PR_CAPBSET_DROP, CAP_DAC_OVERRIDE

    (project / "_base_").chmod(0o555)
    run = cli(*WORDS, preexec_fn=without_root_privilege if os.geteuid() == 0 else None)
    (project / "_base_").chmod(0o755)
    assert (run.code, "Permission denied" in run.err) == (2, True)
    assert contents(project) == contents(PROJECT)


def test_modes_and_symlinks_survive(cli, project, tmp_path, finished):
    (project / "night.py").rename(tmp_path / "elsewhere.py")
    (project / "night.py").symlink_to(tmp_path / "elsewhere.py")
    (project / "day.py").chmod(0o751)
    assert cli(*WORDS).code == 0
    assert (project / "night.py").is_symlink()
    assert (project / "day.py").stat().st_mode & 0o777 == 0o751
    assert contents(project) == finished


def test_output_into_a_closed_pipe_is_quiet():
    reading, writing = os.pipe()
    os.close(reading)
    run = subprocess.run([sys.executable, "-m", "mmmigrate", "rules"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (run.returncode, run.stderr) == (0, b"")
