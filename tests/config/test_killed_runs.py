"""A kill at any write of `--in-place`, then an edit or a checkout, then a second run: nothing is lost."""

import itertools
import os
import shutil
import signal
import sys

import pytest

from mmmigrate import MigrateError, migrate_configs
from mmmigrate.files import write_files
from tests.config.test_trees import contents

OLD = {
    "base.py": b"optimizer = dict(type='SGD', lr=0.5)\ntotal_epochs = 12\n",
    "kid.py": b"_base_ = 'base.py'\noptimizer = dict(lr=0.1)\n",
    "more/other.py": b"_base_ = '../base.py'\ntotal_epochs = 3\n",
}
EDIT = b"work_dir = 'MY EDIT'\n"


def make(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text)
    return folder


def migrate(folder):
    return migrate_configs(folder, in_place=True, to="3.3")


def is_killed(function, writes):
    """Call `function` in a child process, which is killed just before a change to the disk."""
    if (child := os.fork()) == 0:
        counter = itertools.count()

        def watch(event, arguments):
            is_draft = event == "open" and "draft" in str(arguments[0]) and arguments[1] != "r"
            if (is_draft or event in ("os.chmod", "os.rename", "os.remove")) and next(counter) == writes:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(watch)
        try:
            function()
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = make(tmp_path_factory.mktemp("finished"), OLD)
    migrate(folder)
    return contents(folder)


@pytest.fixture(scope="module")
def wrecks(tmp_path_factory, finished):
    """The folder after a kill at each write."""
    found = []
    for writes in itertools.count():
        folder = make(tmp_path_factory.mktemp("killed"), OLD)
        if not is_killed(lambda folder=folder: migrate(folder), writes):
            assert len(found) > 3 * len(OLD)
            return found
        found.append(folder)


@pytest.mark.parametrize("restored", [[], ["base.py"], list(OLD)])
@pytest.mark.parametrize("edited", [None, *OLD])
def test_the_second_run_keeps_what_was_done_since(wrecks, finished, tmp_path, restored, edited):
    for wreck in wrecks:
        folder = shutil.copytree(wreck, tmp_path / wreck.name)
        assert all((folder / name).read_bytes() in (OLD[name], finished[name]) for name in OLD)
        make(folder, {name: OLD[name] for name in restored})
        if edited:
            make(folder, {edited: (folder / edited).read_bytes() + EDIT})
        migrate(folder)
        after = contents(folder)
        assert [name for name in after if EDIT in after[name]] == [edited] * bool(edited)
        assert {name: text.replace(EDIT, b"") for name, text in after.items()} == finished


def half_done(wrecks, finished):
    return next(one for one in wrecks if (one / "base.py").read_bytes() == finished["base.py"])


def test_the_second_run_may_be_killed_too(wrecks, finished, tmp_path):
    for writes in itertools.count():
        folder = shutil.copytree(half_done(wrecks, finished), tmp_path / str(writes))
        was_killed = is_killed(lambda folder=folder: migrate(folder), writes)
        migrate(folder)
        assert contents(folder) == finished
        if not was_killed:
            break


def test_edits_on_both_sides_are_refused_until_one_is_undone(wrecks, finished, tmp_path):
    folder = shutil.copytree(half_done(wrecks, finished), tmp_path / "p")
    make(folder, {"base.py": finished["base.py"] + EDIT, "kid.py": OLD["kid.py"] + EDIT})
    before = contents(folder)
    with pytest.raises(MigrateError, match=r"error\[unfinished\].*kid.py was edited"):
        migrate(folder)
    assert contents(folder) == before
    migrate(make(folder, {"kid.py": OLD["kid.py"]}))
    assert contents(folder) == {**finished, "base.py": finished["base.py"] + EDIT}


def test_a_damaged_journal_replaces_nothing(tmp_path):
    make(tmp_path, {**OLD, ".mmmigrate-journal": b".base.py.1.mmmigrate-draft\0"})
    with pytest.raises(MigrateError, match="journal cannot be read"):
        migrate(tmp_path)
    assert (tmp_path / "base.py").read_bytes() == OLD["base.py"]


def test_any_command_clears_the_drafts_of_killed_runs(tmp_path):
    assert is_killed(lambda: write_files({str(tmp_path / "a.pth"): b"1"}), 1)
    assert len(contents(tmp_path)) == 1
    write_files({str(tmp_path / "b.pth"): b"2"})
    assert contents(tmp_path) == {"b.pth": b"2"}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_the_owner_is_kept(tmp_path):
    os.chown(make(tmp_path, OLD) / "kid.py", 1234, 2345)
    (tmp_path / "kid.py").chmod(0o600)
    migrate(tmp_path)
    status = (tmp_path / "kid.py").stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (1234, 2345, 0o600)


@pytest.mark.parametrize("link", ["_base_", "_base_/base.py"])
def test_a_base_behind_a_link_is_rewritten_only_if_it_is_named(tmp_path, finished, link):
    make(tmp_path, {"checkout/_base_/base.py": OLD["base.py"], "mine/kid.py": b"_base_ = '_base_/base.py'\n"})
    (tmp_path / "mine" / link).parent.mkdir(exist_ok=True)
    (tmp_path / "mine" / link).symlink_to(tmp_path / "checkout" / link)
    with pytest.raises(MigrateError, match="base-not-named"):
        migrate(tmp_path / "mine")
    assert (tmp_path / "checkout/_base_/base.py").read_bytes() == OLD["base.py"]
    migrate([tmp_path / "mine", tmp_path / "checkout"])
    assert (tmp_path / "checkout/_base_/base.py").read_bytes() == finished["base.py"]
