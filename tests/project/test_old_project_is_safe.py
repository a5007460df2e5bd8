"""Nothing that is done in a moved project reaches the old one, and nothing is left behind."""

import json
import os
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from mmmigrate import MigrateError, migrate_project
from mmmigrate.files import atomic_output
from mmmigrate.project import mirror, report
from mmmigrate.source.read.config import read_config
from tests.project.fixtures import EXAMPLE, write

ROOT = Path(__file__).parents[2]
DATA = {"data/all.json": "{}", "data/0.png": "image"}


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "old", ignore=shutil.ignore_patterns("data"))


def edit(old, *pairs, more=""):
    text = (old / "configs/boats.py").read_text()
    for before, after in pairs:
        text = text.replace(before, after)
    (old / "configs/boats.py").write_text(text + more)


def link(folder, links):
    for name, target in links.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(target)


def contents(*folders):
    return {path: path.read_bytes() for one in folders for path in one.rglob("*") if path.is_file()}


def write_everywhere(new, datasets):
    """In place and through links, as `torch.save` and `cv2.imwrite` do."""
    seen, written = set(), set()
    for folder, inner, names in os.walk(new, followlinks=True):
        seen.add(os.path.realpath(folder))
        inner[:] = [
            name
            for name in inner
            if os.path.relpath(os.path.join(folder, name), new) not in datasets
            and os.path.realpath(os.path.join(folder, name)) not in seen
        ]
        for name in names:
            Path(folder, name).write_bytes(b"new")
            written.add(os.path.relpath(os.path.join(folder, name), new))
    return written


def test_writing_to_every_file_outside_the_datasets_changes_nothing_old(old, tmp_path):
    files = ["work_dirs/boats/epoch_1.pth", "runs/a/epoch_1.pth", "results/0.png", "docs/a.json"]
    write(old, {**DATA, **dict.fromkeys(files, "old"), "video.mp4": b"0" * 2**21})
    scratch = write(tmp_path / "scratch", {"exps/epoch_2.pth": "old", "zoo.pth": "old"})
    os.link(old / "results/0.png", old / "hard.png")
    links = {
        "work_dirs/boats/latest.pth": "epoch_1.pth",
        "best.pth": old / "runs/a/epoch_1.pth",
        "pictures": old / "results",
        "round": "../old/runs",
        "loop": ".",
        "demo.png": "data/0.png",
        "dangling.txt": old / "not-yet.txt",
        "exps": scratch / "exps",
        "zoo.pth": "../scratch/zoo.pth",
    }
    link(old, links)
    link(scratch, {"exps/back.pth": old / "runs/a/epoch_1.pth", "exps/self": scratch / "exps"})
    before, new = contents(old, scratch), tmp_path / "deep/new"

    moved = migrate_project(old, output=new)

    assert (moved.findings, moved.linked) == ((), {"data": str(old / "data")})
    assert os.readlink(new / "data") == "../../old/data"
    assert os.readlink(new / "work_dirs/boats/latest.pth") == "epoch_1.pth"
    for name in (*files, "best.pth", "pictures/0.png", "round/a/epoch_1.pth", "exps/back.pth", "zoo.pth"):
        assert (new / name).read_text() == "old"
    page = (new / "MIGRATION.md").read_text()
    assert f"data -> {old / 'data'}" in page
    assert "mmmigrate weights convert work_dirs/boats/epoch_1.pth --config configs/boats.py -o" in page
    written = write_everywhere(new, moved.linked)
    assert written > {"video.mp4", "hard.png", "demo.png", "dangling.txt", "exps/epoch_2.pth", "best.pth"}
    assert contents(old, scratch) == before


