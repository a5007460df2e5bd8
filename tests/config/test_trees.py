"""Projects keep their `_base_` structure, and every config means what it would as one file."""

import shutil

import pytest

from mmmigrate import MigrateError, migrate_config, migrate_configs
from mmmigrate.rules.run import settings_of
from mmmigrate.source.read.config import read_config, read_text
from mmmigrate.source.tree import plain, same
from tests.conftest import ROOT

PROJECT = ROOT / "configs_fixtures/project"


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(PROJECT, tmp_path / "project")


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_as_one_file(new, old, **options):
    alone = read_text(migrate_config(old, **options).text, old).tree
    assert same(settings_of(read_config(new).tree), settings_of(alone))


@pytest.mark.parametrize("target", ["2.28", "3.3"])
def test_a_copy_keeps_the_structure(project, tmp_path, target):
    (project / "tools.py").write_text("import sys\nmodel = load(sys.argv)\n")
    migrate_configs(project, output=tmp_path / "new", to=target)
    assert contents(tmp_path / "new").keys() == contents(PROJECT).keys()
    for name in ("day.py", "night.py"):
        assert_as_one_file(tmp_path / "new" / name, project / name, to=target)
    night = (tmp_path / "new/night.py").read_text()
    assert all(text in night for text in ("_base_ = 'day.py'", "# Lights flare", "2 * 12", "_delete_=True"))
    assert "RetinaNet" not in night
    for options in ({}, dict(check=True), dict(source="1.0")):
        assert not any(one.changed for one in migrate_configs(tmp_path / "new", to=target, **options).configs)


def test_in_place_equals_a_copy(project, tmp_path):
    migrate_configs(project / "night.py", output=tmp_path / "new", to="3.3")
    migrate_configs(project, in_place=True, to="3.3")
    assert contents(project) == contents(tmp_path / "new")


def test_in_place_leaves_other_peoples_bases_alone(cli, project):
    run = cli("config", project / "night.py", "--in-place")
    assert (run.code, "error[base-not-named]" in run.err) == (2, True)
    assert contents(project) == contents(PROJECT)


def test_in_place_is_all_or_nothing(cli, project):
    (project / "worse.py").write_text("_base_ = 'day.py'\nseed = oops\n")
    before = contents(project)
    assert cli("config", project, "--in-place").code == 2
    assert contents(project) == before


def test_two_bases_never_define_one_key(project, tmp_path):
    model = project / "_base_/retinanet.py"
    text, _, settings = model.read_text().partition("train_cfg = ")
    model.write_text(text)
    (project / "_base_/settings.py").write_text(f"train_cfg = {settings}")
    (project / "day.py").write_text((project / "day.py").read_text().replace("]", ", '_base_/settings.py']"))
    for target in ("2.28", "3.3"):
        migrate_configs(project, output=tmp_path / target, to=target)
        assert_as_one_file(tmp_path / target / "night.py", project / "night.py", to=target)


def test_missing_bases_come_from_the_folder_named(project, tmp_path):
    (tmp_path / "mine").mkdir()
    child = tmp_path / "mine/child.py"
    child.write_text("_base_ = '../mmdetection/configs/night.py'\ntotal_epochs = 3\n")
    with pytest.raises(MigrateError, match="--base-dir"):
        migrate_configs(child, output=tmp_path / "new")
    migrate_configs(child, output=tmp_path / "new", base_dir=project, to="3.3")
    assert "_base_ = ['_stock_/night.py']" in (tmp_path / "new/child.py").read_text()
    assert_as_one_file(tmp_path / "new/child.py", child, base_dir=project, to="3.3")


def test_mmengine_gets_the_names_of_bases_written_out(project, tmp_path):
    (project / "dusk.py").write_text("shift = 'night'\n_base_ = [f'{shift}.py']\n")
    for target, line in [("2.28", "_base_ = [f'{shift}.py']"), ("3.3", "_base_ = ['night.py']")]:
        migrate_configs(project, output=tmp_path / target, to=target)
        assert line in (tmp_path / target / "dusk.py").read_text()


def test_many_configs_give_the_same_results_as_one(project):
    for index in range(60):
        (project / f"run{index:02}.py").write_text(f"_base_ = 'day.py'\ntotal_epochs = {index}\n")
    reports = []
    results = migrate_configs(project, progress=lambda *report: reports.append(report)).configs
    assert reports[-1] == ("Migrating", 65, 65)
    assert results[-1] == migrate_configs(project / "run59.py").configs[-1]
    (project / "run30.py").write_text(
        "import x\nif x.a: n = 1\ntotal_epochs = n\nif x.b: n = 2\nrunner = dict(type='EpochBasedRunner')\n"
    )
    with pytest.raises(MigrateError, match=r"run30\.py:2: error\[cannot-rewrite"):
        migrate_configs(project)


@pytest.mark.mmdet
def test_the_real_reader_resolves_the_new_tree_alike(project):
    import mmdet

    from tests.source.test_reading import real_config

    migrate_configs(project, in_place=True, to="2.28" if mmdet.__version__ < "3" else "3.3")
    for path in project.rglob("*.py"):
        assert same(real_config(path)._cfg_dict.to_dict(), plain(read_config(path).tree))


@pytest.mark.parametrize(
    ("line", "name", "value"),
    [
        ("lr_config = None", "param_scheduler", None),
        ("data = dict(val=None)", "val_dataloader", None),
        ("seed = None", "randomness", dict(seed=None)),
    ],
)
def test_a_child_does_not_inherit_what_it_switched_off(tmp_path, line, name, value):
    (tmp_path / "base.py").write_text((ROOT / "configs_fixtures/mask_rcnn_2x.py").read_text() + "seed = 1\n")
    (tmp_path / "child.py").write_text(f"_base_ = 'base.py'\n{line}\n")
    migrate_configs(tmp_path, in_place=True, to="3.3")
    assert read_config(tmp_path / "base.py").tree[name] != value
    assert read_config(tmp_path / "child.py").tree[name] == value


@pytest.mark.parametrize(
    "line", ["optim_wrapper = dict(optimizer=dict(lr=0.1))", "train_cfg = dict(max_epochs=3)"]
)
def test_a_setting_of_3x_in_a_2x_config_is_not_lost_in_silence(tmp_path, line):
    child = tmp_path / "child.py"
    child.write_text(f"_base_ = {str(ROOT / 'configs_fixtures/mask_rcnn_2x.py')!r}\n{line}\n")
    errors = [one for one in migrate_config(child, to="3.3").findings if one.severity == "error"]
    assert [(one.code, one.file, one.line) for one in errors] == [("mixed-releases", str(child), 2)]


def test_a_new_child_of_migrated_bases_keeps_their_classes(tmp_path):
    shutil.copy(ROOT / "configs_fixtures/fcos_ambiguous.py", tmp_path / "base.py")
    migrate_configs(tmp_path, in_place=True, source="1.0")
    (tmp_path / "child.py").write_text("_base_ = 'base.py'\nseed = 1\n")
    migrate_configs(tmp_path, in_place=True, source="1.0")
    assert read_config(tmp_path / "child.py").tree.find("model.bbox_head.num_classes") == 4


def test_a_child_that_defines_a_class_is_migrated_with_its_folder(project):
    (project / "odd.py").write_text("_base_ = 'day.py'\nclass Paths: ...\ntotal_epochs = 3\n")
    migrate_configs(project, in_place=True)
    assert read_config(project / "odd.py").tree.find("runner.max_epochs") == 3
