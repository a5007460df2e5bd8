"""What `project` says of each config and of a project that it cannot move, and what it leaves to install."""

import importlib.util
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from mmmigrate import MigrateError, migrate_project
from tests.project.comparison import tiny_data
from tests.project.fixtures import (
    EXAMPLE,
    RUNTIME,
    TOY_CONFIG,
    TOY_FORK,
    TOY_MMDET,
    config_text,
    retinanet,
    write,
)
from tests.project.test_moving import said

NEW_CONFIG = (
    "default_scope = 'mmdet'\nmodel = dict(type='RetinaNet')\ntrain_dataloader = dict(batch_size=2)\n"
)
FORK_OF_3X = {
    "mmdet/__init__.py": "",
    "mmdet/version.py": "__version__ = '3.0.0'\n",
    "mmdet/models/__init__.py": "",
    "configs/new.py": NEW_CONFIG,
    "configs/orphan.py": "_base_ = '../common/ms_3x_coco.py'\nmodel = dict(neck=None)\n",
}
MIXED = {
    **TOY_FORK,
    "configs/lost_base.py": "_base_ = '../_base_/gone.py'\n",
    "configs/lost_type.py": "_base_ = 'toy.py'\nmodel = dict(backbone=dict(type='Nowhere'))\n",
    "seg/a.py": "model = dict(type='EncoderDecoder')\n",
}
needs_pip = pytest.mark.skipif(not importlib.util.find_spec("pip"), reason="needs pip")


def with_backbone(name):
    return f"_base_ = 'toy.py'\nmodel = dict(backbone=dict(type={name!r}))\n"


@pytest.mark.parametrize("options", [{}, dict(source="3.0"), dict(configs="configs/new.py", fetch=True)])
def test_a_fork_of_3x_is_sent_to_env(move, options):
    with pytest.raises(MigrateError) as refusal:
        move(FORK_OF_3X, to="3.5", **options)
    assert refusal.value.finding.code == "fork-of-3x"
    assert "mmmigrate env" in refusal.value.finding.fix


def test_a_checkout_of_3x_may_hold_an_old_config(move):
    files = {name: text for name, text in FORK_OF_3X.items() if "orphan" not in name}
    moved = move({**files, "mine.py": config_text(model=retinanet(), data=tiny_data("data"), **RUNTIME)})
    assert moved.changed
    assert moved.verdicts["mine.py"] == "moved"
    assert ("fork-of-3x", "mmdet", None) in said(moved, "warning")


def test_an_uncompared_fork_whose_edits_are_lost_fails(move):
    moved = move({**TOY_FORK, "mmdet/version.py": "__version__ = '1.2.0'\n"}, to="2.28")
    errors = [one for one in moved.findings if one.code in ("fork-not-compared", "not-ported")]
    assert {(one.code, one.severity) for one in errors} == {
        ("fork-not-compared", "error"),
        ("not-ported", "error"),
    }
    assert all("`mmmigrate env`" in one.fix for one in errors)
    assert moved.verdicts == {"configs/toy.py": "needs a person"}


def test_broken_and_foreign_configs_fail_only_a_run_that_names_them(cli, tmp_path):
    write(tmp_path / "old", MIXED)
    run = cli("project", "old", "-o", "new")
    counts = "1 moved, 2 broken before the move, 1 for another toolbox"
    assert run.code == 0
    assert counts in run.out
    page = (tmp_path / "new/MIGRATION.md").read_text()
    assert counts in page
    assert "Broken before the move:\n  configs/lost_base.py\n  configs/lost_type.py\n" in page
    assert "Needs a person" not in page
    for name in ("configs/lost_base.py", "configs/lost_type.py", "seg/a.py"):
        moved = migrate_project(tmp_path / "old", configs=[name, "configs/toy.py"])
        assert [file for _, file, _ in said(moved)] == [os.path.basename(name)]


def test_a_project_of_broken_configs_alone_fails(move):
    files = {**TOY_FORK, "configs/toy.py": "model = dict(\n", "configs/b.py": "_base_ = 'gone.py'\n"}
    assert said(move(files)) == [("bad-base", "b.py", 1), ("syntax-error", "toy.py", 1)]