@pytest.mark.parametrize(
    ("prefix", "files", "more", "linked"),
    [
        ("data/", ["data/train/1.png"], "", ["data"]),
        ("data/train", ["data/train/1.png", "data/results/1.png"], "", ["data/train"]),
        ("data/", ["data/train/1.png", "data/runs/a/epoch_1.pth"], "", ["data/train"]),
        ("data/", ["data/train/1.png", "data/prepare.sh"], "", ["data/train"]),
        ("data/", ["data/train/1.png", "data/run/a.log"], "work_dir = 'data/run'\n", ["data/train"]),
        ("data/", ["data/out.bbox.json"], "evaluation = dict(jsonfile_prefix='data/out')\n", []),
        ("./", ["results/1.png"], "", []),
    ],
)
def test_only_folders_of_images_that_a_config_reads_are_linked(old, tmp_path, prefix, files, more, linked):
    write(old, {**DATA, **dict.fromkeys(files, "old")})
    edit(old, ("img_prefix='data/'", f"img_prefix={prefix!r}"), more=more)
    before, moved = contents(old), migrate_project(old, output=tmp_path / "new")
    assert list(moved.linked) == linked
    assert all((tmp_path / "new" / name).is_file() for name in (*DATA, *files))
    write_everywhere(tmp_path / "new", linked)
    assert contents(old) == before


@pytest.mark.parametrize("target", ["store/boats", "../disk"])
def test_a_dataset_behind_a_link_stays_linked_and_git_ignores_it(old, tmp_path, target):
    write(old, {f"{target}/all.json": "{}", ".gitignore": "*.log", "a.log": ""})
    link(old, {"data": target})
    new = tmp_path / "deep/new"
    migrate_project(old, output=new)
    assert (new / "data/all.json").samefile(old / "data/all.json")
    listing = "git init -q && git ls-files -o --exclude-standard"
    seen = subprocess.run(listing, shell=True, cwd=new, capture_output=True, text=True).stdout.split()
    assert "configs/boats.py" in seen
    assert not {"data", "store/boats", "a.log"}.intersection(seen)


def test_a_link_that_cannot_be_copied_is_an_error(old, tmp_path, monkeypatch):
    monkeypatch.setattr(mirror, "_MOST_BYTES_BEHIND_A_LINK", 3)
    link(old, {"up": "..", "zoo": write(tmp_path / "zoo", {"a.pth": "large"})})
    moved = migrate_project(old, output=tmp_path / "new")
    assert [(one.code, one.severity) for one in moved.findings] == [("left-behind", "error")] * 2
    assert not {"up", "zoo"}.intersection(os.listdir(tmp_path / "new"))


def test_a_folder_of_scripts_with_one_json_file_is_no_dataset(old, tmp_path):
    script = "python tools/train.py configs/boats.py --cfg-options optimizer.lr=1\n"
    write(old, {"scripts/params.json": "{}", "scripts/train.sh": script})
    assert migrate_project(old, output=tmp_path / "new").linked == {}
    assert "optim_wrapper.optimizer.lr=1" in (tmp_path / "new/scripts/train.sh").read_text()
    assert (old / "scripts/train.sh").read_text() == script


def test_modes_empty_folders_and_big_notebooks_come_along(old, tmp_path):
    cell = dict(cell_type="markdown", metadata={}, source=["x" * 18_000_000])
    notebook = json.dumps(dict(cells=[cell], metadata={}, nbformat=4, nbformat_minor=4))
    files = {"secrets/key": "", "setup.py": "", "build/image.sh": "", "build/lib.linux/a.so": ""}
    write(old, {**files, "eda.ipynb": notebook})
    (old / "outputs/empty").mkdir(parents=True)
    modes = {".": 0o750, "secrets": 0o700, "secrets/key": 0o640, "freeze_hook.py": 0o600, "outputs": 0o775}
    for name, mode in modes.items():
        (old / name).chmod(mode)
    new = tmp_path / "new"
    moved = migrate_project(old, output=new)
    assert (moved.findings, list(moved.skipped)) == ((), ["build/lib.linux"])
    modes["carried/freeze_hook.py"] = 0o600
    assert {name: stat.S_IMODE((new / name).stat().st_mode) for name in modes} == modes
    assert (new / "eda.ipynb").read_text() == notebook
    assert (new / "outputs/empty").is_dir()
    assert (new / "build/image.sh").is_file()


