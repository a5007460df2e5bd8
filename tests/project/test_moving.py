"""What `project` makes of a folder, as far as that shows without running it."""

import os
import shutil

import pytest

from mmmigrate import MigrateError, migrate_config, migrate_project
from mmmigrate.source.read.config import read_config
from tests.project.fixtures import EXAMPLE, PLUGIN, TOY_CONFIG, TOY_FORK, TOY_MMDET, write


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def said(moved, severity="error"):
    return [
        (one.code, os.path.basename(one.file), one.line) for one in moved.findings if one.severity == severity
    ]


def line_of(path, text):
    return next(number for number, line in enumerate(path.read_text().splitlines(), 1) if text in line)


@pytest.fixture
def example(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "old")


def with_hook(body, base="Hook"):
    hook = (
        f"from mmcv.runner import HOOKS, {base}\n@HOOKS.register_module()\nclass Mine({base}):\n    {body}\n"
    )
    return {
        **TOY_FORK,
        "mine.py": hook,
        "configs/toy.py": TOY_CONFIG + "custom_hooks = [dict(type='Mine')]\n",
    }


def test_the_example_moves_and_a_second_run_has_nothing_to_do(cli, example, tmp_path):
    before = snapshot(tmp_path)
    assert cli("project", "old", "--check").code == 1
    assert snapshot(tmp_path) == before
    run = cli("project", "old", "-o", "new", "--format", "json")
    assert (run.code, run.json["findings"]) == (0, [])
    assert snapshot(example).items() <= before.items()
    assert run.json["configs"] == [dict(path="configs/boats.py", model="ported", data="ported")]
    assert run.json["carried"] == {"freeze_hook.py": "carried/freeze_hook.py"}
    assert "# strides 8, 16 and 32" in (tmp_path / "new/harbour/backbone.py").read_text()
    again = cli("project", "new", "--check")
    assert (again.code, again.err) == (0, "")
    assert "Nothing to do" in again.out


def test_a_fork_is_carried_as_far_as_it_is_reached(move, tmp_path):
    junk = {
        "mmdet/models/broken.py": "@X.register_module(\n",
        "mmdet/core/drawing.py": "from turtle import pen\n",
    }
    moved = move({**TOY_FORK, **junk}, configs="configs")
    assert said(moved) == []
    assert (moved.kind, moved.release) == ("fork", "2.3")
    carried = {path.name for path in (tmp_path / "new/carried/mmdet").rglob("*.py")}
    assert carried == {"__init__.py", "builder.py", "body.py", "toy.py", "by_class.py", "noise.py"}
    assert not (tmp_path / "new/mmdet").exists()
    assert (tmp_path / "new/carried/LICENSE").read_text() == "Use it freely.\n"
    assert "# with its norm" in (tmp_path / "new/carried/mmdet/models/body.py").read_text()
    model = read_config(tmp_path / "new/configs/toy.py").tree["model"]
    assert (model["type"], model["backbone"], model["test_cfg"]) == (
        "carried.Toy",
        {"type": "ResNet"},
        {"keep": 3},
    )
    second = migrate_project(tmp_path / "new")
    assert (second.changed, second.findings) == (False, ())


def test_the_output_never_imports_mmmigrate(move, tmp_path):
    move(TOY_FORK)
    texts = [path.read_text() for path in (tmp_path / "new").rglob("*.py")]
    assert len(texts) > 20
    assert not any("import mmmigrate\n" in text or "from mmmigrate" in text for text in texts)


def test_stock_files_tell_what_a_fork_has_edited(move, wheel, tmp_path):
    files = {
        **TOY_FORK,
        "mmdet/models/body.py": TOY_MMDET["mmdet/models/body.py"].replace("3, 5", "3, 6"),
        "mmdet/models/toy.py": TOY_MMDET["mmdet/models/toy.py"] + "# Only a comment.\n",
        "mmdet/core/drawing.py": "def draw(colour): pass\n",
        "configs/toy/base.py": TOY_CONFIG,
    }
    moved = move(files, mmdet=wheel)
    assert list(moved.carried) == ["mmdet/models/body.py"]
    assert list(moved.skipped) == ["configs/toy/base.py", "mmdet/core/drawing.py"]
    assert not (tmp_path / "new/configs/toy").exists()


