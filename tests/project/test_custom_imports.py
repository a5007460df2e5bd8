"""`config` and `check-data` read the classes that `custom_imports` names."""

import os
import shutil

import pytest

from mmmigrate import check_data, migrate_config
from mmmigrate.source.read.config import read_config
from tests.project.fixtures import EXAMPLE, write

MOSAIC = """
    from mmdet.datasets.builder import PIPELINES

    @PIPELINES.register_module(force=True)
    class Mosaic:
        def __init__(self, p, img_scale): ...
    """
CONFIG = """
    custom_imports = dict(imports=['mine'])
    data = dict(train=dict(type='CocoDataset', ann_file='a.json', pipeline=[
        dict(type='Mosaic', p=0.5, img_scale=(1, 2)), dict(type='RandomFlip', flip_ratio=0.5)]))
    """


def errors(result):
    return [(f.code, os.path.basename(f.file), f.line) for f in result.findings if f.severity == "error"]


@pytest.fixture
def example(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(EXAMPLE, tmp_path / "harbour"))
    return tmp_path / "harbour"


def test_an_own_class_with_a_stock_name_keeps_its_arguments(tmp_path):
    write(tmp_path, {"mine.py": MOSAIC, "configs/old.py": CONFIG})
    assert errors(migrate_config(tmp_path / "configs/old.py")) == []
    result = migrate_config(tmp_path / "configs/old.py", to="3.3", output=tmp_path / "new.py")
    assert errors(result) == [("old-code", "mine.py", 1)]
    assert read_config(tmp_path / "new.py").tree.find("train_dataloader.dataset.pipeline") == [
        dict(type="Mosaic", p=0.5, img_scale=(1, 2)),
        dict(type="RandomFlip", prob=0.5),
    ]


def test_old_code_is_found_through_packages(example):
    assert errors(migrate_config("configs/boats.py", to="3.3")) == [
        ("old-code", "freeze_hook.py", 1),
        ("old-code", "backbone.py", 2),
        ("old-code", "dataset.py", 1),
        ("old-code", "dataset.py", 6),
    ]


def test_the_classes_of_a_dataset_subclass_are_checked(example):
    assert errors(check_data("configs/boats.py")) == []
    dataset = example / "harbour/dataset.py"
    dataset.write_text(dataset.read_text().replace("'boat', 'buoy'", "'ship', 'mast'"))
    assert errors(check_data("configs/boats.py")) != []


def test_3x_reads_them_from_metainfo(example, cli, monkeypatch):
    migrate_config("configs/boats.py", to="3.3", output="half.py")
    assert ("old-code", "dataset.py", 1) in errors(check_data("half.py"))
    assert cli("project", "harbour", "-o", "new").code == 0
    monkeypatch.chdir(example.parent / "new")
    result = check_data("configs/boats.py")
    assert errors(result) == []
    assert [split.images_kept for split in result.datasets] == [4, 4, 4]


@pytest.mark.parametrize(
    ("is_there", "to", "severity"), [(1, "3.3", "warning"), (0, "3.3", "error"), (0, "2.28", "warning")]
)
def test_a_type_whose_module_cannot_be_read_is_an_error_for_a_new_major_release(
    tmp_path, is_there, to, severity
):
    config = "custom_imports = dict(imports=['necks'])\nmodel = dict(neck=dict(type='OurNeck'))\n"
    module = "from mmdet.registry import MODELS\n@MODELS.register_module()\nclass OurNeck: pass\n"
    write(tmp_path, {"net.py": config, **({"necks.py": module} if is_there else {})})
    findings = migrate_config(tmp_path / "net.py", to=to, source="2.20").findings
    assert [one.severity for one in findings if one.code == "unknown-type"] == [severity]