def test_an_operator_counts_against_the_configs_that_may_call_it(move):
    body = """
        from mmdet.models import BACKBONES
        from ops import layers
        @BACKBONES.register_module()
        class Fast:
            def __init__(self, op='Pool'): self.op = getattr(layers, op)
        """
    files = {
        "fast.py": body,
        "ops/layers/__init__.py": "from .every import *\n",
        "ops/layers/every/__init__.py": "from .pool import Pool\n",
        "ops/layers/every/pool.py": "import pool_cuda\nclass Pool: run = pool_cuda.run\n",
        "configs/fast.py": with_backbone("Fast"),
    }
    moved = move({**TOY_FORK, **files})
    assert said(moved) == [("compiled-operator", "pool.py", 1)]
    assert "`mmmigrate env`" in moved.findings[0].fix
    assert moved.verdicts == {"configs/fast.py": "needs a person", "configs/toy.py": "moved"}


def test_an_operator_of_a_ported_module_is_an_error_too(tmp_path):
    old = shutil.copytree(EXAMPLE, tmp_path / "old")
    backbone = old / "harbour/backbone.py"
    backbone.write_text(backbone.read_text() + "import pool_cuda\n")
    moved = migrate_project(old)
    assert "harbour/backbone.py" in moved.ported
    assert [code for code, *_ in said(moved)] == ["compiled-operator"]
    assert moved.verdicts == {"configs/boats.py": "needs a person"}


def test_a_project_with_an_error_is_not_called_ready(cli, tmp_path):
    write(tmp_path / "old", {"a.py": NEW_CONFIG + "fp16 = dict(loss_scale=512.)\n"})
    run = cli("project", "old", "-o", "new")
    assert run.code == 1
    assert "1 needs a person" in run.out
    assert "mixed-releases" in (tmp_path / "new/MIGRATION.md").read_text()


def test_the_example_says_that_its_hook_is_carried_and_why(cli, tmp_path):
    run = cli("project", str(EXAMPLE), "-o", "new")
    assert "used by 1 config" in run.out
    assert "PYTHONPATH" not in run.out
    assert (
        "is written for the runner of 2.x\n  in configs/boats.py"
        in (tmp_path / "new/MIGRATION.md").read_text()
    )


def test_an_edited_stock_file_is_given_as_the_reason(move, wheel):
    moved = move(
        {**TOY_FORK, "mmdet/models/body.py": TOY_MMDET["mmdet/models/body.py"].replace("3, 5", "3, 6")},
        mmdet=wheel,
    )
    assert (
        "model: it runs mmdet/models/body.py, which differs from stock mmdet"
        in moved.why_carried["configs/toy.py"]
    )


@pytest.mark.parametrize("alias", ["builder.DATASETS", "getattr(builder, 'DATASETS')"])
def test_a_toolbox_registers_through_aliases_and_checks_no_mmcv(move, tmp_path, alias):
    files = {
        "kit/__init__.py": """
            import mmcv
            found = mmcv.__version__.split('.')
            assert found[0] == '1', 'too new'
            if mmcv.__version__ > '2':
                raise ImportError('too new')
            assert mmcv.imread
            from .parts import *
            """,
        "kit/names.py": f"from mmdet.datasets import builder\nFIRST = {alias}\nSETS = FIRST\n",
        "kit/parts.py": "from .names import *\n@SETS.register_module()\nclass Aerial: pass\n",
        "configs/toy.py": TOY_CONFIG.replace("Noise", "Aerial") + "custom_imports = dict(imports=['kit'])\n",
    }
    moved = move({**TOY_FORK, **files})
    assert (said(moved), moved.verdicts) == ([], {"configs/toy.py": "moved"})
    assert "'Aerial': ['kit.parts']" in (tmp_path / "new/carried/index.py").read_text()
    text = (tmp_path / "new/carried/kit/__init__.py").read_text()
    assert "too new" not in text
    assert "assert mmcv.imread" in text