@pytest.mark.parametrize("form", ["wheel", "folder"])
def test_an_overlay_lies_on_the_stock_files(move, wheel, tmp_path, form):
    module = "from .builder import BACKBONES\n@BACKBONES.register_module()\nclass Mine: pass\n"
    files = {
        "det/mmdet/models/mine.py": module,
        "det/configs/mine/a.py": "_base_ = '../toy/base.py'\nmodel = dict(backbone=dict(type='Mine'))\n",
    }
    moved = move(files, mmdet=wheel if form == "wheel" else tmp_path / "stock")
    assert (moved.kind, said(moved)) == ("overlay", [])
    assert moved.carried == {"det/mmdet/models/mine.py": "carried/mmdet/models/mine.py"}
    assert read_config(tmp_path / "new/det/configs/mine/a.py").tree["model"]["type"] == "carried.Toy"
    assert (tmp_path / "new/carried/mmdet/LICENSE").read_text() == "Stock."


def test_it_asks_for_the_release_that_a_plugin_names(move, tmp_path):
    with pytest.raises(MigrateError) as refusal:
        move({**PLUGIN, "requirements.txt": "mmdet==2.25.1\n"})
    assert refusal.value.finding.fix.startswith("pip download --no-deps mmdet==2.25.1\n")
    assert [path.name for path in tmp_path.iterdir()] == ["old"]


def test_a_missing_stock_base_asks_for_mmdet_too(move):
    with pytest.raises(MigrateError) as refusal:
        move({"a.py": "_base_ = '../_base_/default_runtime.py'\n"}, source="2.22")
    assert "mmdet==2.22.0" in refusal.value.finding.fix


def test_leaves_need_no_stock_files_and_only_what_is_asked_for_moves(move, tmp_path):
    moved = move(PLUGIN, configs="configs/leaves.py")
    assert moved.ported == {"lab/leaves.py": "ported/lab/leaves.py"}
    assert {code for code, *_ in said(moved)} == {"not-ported"}  # The rest of what `custom_imports` loads.
    assert sorted(path.name for path in (tmp_path / "new/configs").iterdir()) == ["leaves.py", "runtime.py"]
    assert read_config(tmp_path / "new/configs/leaves.py").tree["custom_imports"]["imports"] == [
        "carried",
        "ported.lab.leaves",
        "carried.lab.training",
    ]


def test_a_backbone_in_the_style_before_init_cfg_is_no_leaf(example):
    backbone, config = example / "harbour/backbone.py", example / "configs/boats.py"
    text = backbone.read_text().replace(", init_cfg=None", "").replace("(init_cfg)", "()")
    backbone.write_text(text + "\n    def init_weights(self, pretrained=None):\n        pass\n")
    config.write_text(
        config.read_text().replace("type='RetinaNet',", "type='RetinaNet', pretrained='a.pth',")
    )
    with pytest.raises(MigrateError) as refusal:
        migrate_project(example)
    assert refusal.value.finding.code == "needs-stock-mmdet"


@pytest.mark.parametrize(
    ("encoding", "head", "end"), [("utf-8-sig", "", "\r\n"), ("latin-1", "# coding: latin-1\n", "\n")]
)
def test_a_module_keeps_its_encoding_and_line_ends(example, tmp_path, encoding, head, end):
    migrate_project(example, output=tmp_path / "clean")

    def saved(path):
        return (head + path.read_text() + "x = 'é'; y = 1\n").replace("\n", end).encode(encoding)

    (example / "harbour/backbone.py").write_bytes(saved(example / "harbour/backbone.py"))
    migrate_project(example, output=tmp_path / "new")
    assert (tmp_path / "new/harbour/backbone.py").read_bytes() == saved(
        tmp_path / "clean/harbour/backbone.py"
    )


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("from . import pool_cuda; pool_cuda.run", "compiled-operator"),
        ("import FastPool; FastPool.run()", "compiled-operator"),
        ("from .lost import thing; thing()", "missing-module"),
        ("from mmseg.ops import resize; resize()", "not-ported"),
        ("class Mine(DeformConv): size = lambda self: self.deformable_groups", "not-ported"),
        ("def broken(:", "bad-module"),
    ],
)
def test_what_cannot_be_carried_is_an_error_at_its_line(move, line, code):
    files = {
        "mmdet/core/boxes/by_class.py": f"by_class = 1\n{line}\n",
        "setup.py": "CUDAExtension('FastPool', [])\n",
    }
    moved = move({**TOY_FORK, **files})
    assert said(moved) == [(code, "by_class.py", 2)]
    assert [one.path for one in moved.configs] == ["configs/toy.py"]


@pytest.mark.parametrize(
    ("files", "line"),
    [
        (with_hook("pass", "OptimizerHook"), 3),
        (with_hook("def after_epoch(self, runner): print(runner.hooks)"), 4),
        (with_hook("def after_epoch(self, runner): runner.model = None"), 4),
        (with_hook("def after_iter(self, run): print(run.of_the_old_script)"), 4),
    ],
)
def test_a_hook_that_would_not_do_what_it_did_is_an_error(move, files, line):
    assert said(move(files)) == [("not-ported", "mine.py", line)]


