"""Small projects, run on 2.28 as they were and on the installed 3.x as they are moved."""

import sys
from pathlib import Path

import pytest

import mmmigrate
from mmmigrate import migrate_project
from mmmigrate.findings import has_errors
from mmmigrate.verify.recorder import script
from tests.project.comparison import (
    differences,
    draw_dataset,
    installed_target,
    measure,
    run,
    run_in_two_processes,
    use_stock_tools,
)
from tests.project.fixtures import EXAMPLE, PLUGIN, TOY_FORK, write

pytestmark = [pytest.mark.mmdet(3), pytest.mark.fork]

FATES = {
    "leaves": ("ported", "stock"),
    "head": ("carried", "stock"),
    "masks": ("carried", "stock"),
    "data": ("stock", "carried"),
    "everything": ("carried", "carried"),
    "views": ("carried", "carried"),
}


def run_both(old_python, source, output, names, scratch):
    jobs = [dict(config=f"configs/{name}.py", weights=scratch / f"{name}.pth", path=["."]) for name in names]
    before = measure(old_python, source, jobs, scratch)
    for result in before:
        assert "losses" in result, result["failure"]
    return dict(zip(names, zip(before, measure(sys.executable, output, jobs, scratch))))


@pytest.fixture(scope="module")
def plugin(tmp_path_factory, stack_python):
    folder = tmp_path_factory.mktemp("plugin")
    write(folder / "old", PLUGIN)
    draw_dataset(folder / "old/data")
    moved = migrate_project(
        folder / "old", output=folder / "new", to=installed_target(), mmdet=Path(stack_python(2)).parents[1]
    )
    return folder, moved, run_both(stack_python(2), folder / "old", folder / "new", FATES, folder)


@pytest.mark.parametrize("name", FATES)
def test_a_plugin_computes_the_same(plugin, name):
    _, moved, results = plugin
    assert [(one.model, one.data) for one in moved.configs if one.path == f"configs/{name}.py"] == [
        FATES[name]
    ]
    assert [one for one in moved.findings if one.severity == "error"] == []
    before, after = results[name]
    assert differences(before, after) == {}
    if FATES[name][0] == "carried":
        assert before["initial"] == pytest.approx(after["initial"], rel=1e-5)


def test_the_comparison_tells_two_models_apart(plugin):
    results = plugin[2]
    assert differences(results["head"][0], results["data"][1]).keys() == {"detections", "losses", "gradients"}
    assert differences(results["head"][0], results["views"][1]).keys() == {"detections"}


def test_an_early_fork_computes_the_same(tmp_path, stack_python):
    write(tmp_path / "old", TOY_FORK)
    migrate_project(tmp_path / "old", output=tmp_path / "new")
    before, after = run_both(stack_python(2), tmp_path / "old", tmp_path / "new", ["toy"], tmp_path)["toy"]
    assert differences(before, after) == {}


@pytest.fixture(scope="module")
def used(plugin):
    return use_stock_tools(plugin[0] / "new", plugin[0], "plugin")


def test_it_trains_evaluates_and_resumes_with_its_own_hook_and_optimizer(used):
    assert "diary: run from epoch 0 of RetinaNet" in used["train"]
    assert "diary: ('red', 'blue') at [0.0005, 0.001]" in used["train"]
    assert "diary: step 1 took 2" in used["train"]
    assert "coco/bbox_mAP: " in used["train"]
    assert "coco/images: 4" in used["train"]
    assert "diary: run from epoch 1 of RetinaNet" in used["resume"]
    assert "diary: step 3 took 2" in used["resume"]


@pytest.mark.parametrize("name", ["everything", "data", "head"])
def test_it_tests_with_augmentation(used, name):
    plain, augmented = used["tests"][name]
    assert plain and augmented and plain != augmented


@pytest.mark.parametrize("name", ["everything", "data", "head", "masks"])
def test_inference_gives_the_old_detections(plugin, used, name):
    before = dict(detections=plugin[2][name][0]["detections"])
    for detections in used["inference"][name]:
        assert differences(before, dict(detections=detections)) == {}


def test_force_fp32_keeps_its_meaning(used):
    assert used["precision"] == ["torch.bfloat16", "torch.float32"]


def test_the_example_trains(tmp_path):
    import mmdet

    migrate_project(EXAMPLE, output=tmp_path / "new", to=installed_target())
    script = Path(mmdet.__file__).parent / ".mim/tools/train.py"
    log = run([sys.executable, script, "configs/boats.py"], tmp_path / "new")
    assert "the backbone is frozen" in log
    assert "coco/bbox_mAP: " in log


def test_it_trains_in_two_processes(plugin):
    log = run_in_two_processes(plugin[0] / "new", plugin[0], "configs/everything.py")
    assert "diary: step 0 took 2" in log
    assert "coco/images: 4" in log


def test_a_converted_checkpoint_matches_the_old_recording(plugin, stack_python, monkeypatch):
    folder, config = plugin[0], "configs/everything.py"
    # Here it is the training script that imports the project's modules, and not the config.
    unaided = folder / "old/configs/unaided.py"
    unaided.write_text((folder / "old" / config).read_text().replace("['lab']", "[]"))
    recorder = folder / "record.py"
    recorder.write_text(script())
    words = [unaided, folder / "everything.pth", "data", "--import", "lab", "-o", folder / "expected.json"]
    run([stack_python(2), recorder, *words], folder / "old")
    monkeypatch.chdir(folder / "new")
    monkeypatch.syspath_prepend(folder / "new")
    mmmigrate.convert_weights(folder / "everything.pth", folder / "converted.pth", config=config)
    options = dict(images="data", expect=folder / "expected.json", train_steps=1)
    assert mmmigrate.verify_config(config, folder / "converted.pth", **options).findings == ()
    assert has_errors(mmmigrate.verify_config("configs/views.py", folder / "head.pth", **options).findings)


def test_the_adapters_have_each_name_that_carried_code_takes_from_them():
    from importlib import import_module

    from mmmigrate.knowledge import api, porting
    from mmmigrate.runtime.carried import mmcv1

    for dotted in porting.SNAKE_CASE_COCO.values():
        module, _, name = dotted.rpartition(".")
        assert hasattr(import_module(module), name), dotted
    assert {row.adapter for row in api.NAMES if row.adapter} == set(mmcv1.__all__)