@needs_pip
def test_fetch_takes_the_wheel_from_pip_once(wheel, tmp_path, monkeypatch):
    with zipfile.ZipFile(wheel, "a") as archive:
        archive.writestr(
            "mmdet-2.3.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: mmdet\nVersion: 2.3.0\n"
        )
        archive.writestr("mmdet-2.3.0.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    monkeypatch.setenv("MMMIGRATE_CACHE", str(tmp_path / "cache"))
    plugin = write(tmp_path / "plugin", {"mmdet/models/mine.py": "x = 1\n", "configs/mine/a.py": TOY_CONFIG})
    with pytest.raises(MigrateError, match="--from RELEASE --fetch"):
        migrate_project(plugin, fetch=True)
    with pytest.raises(MigrateError, match=r"cannot fetch mmdet 2\.4\.0"):
        migrate_project(plugin, source="2.4", fetch=True)
    assert migrate_project(plugin, source="2.3", fetch=True).carried_stock
    wheel.unlink()
    assert migrate_project(write(tmp_path / "fork", TOY_FORK), fetch=True).findings == ()


def test_what_is_left_of_a_fork_works_or_gets_a_finding(move, wheel, tmp_path):
    files = {
        "mmdet/models/mine.py": TOY_MMDET["mmdet/models/other_body.py"].replace("OtherBody", "Mine"),
        "configs/mine.py": with_backbone("Mine"),
        "setup.py": "exec(open('mmdet/version.py').read())\n",
        "try_it.py": "from mmdet.models.mine import Mine\n",
        "requirements.txt": b"mmcv-full==1.1.5  # ops\r\nmmdet>=2.3,<3\r\nmmdet3d\r\n",
    }
    moved = move({**TOY_FORK, **files}, mmdet=wheel)
    assert said(moved) == [("not-rewritten", "try_it.py", 1)]
    assert moved.findings[0].fix == "import it from carried.mmdet.models.mine"
    assert not (tmp_path / "new/setup.py").exists()
    narrowed = migrate_project(tmp_path / "old", mmdet=wheel, configs="configs/mine.py")
    assert (said(narrowed), said(narrowed, "warning")) == ([], said(moved))
    assert (tmp_path / "new/requirements.txt").read_bytes() == b"mmcv  # ops\r\nmmdet==3.3.*\r\nmmdet3d\r\n"
    assert 'include = ["carried", "carried.*"]' in (tmp_path / "new/pyproject.toml").read_text()


@pytest.mark.env
def test_pip_installs_the_moved_example(tmp_path):
    migrate_project(EXAMPLE, output=tmp_path / "new")
    words = ["-m", "pip", "install", "-q", "--no-deps", "--target", tmp_path / "site", tmp_path / "new"]
    subprocess.run([sys.executable, *words], check=True)
    for name in ("carried/adapters/scope.py", "harbour/backbone.py", "freeze_hook.py"):
        assert (tmp_path / "site" / name).is_file()
    assert not migrate_project(tmp_path / "new").changed


@pytest.mark.parametrize(("pin", "verdict"), [("3.0.0", "moved"), ("2.25.0", "needs a person")])
def test_a_setting_that_3x_always_ignored_does_not_stop_a_project_for_3x(move, pin, verdict):
    text = (
        "default_scope = 'mmdet'\noptim_wrapper = dict()\nparam_scheduler = []\nfp16 = dict(loss_scale=8.)\n"
    )
    model = "model = dict(type='RetinaNet', data_preprocessor=dict(type='DetDataPreprocessor'))\n"
    moved = move({"requirements.txt": f"mmdet=={pin}\n", "configs/a.py": model + text}, to="3.5")
    assert "mixed-releases" in [one.code for one in moved.findings]
    assert moved.verdicts == {"configs/a.py": verdict}


OLD_SCRIPT = "import mmdet.apis\nif __name__ == '__main__':\n    mmdet.core.own()\n"


def test_a_script_among_the_configs_of_another_toolbox_is_left_with_a_warning(move, tmp_path):
    moved = move({**MIXED, "seg/tools/look.py": OLD_SCRIPT})
    assert [one.severity for one in moved.findings if one.file.endswith("look.py")] == ["warning"]
    assert (tmp_path / "new/seg/tools/look.py").read_text() == OLD_SCRIPT


@pytest.mark.parametrize("readme", ["pip install mmdet==3.3.0", "It is half moved."])
def test_the_scripts_of_a_project_that_ran_on_3x_are_not_taken_for_old_ones(move, readme):
    script = "python tools/train.py $CONFIG --own-flag\n"
    moved = move({"configs/new.py": NEW_CONFIG, "run.sh": script, "README.md": readme}, to="3.5")
    assert any(one.file.endswith("run.sh") for one in moved.findings) == ("3.3" not in readme)