def test_an_own_train_step_is_an_error(move, tmp_path):
    toy = TOY_MMDET["mmdet/models/toy.py"] + "    def train_step(self, data, optimizer): pass\n"
    moved = move({**TOY_FORK, "mmdet/models/toy.py": toy})
    assert said(moved) == [
        ("not-ported", "toy.py", line_of(tmp_path / "old/mmdet/models/toy.py", "train_step"))
    ]


def test_a_setting_for_the_projects_own_script_is_an_error(move):
    script = "if __name__ == '__main__':\n    build_detector(cfg.get('teacher'))\n"
    moved = move(
        {**TOY_FORK, "tools/train.py": script, "configs/toy.py": "teacher = dict(a=1)\n" + TOY_CONFIG}
    )
    assert said(moved) == [("own-setting", "toy.py", 1)]


def test_one_cause_is_one_finding_across_configs(move, tmp_path):
    child = "_base_ = 'toy.py'\nrunner = dict(type='AmpRunner')\n"
    moved = move({**TOY_FORK, **{f"configs/{name}.py": child for name in "abcdef"}})
    assert said(moved) == [("no-equivalent", "a.py", 2)]
    assert "and 2 more" in moved.findings[0].message
    assert "f.py:2" in (tmp_path / "new/MIGRATION.md").read_text()


def test_two_modules_with_one_type_are_told_apart_by_custom_imports(move, tmp_path):
    body = "from mmdet.models import BACKBONES\n@BACKBONES.register_module()\nclass Mine: size = {}\n"
    child = "_base_ = 'toy.py'\nmodel = dict(backbone=dict(type='Mine'))\n"
    files = {"one.py": body.format(1), "two.py": body.format(2), "configs/vague.py": child}
    moved = move({**TOY_FORK, **files, "configs/clear.py": child + "custom_imports = dict(imports='two')\n"})
    assert said(moved) == [("ambiguous-type", "one.py", 3)]
    imports = read_config(tmp_path / "new/configs/clear.py").tree["custom_imports"]["imports"]
    assert imports == ["carried", "two", "carried.two"]


def test_a_config_that_a_model_names_moves_too(move, tmp_path):
    files = {
        "configs/pupil.py": "_base_ = 'toy.py'\nmodel = dict(teacher_config='configs/teacher.py')\n",
        "configs/teacher.py": "_base_ = 'toy.py'\nmodel = dict(backbone=dict(type='OtherBody'))\n",
    }
    moved = move({**TOY_FORK, **files}, configs=["configs/pupil.py"])
    assert "configs/teacher.py" in [one.path for one in moved.configs]
    assert "mmdet/models/other_body.py" in moved.carried


def test_a_replacement_for_a_default_is_imported_though_no_config_names_it(example, tmp_path):
    replacement = """
        from mmcv.cnn import CONV_LAYERS

        @CONV_LAYERS.register_module('Conv2d', force=True)
        class Mine: pass
        """
    imports = "custom_imports = dict(imports=['mine'])\n"
    write(tmp_path / "fork", {**TOY_FORK, "mine.py": replacement, "configs/toy.py": TOY_CONFIG + imports})
    migrate_project(tmp_path / "fork", output=tmp_path / "new")
    assert (
        read_config(tmp_path / "new/configs/toy.py").tree["custom_imports"]["imports"][-1] == "carried.mine"
    )
    write(
        example,
        {"harbour/mine.py": replacement, "harbour/__init__.py": "from . import backbone, dataset, mine"},
    )
    with pytest.raises(MigrateError, match="needs-stock-mmdet"):
        migrate_project(example)


def test_a_replacement_for_a_hook_of_mmcv_is_an_error(move):
    hook = "from mmcv.runner import HOOKS\n@HOOKS.register_module(force=True)\nclass OptimizerHook: pass\n"
    config = TOY_CONFIG + "custom_imports = dict(imports=['mine'])\n"
    assert said(move({**TOY_FORK, "mine.py": hook, "configs/toy.py": config})) == [
        ("not-ported", "mine.py", 3)
    ]


def test_an_overlay_cannot_move_without_what_it_lies_on(example):
    write(example, {"mmdet/core/post_processing/bbox_nms.py": "def multiclass_nms(): pass\n"})
    with pytest.raises(MigrateError, match="needs-stock-mmdet"):
        migrate_project(example)


