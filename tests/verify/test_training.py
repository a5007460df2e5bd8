"""The recorder on 2.28, and `verify --expect` in the installed mmdet."""

import json
import subprocess
import sys

import pytest

from mmmigrate import migrate_config, verify_config
from mmmigrate.verify import recorder
from tests.arguments import project
from tests.arguments.case import Case
from tests.conftest import MMDET_MAJOR, TARGET

pytestmark = [pytest.mark.mmdet, pytest.mark.fork]

PARTS = ("datasets", "samples", "optimizer", "schedule", "losses", "metrics")
SAVE_WEIGHTS = """
import runpy, sys, torch
from mmcv import Config
from tests.arguments import observe
model = observe.install_for(Config.fromfile('old.py')._cfg_dict.to_dict()).model
torch.save(dict(state_dict=model.state_dict(), meta=dict(mmdet_version='2.28.2')), 'old.pth')
for name in ('old', 'coloured'):
    sys.argv = ['record.py', f'{name}.py', 'old.pth', 'images', '-o', f'{name}.json']
    runpy.run_path('record.py', run_name='__main__')
"""


def old_config(*more_steps):
    settings = project.settings(masks=True)
    settings.update(model=project.mask_rcnn(), evaluation=dict(metric=["bbox", "segm"], save_best="segm_mAP"))
    settings["optimizer"]["paramwise_cfg"] = dict(custom_keys=dict(backbone=dict(lr_mult=0.1)))
    settings["lr_config"] = dict(policy="step", step=[3], warmup="linear", warmup_iters=3)
    settings["data"]["train"]["pipeline"][3:3] = [*more_steps, dict(type="RandomFlip", flip_ratio=0.5)]
    return Case("", settings, [], ()).text()


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, stack_python):
    root = tmp_path_factory.mktemp("recorded")
    project.write_data(root)
    (root / "record.py").write_text(recorder.script())
    # The two releases draw the numbers of this transform in another order.
    for name, steps in (("old", ()), ("coloured", [dict(type="PhotoMetricDistortion")])):
        (root / f"{name}.py").write_text(old_config(*steps))
        migrate_config(root / f"{name}.py", output=root / f"new_{name}.py", to=TARGET, source="2.28")
    subprocess.run([stack_python(2), "-c", SAVE_WEIGHTS], cwd=root, check=True)
    return root


@pytest.fixture
def verify(recorded, monkeypatch):
    monkeypatch.chdir(recorded)

    def run(config, name="old", parts=PARTS):
        content = json.loads((recorded / f"{name}.json").read_text())
        content["training"] = {part: content["training"][part] for part in parts}
        (recorded / "expected.json").write_text(json.dumps(content))
        return verify_config(config, "old.pth", expect="expected.json")

    return run


@pytest.mark.parametrize("name", ["old", "coloured"])
def test_a_migrated_config_trains_as_recorded(name, verify, recorded):
    before = {path for path in recorded.rglob("*") if path.name != "expected.json"}
    result = verify(f"new_{name}.py", name)
    assert (result.findings, result.training) == ((), dict.fromkeys(PARTS, "equal"))
    assert result.ran == ("evaluation", "saving", "init_detector")
    assert {path for path in recorded.rglob("*") if path.name != "expected.json"} == before


@pytest.mark.parametrize(
    ("part", "old", "new", "said", "at"),
    [
        ("datasets", "'cat', 'dog'", "'dog', 'cat'", "label 0 of the train set is 'dog'", "classes"),
        ("samples", "(80, 60)", "(80, 52)", "With the same seed", "Resize"),
        ("samples", "RandomFlip',", "RandomFlip', 'direction': 'vertical',", "mean x1", "RandomFlip"),
        ("optimizer", "0.1", "1.0", "the `lr` of backbone.conv1.weight is 0.02, and was 0.002", "backbone"),
        ("schedule", "[3]", "[1]", "the learning rate is", "MultiStepLR" if MMDET_MAJOR == 3 else "step"),
        ("losses", "'pos_weight': -1", "'pos_weight': 3", "loss_rpn_cls is", "model"),
        ("metrics", "['bbox', 'segm']", "['bbox', 'segm'], 'iou_thrs': (0.5,)", "bbox_mAP is", "iou_thrs"),
    ],
)
def test_a_difference_is_named_with_its_line(part, old, new, said, at, verify, recorded, monkeypatch):
    monkeypatch.setattr("mmmigrate.verify.run.Run.run_next_steps", lambda *_: None)
    (recorded / "edited.py").write_text((recorded / "old.py").read_text().replace(old, new, 1))
    text = migrate_config("edited.py", to=TARGET, source="2.28").text
    (recorded / "edited.py").write_text(text)
    result = verify("edited.py", parts=[part])
    (finding,) = result.findings
    assert (finding.code, result.training) == ("training-differs", {part: "different"})
    assert said in finding.message
    assert at in text.splitlines()[finding.line - 1]


def test_without_the_data_what_needs_it_is_not_called_equal(recorded, cli, tmp_path):
    run = cli("verify", recorded / "new_old.py", recorded / "old.pth", "--expect", recorded / "old.json")
    assert run.code == 0, run.err
    assert "samples: not compared\noptimizer: equal\nschedule: equal\n" in run.out
    assert "trains as recorded" not in run.out


@pytest.mark.mmdet(3)
def test_what_fails_only_in_mmdets_own_tools_is_found(recorded, monkeypatch):
    monkeypatch.chdir(recorded)
    text = (recorded / "new_old.py").read_text()
    for change, said in (
        ("test_dataloader['dataset'].update(type='SomeonesDataset', ann_file='gone.txt')", "init_detector"),
        ("train_dataloader['drop_last'] = True", "mutually exclusive"),
    ):
        (recorded / "edited.py").write_text(f"{text}\n{change}\n")
        (error,) = [one for one in verify_config("edited.py").findings if one.severity == "error"]
        assert said in error.message


@pytest.mark.mmdet(3)
def test_the_recorder_records_on_3x_too(recorded, verify):
    words = ["record.py", "new_old.py", "old.pth", "images", "-o", "newer.json"]
    subprocess.run([sys.executable, *words], check=True)
    assert verify("new_old.py", "newer").training == dict.fromkeys(PARTS, "equal")