def test_paths_that_leave_the_project_still_work(old, tmp_path):
    write(
        tmp_path, {"shared/all.json": "{}", "zoo/a.pth": "", "runs/a/epoch_1.pth": "", "base.py": "seed = 3"}
    )
    more = "load_from = '../zoo/a.pth'\nwork_dir = '../runs/a'\n_base_ = '../../base.py'\n"
    edit(old, ("'data/", "root + '"), ("model = ", "root = '../shared/'\nmodel = "), more=more)
    write(old, {"run.sh": f"cd {old}\nls ../shared ../old/configs {old}er\n"})
    new = tmp_path / "deep/new"
    assert {one.severity for one in migrate_project(old, output=new).findings} == {"note"}
    tree = read_config(new / "configs/boats.py").tree
    assert (new / tree.find("train_dataloader.dataset.ann_file")).samefile(tmp_path / "shared/all.json")
    assert (new / tree["load_from"]).samefile(tmp_path / "zoo/a.pth")
    assert tree["work_dir"] == "../../runs/a_3.3"
    assert (new / "run.sh").read_text() == f"cd {new}\nls ../../shared ./configs {old}er\n"


def test_a_path_that_cannot_be_rewritten_is_an_error(old, tmp_path):
    write(tmp_path, {"shared/all.json": "{}"})
    edit(old, ("'data/all.json'", "'..' + '/shared/all.json'"))
    write(old, {"run.sh": f"cd {old}\n"})
    findings = migrate_project(old, output=tmp_path / "$(deep)/new").findings
    assert [(one.code, one.severity) for one in findings] == [("path-moved", "error")] * 2
    assert findings[0].fix.endswith("../../shared/all.json")
    assert (tmp_path / "$(deep)/new/run.sh").read_text() == f"cd {old}\n"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_draft_of_a_killed_run_is_removed(old, tmp_path, number):
    write(old, {"notes.txt": "The run is killed as this is copied."})
    program = f"import os, mmmigrate; os.utime = lambda *_, **__: os.kill(os.getpid(), {int(number)}); "
    program += "mmmigrate.migrate_project('old', output='new')"
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=dict(os.environ, PYTHONPATH=str(ROOT)))
    drafts = [path for path in tmp_path.iterdir() if path != old]
    assert [stat.S_IMODE(path.stat().st_mode) for path in drafts] == [0o700] * (number == signal.SIGKILL)
    migrate_project(old, output=tmp_path / "new")
    assert sorted(os.listdir(tmp_path)) == ["new", "old"]


def test_it_says_first_that_it_will_take_much_room(old, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MUCH_ROOM", 1000)
    write(old, {"a.pth": "0" * 1000})
    seen = []
    migrate_project(old, output=tmp_path / "new", announce=lambda _: seen.append(os.listdir(tmp_path)))
    assert seen == [["old"]]


def test_it_does_not_fill_the_disk(old, tmp_path, monkeypatch):
    monkeypatch.setattr("mmmigrate.project.output._reflink", lambda *_: False)
    with open(old / "sparse.pth", "wb") as file:
        file.truncate(shutil.disk_usage(old).free + 2**32)
    with pytest.raises(MigrateError, match="GiB are free"):
        migrate_project(old, output=tmp_path / "new")
    assert os.listdir(tmp_path) == ["old"]


def test_an_output_replaces_a_link_and_never_its_target(tmp_path):
    link(write(tmp_path, {"old.pth": "old"}), {"new.pth": "old.pth"})
    with atomic_output(tmp_path / "new.pth") as file:
        file.write(b"new")
    assert [(tmp_path / name).read_text() for name in ("old.pth", "new.pth")] == ["old", "new"]


@pytest.mark.parametrize(
    ("options", "is_exact"), [([], True), (["--geometry", "exact"], True), (["--geometry", "legacy"], False)]
)
def test_the_geometry_reaches_the_configs(cli, tmp_path, options, is_exact):
    write(tmp_path / "old", {"a.py": (ROOT / "configs_fixtures/faster_rcnn_1x.py").read_bytes()})
    assert cli("project", "old", "-o", "new", *options).code in ((0,) if is_exact else (0, 1))
    assert ("mmmigrate.exact" in (tmp_path / "new/a.py").read_text()) == is_exact


def test_stock_names_no_part_of_mmmigrate(cli, tmp_path):
    write(tmp_path / "old", {"a.py": (ROOT / "configs_fixtures/faster_rcnn_1x.py").read_bytes()})
    cli("project", "old", "-o", "new", "--stock")
    assert "custom_imports" not in read_config(tmp_path / "new/a.py").tree
