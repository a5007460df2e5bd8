"""Each case trains on 2.28 as it was, and on the installed 3.x as it is moved."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from mmmigrate import migrate_project
from tests.conftest import TARGET
from tests.project.loop.cases import CASES, write_project

pytestmark = pytest.mark.mmdet(3)

SAMPLE = dict(epoch_order=pytest.mark.fork, iter_runner=(), accumulates=(), batch=(), device=())
NUMBER = re.compile(r"-?\d+\.\d+(?:e-?\d+)?|\d+e-\d+")


def train(python, project, results, *names):
    command = [python, Path(__file__).with_name("train.py"), results, *names]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True, timeout=1500)
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.fixture(scope="module")
def results(request, tmp_path_factory, stack_python):
    """Of all the cases that this session asks for."""
    tests = [one for one in request.session.items if one.module is request.module]
    asked = {one.callspec.params["name"] for one in tests}
    if any("RESULTS" in CASES[name][1] for name in asked):
        asked.add("counts")  # The others resume from its checkpoint.
    names, folder = [name for name in CASES if name in asked], tmp_path_factory.mktemp("loop")
    old, new, results = folder / "old", folder / "new", folder / "results"
    train(stack_python(2), write_project(old, names, results), results, *names)
    moved = migrate_project(old, output=new, to=TARGET, mmdet=Path(stack_python(2)).parents[1])
    in_two = [f"{one.callspec.params['name']}+" for one in tests if "two_processes" in one.name]
    train(sys.executable, new, results, *names, *in_two)
    return results, [one for one in moved.findings if one.severity == "error"]


def probes(folder):
    """What the case printed, as its words and its numbers."""
    text = (folder / "printed0.txt").read_text()
    assert "PROBE finished" in text, text[-3000:]
    lines = re.findall(r"PROBE (.*)", text)
    return [NUMBER.sub("#", line) for line in lines], [float(one) for one in NUMBER.findall(" ".join(lines))]


def assert_same_weights(old, new):
    import torch

    saved = sorted(one.name for one in old.glob("*.pth") if not one.name.startswith(("best", "latest")))
    assert saved
    for name in saved:
        before, after = (torch.load(side / name, weights_only=False)["state_dict"] for side in (old, new))
        before = {
            key: one for key, one in before.items() if not key.startswith("ema_")
        }  # 3.x has them apart.
        torch.testing.assert_close(
            dict(after), dict(before), atol=1e-4, rtol=1e-4, msg=f"{name}: {{}}".format
        )


def sampled(names, sample):
    return [pytest.param(name, marks=sample.get(name, pytest.mark.sweep)) for name in names]


@pytest.mark.parametrize("name", sampled(CASES, SAMPLE))
def test_it_prints_and_saves_the_same(name, results):
    folder, errors = results
    assert [one for one in errors if Path(one.file).stem in (name, f"own_{name}")] == []
    (words, numbers), (new_words, new_numbers) = (probes(folder / side / name) for side in ("old", "new"))
    assert new_words == words
    assert new_numbers == pytest.approx(numbers, rel=1e-3)
    assert_same_weights(folder / "old" / name, folder / "new" / name)


@pytest.mark.parametrize("name", sampled(["device", "iter_runner"], dict(device=())))
def test_two_processes_train_as_one_on_copies_of_an_image(name, results):
    """An epoch then has one step, and not two."""
    import torch

    old, new = results[0] / "old" / name, results[0] / "new" / f"{name}+"
    probes(new)
    if name == "iter_runner":
        assert_same_weights(old, new)
    else:
        first = torch.load(results[0] / f"{name}.pth")["state_dict"]
        last = torch.load(new / "epoch_3.pth", weights_only=False)["state_dict"]
        assert torch.equal(*(one["backbone.stages.0.conv.weight"] for one in (first, last)))
        assert not torch.equal(*(one["bbox_head.retina_cls.bias"] for one in (first, last)))


ELSEWHERE = """
import torch, mmengine.runner.runner as runners
from mmengine import Config
runners.get_device = lambda: torch.float64
runner = runners.Runner.from_cfg(Config({**Config.fromfile('configs/device.py'), 'work_dir': 'work'}))
runner.model.init_weights()
model = runner.model.to('meta')
tensors = model.prototypes, *model.teachers[0].parameters(), *model.parameters()
print({one.device.type for one in tensors}, {one.dtype for one in model.parameters()})
"""


@pytest.mark.parametrize("name", ["device"])
def test_all_of_a_model_follows_it_to_its_device(name, results):
    """float64 and `meta` stand in for a GPU."""
    printed = subprocess.check_output(
        [sys.executable, "-c", ELSEWHERE], cwd=results[0].parent / "new", text=True
    )
    assert printed.splitlines()[-1] == "{'meta'} {torch.float64}"
