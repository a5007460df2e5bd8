"""Configs as people have them: without their bases, in a new checkout, dumped, or among other toolboxes'."""

import zipfile

import pytest

from mmmigrate import MigrateError, migrate_config, migrate_configs
from mmmigrate.source.read.config import read_config, read_text
from mmmigrate.source.tree import plain, same
from tests.config.test_killed_runs import make
from tests.config.test_trees import contents
from tests.source.test_reading import real_config

STOCK = {
    "mmdet/version.py": b"__version__ = '2.28.2'\n",
    "mmdet/.mim/configs/_base_/schedule.py": b"optimizer = dict(type='SGD', lr=0.02)\ntotal_epochs = 12\n",
    "mmdet/.mim/configs/net/net.py": b"_base_ = '../_base_/schedule.py'\ntotal_epochs = 24\n",
}
CHILD = {"configs/mine/a.py": b"_base_ = '../net/net.py'\noptimizer = dict(lr=0.001)\n"}
NEW_BASE = {"configs/net/net.py": b"optim_wrapper = dict(optimizer=dict(type='Adam', lr=1))\n"}
PIPELINE = "[dict(type='LoadImageFromFile'), dict(type='RandomFlip', flip_ratio=0.5)]"


def assert_on_old_bases(tree):
    assert tree.find("optim_wrapper.optimizer") == dict(type="SGD", lr=0.001)
    assert tree.find("train_cfg.max_epochs") == 24


@pytest.fixture
def wheel(tmp_path):
    with zipfile.ZipFile(tmp_path / "mmdet-2.28.2-py3-none-any.whl", "w") as archive:
        for name, text in STOCK.items():
            archive.writestr(name, text)
    return tmp_path / "mmdet-2.28.2-py3-none-any.whl"


def test_missing_bases_get_the_command_that_fetches_them(cli, tmp_path, wheel, monkeypatch):
    make(tmp_path, CHILD)
    monkeypatch.setattr("mmmigrate.config.stock_bases.installed_mmdet", lambda: None)
    with pytest.raises(MigrateError, match=r"pip download --no-deps mmdet==2\.28\.2") as caught:
        migrate_config(tmp_path / "configs/mine/a.py")
    more = caught.value.finding.fix.partition("then add ")[2].split()
    assert cli("config", "configs/mine", "--to", "3.3", "-o", "out", *more).code == 0
    assert_on_old_bases(read_config(tmp_path / "out/a.py").tree)
    assert cli("config", "configs/mine", "--to", "3.3", "--diff", *more).out.count("+++ ") == 1


def test_a_wheel_that_is_cut_short_is_refused(tmp_path, wheel):
    wheel.write_bytes(wheel.read_bytes()[:200])
    with pytest.raises(MigrateError, match="nor a whole wheel"):
        migrate_config(make(tmp_path, CHILD) / "configs/mine/a.py", base_dir=wheel)


def test_an_installed_2x_lends_its_bases_and_is_not_changed(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(make(tmp_path / "site", STOCK))
    result = migrate_config(make(tmp_path, CHILD) / "configs/mine/a.py", to="3.3")
    assert_on_old_bases(read_text(result.text, "a.py").tree)
    assert [(one.code, one.line) for one in result.findings] == [("stock-base", 1)]
    with pytest.raises(MigrateError, match="base-not-named"):
        migrate_configs(tmp_path / "configs", in_place=True, to="3.3")


@pytest.mark.parametrize("source", [None, "2.28"])
def test_an_old_config_does_not_take_the_bases_of_a_3x_checkout(tmp_path, wheel, source):
    child = make(tmp_path, {**CHILD, **NEW_BASE}) / "configs/mine/a.py"
    text = migrate_config(child, to="3.3", source=source, base_dir=wheel).text
    assert_on_old_bases(read_text(text, "a.py").tree)
    with pytest.raises(MigrateError, match=r"(?s)mixed-releases.*--base-dir"):
        migrate_config(child, to="3.3", source=source, base_dir=make(tmp_path / "empty", {"a.py": b""}))


def test_a_dump_loses_its_spare_pipeline():
    from mmmigrate.config.options import Options
    from mmmigrate.config.single import migrate_alone

    data = f"data = dict(train=dict(type='CocoDataset', ann_file='a', pipeline={PIPELINE}))\n"
    dump = read_text(f"model = dict()\ntrain_pipeline = {PIPELINE}\n{data}", "dump.py")
    result = migrate_alone(dump, "dump.py", Options.of("3.3", None, "legacy", ()))
    assert "flip_ratio" not in result.text
    assert "unused-variable" not in [one.code for one in result.findings]


CLASSIFIER = b"_base_ = 'runtime.py'\nmodel = dict(type='ImageClassifier', head=dict(type='LinearClsHead'))\n"
RUNTIME = b"checkpoint_config = dict(interval=1)\n"


def test_another_toolboxs_configs_are_left_alone(tmp_path):
    files = {"classifier.py": CLASSIFIER, "runtime.py": RUNTIME}
    result = migrate_configs(make(tmp_path, files), in_place=True, to="3.3")
    assert contents(tmp_path) == files
    assert {(one.severity, one.code) for one in result.findings} == {("note", "other-toolbox")}
    assert migrate_config(tmp_path / "classifier.py", to="3.3").text == CLASSIFIER.decode()


def test_a_base_that_it_shares_with_a_detector_is_an_error(tmp_path):
    detector = b"_base_ = 'runtime.py'\nmodel = dict(type='Mine', bbox_head=dict(type='Head'))\n"
    make(tmp_path, {"classifier.py": CLASSIFIER, "runtime.py": RUNTIME, "detector.py": detector})
    findings = migrate_configs(tmp_path, to="3.3").findings
    assert [one.severity for one in findings if one.code == "other-toolbox"] == ["error"]


@pytest.fixture
def joined(tmp_path):
    base = f"train_pipeline = {PIPELINE}\n"
    base += "data = dict(train=dict(type='CocoDataset', ann_file='a', pipeline=train_pipeline))\n"
    child = b"_base_ = 'base.py'\ndata = dict(train=dict(ann_file=['a', 'b']))\n"
    migrate_configs(make(tmp_path, {"base.py": base.encode(), "child.py": child}), in_place=True, to="3.3")
    return tmp_path / "child.py"


def test_a_child_refers_to_the_pipeline_of_its_base(joined):
    assert joined.read_text().count("pipeline={{_base_.train_pipeline}}") == 2


@pytest.mark.mmdet
def test_the_real_reader_follows_that_reference(joined):
    assert same(real_config(joined)._cfg_dict.to_dict(), plain(read_config(joined).tree))


def test_a_surprising_value_comes_with_its_reason(tmp_path):
    (tmp_path / "c.py").write_text("lr_config = dict(policy='fixed', warmup='linear', warmup_iters=500)\n")
    assert "takes end - 1 steps.\n        end=501" in migrate_config(tmp_path / "c.py", to="3.3").text