def test_a_script_that_trains_as_it_is_imported_is_an_error(move):
    files = with_hook("pass")
    assert said(move({**files, "mine.py": files["mine.py"] + "train_detector(model)\n"})) == [
        ("not-ported", "mine.py", 5)
    ]


def test_a_star_import_from_mmcv_gets_the_names_that_have_moved(move, tmp_path):
    text = (
        "from mmcv.cnn import *\nfrom mmcv.runner import *\nby_class = ConvModule, xavier_init, CONV_LAYERS\n"
    )
    move({**TOY_FORK, "mmdet/core/boxes/by_class.py": text})
    lines = (tmp_path / "new/carried/mmdet/core/boxes/by_class.py").read_text().splitlines()
    assert lines[:3] == [
        "from mmcv.cnn import *",
        "from carried.adapters.mmcv1 import LAYERS as CONV_LAYERS",
        "from mmengine.model import xavier_init",
    ]
    assert not any("mmcv.runner" in line for line in lines)


def test_settings_both_in_and_beside_a_carried_model_are_an_error(move):
    child = "_base_ = 'toy.py'\nmodel = dict(test_cfg=dict(other=1))\n"
    assert said(move({**TOY_FORK, "configs/both.py": child})) == [("set-twice", "toy.py", 3)]


def test_carrying_hides_no_argument_that_a_stock_type_never_took(move, wheel):
    moved = move({"a.py": TOY_CONFIG.replace("'ResNet'", "'ResNet', 'dept': 18")}, mmdet=wheel)
    assert [one.model for one in moved.configs] == ["carried"]
    assert said(moved) == [("unknown-argument", "a.py", 1)]


def test_a_model_wrapper_is_what_is_carried(move, tmp_path):
    wrapper = "model_wrapper = dict(type='Toy', backbone=dict(type='OtherBody', inner='${model}'))\n"
    moved = move({**TOY_FORK, "configs/toy.py": TOY_CONFIG + wrapper})
    assert "mmdet/models/other_body.py" in moved.carried
    model = read_config(tmp_path / "new/configs/toy.py").tree["model"]
    assert (model["type"], model["backbone"]["inner"]["type"]) == ("carried.Toy", "Toy")


def test_configs_of_other_toolboxes_stay_as_they_are(move, tmp_path):
    files = {
        "seg/orphan.py": "_base_ = '../_base_/lost.py'\nmodel = dict(decode_head=dict(num_classes=2))\n",
        "seg/base.py": "optimizer = dict(type='SGD', lr=0.1)\n",
        "seg/a.py": "_base_ = 'base.py'\nmodel = dict(type='EncoderDecoder')\n",
    }
    moved = move({**TOY_FORK, **files})
    assert [one.code for one in moved.findings] == ["fork-not-compared", "other-toolbox"]
    assert {name: (tmp_path / "new" / name).read_text() for name in files} == files


def test_a_config_that_cannot_be_read_stops_no_other(move):
    moved = move({**TOY_FORK, "configs/bad.py": "model = dict(\n", "configs/heir.py": "_base_ = 'bad.py'\n"})
    assert (said(moved), said(moved, "warning")) == ([], [("syntax-error", "bad.py", 1)])
    assert [one.path for one in moved.configs] == ["configs/toy.py"]


@pytest.mark.parametrize(("version", "to"), [("1.2.0", "2.28"), ("2.3.0", "2.28")])
def test_own_code_that_is_out_of_scope_is_an_error_at_its_line(move, tmp_path, version, to):
    moved = move({**TOY_FORK, "mmdet/version.py": f"__version__ = '{version}'\n"}, to=to)
    assert ("not-ported", "toy.py", 7) in said(moved)
    assert f"Migrated to MMDetection {to}" in (tmp_path / "new/configs/toy.py").read_text()
    assert not (tmp_path / "new/carried").exists()


def test_a_plugin_stays_as_it_is_for_2_28(example, tmp_path):
    assert migrate_project(example, to="2.28").findings == ()
    dataset = example / "harbour/dataset.py"
    dataset.write_text("from mmdet.ops import nms\n" + dataset.read_text())
    assert said(migrate_project(example, to="2.28")) == [("not-ported", "dataset.py", 1)]


def test_nothing_is_written_through_links_or_outside(move, tmp_path):
    outside = write(tmp_path / "outside", {"base.py": TOY_CONFIG, "linked.py": TOY_CONFIG})
    write(tmp_path / "old", TOY_FORK)
    for name in ("carried", "_stock_", "configs/shared", "loop"):
        (tmp_path / "old" / name).symlink_to(tmp_path / "old" if name == "loop" else outside)
    (tmp_path / "old/MIGRATION.md").symlink_to(outside / "page.md")
    (tmp_path / "old/configs/linked.py").symlink_to(outside / "linked.py")
    before = snapshot(outside)
    moved = move(
        {"configs/a.py": "_base_ = '../../outside/base.py'\n", "configs/b.py": "_base_ = 'shared/base.py'\n"}
    )
    assert snapshot(outside) == before
    assert moved.report == "MIGRATION2.md"
    for name in ("a", "b", "linked"):
        assert read_config(tmp_path / f"new/configs/{name}.py").tree["model"]["type"] == "carried2.Toy"


@pytest.mark.parametrize("output", ["taken", "old/inner", "taken/file"])
def test_an_output_that_is_taken_or_inside_is_refused(cli, tmp_path, output):
    write(tmp_path, {"taken/file": "mine", **{f"old/{name}": text for name, text in TOY_FORK.items()}})
    before = snapshot(tmp_path)
    assert cli("project", "old", "-o", output).code == 2
    assert snapshot(tmp_path) == before


def test_a_failed_write_leaves_nothing(move, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "utime", full)
    with pytest.raises(MigrateError, match="No space left"):
        move(TOY_FORK)
    assert [path.name for path in tmp_path.iterdir()] == ["old"]


def test_nothing_of_the_project_is_run(move, tmp_path):
    bomb = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    move(
        {
            **TOY_FORK,
            "configs/toy.py": TOY_CONFIG + bomb,
            "mmdet/version.py": "__version__ = '2.3.0'\n" + bomb,
        }
    )
    assert not (tmp_path / "ran").exists()


def test_names_stay_text_in_the_page(move, tmp_path):
    move({**TOY_FORK, "```\n# $(x).pth": b""})
    page = (tmp_path / "new/MIGRATION.md").read_text()
    assert "````sh\nmmmigrate weights convert '```\n# $(x).pth'" in page


@pytest.mark.parametrize(
    ("words", "code"),
    [
        (["missing"], "cannot-read"),
        (["old/mmdet"], "not-a-config"),
        (["old", "--config", "../other.py"], "bad-option"),
        (["old", "--mmdet", "old/LICENSE"], "bad-stock-mmdet"),
        (["old", "--mmdet", "old/configs/nothing"], "bad-stock-mmdet"),
    ],
)
def test_bad_input_is_named(cli, tmp_path, words, code):
    write(tmp_path / "old", TOY_FORK)
    run = cli("project", *words, "--check", "--format", "json")
    assert (run.code, run.json["findings"][0]["code"]) == (2, code)


def test_scripts_are_rewritten_and_stay_executable(example, tmp_path):
    (example / "run.sh").write_text("python tools/train.py configs/boats.py --cfg-options optimizer.lr=1\n")
    (example / "run.sh").chmod(0o755)
    moved = migrate_project(example, output=tmp_path / "new")
    assert (moved.scripts, said(moved)) == (("detect.py", "run.sh"), [])
    assert "optim_wrapper.optimizer.lr=1" in (tmp_path / "new/run.sh").read_text()
    assert os.access(tmp_path / "new/run.sh", os.X_OK)


def test_a_script_edits_a_carried_dataset_under_its_own_keys(example, wheel, tmp_path):
    dataset = example / "harbour/dataset.py"
    dataset.write_text(dataset.read_text() + "\n    def __len__(self):\n        return 1\n")
    migrate_project(example, output=tmp_path / "new", mmdet=wheel)
    edits = [
        line for line in (tmp_path / "new/detect.py").read_text().splitlines() if line.startswith("cfg.")
    ]
    assert edits == ['cfg.test_dataloader.dataset.ann_file = "data/all.json"']


def test_the_stock_scripts_of_a_fork_leave_a_second_run_nothing_to_do(move, tmp_path):
    script = (EXAMPLE / "detect.py").read_text()
    moved = move({**TOY_FORK, "tools/detect.py": script, "mine.py": script})
    assert moved.scripts == ("mine.py",)
    assert not migrate_project(tmp_path / "new").changed


def test_the_old_settings_inside_carried_types_are_no_faults(tmp_path):
    (tmp_path / "moved.py").write_text(
        "default_scope = 'mmdet'\n"
        "model = dict(type='carried.RPN', backbone=dict(type='SwinTransformer', mlp_ratio=4.0))\n"
        "inner = dict(type='CocoDataset', classes=('boat',), img_prefix='a/')\n"
        "train_dataloader = dict(dataset=dict(type='carried.ConcatDataset', datasets=[inner]))\n"
    )
    assert migrate_config(tmp_path / "moved.py", to="3.3").findings == ()
