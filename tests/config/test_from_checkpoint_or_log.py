"""The config that training left in a checkpoint or a log."""

import json
import os
import subprocess
import sys

import pytest

from mmmigrate import MigrateError, convert_weights, migrate_config
from tests.conftest import TARGET
from tests.trained import shapes
from tests.weights import handmade

CONFIG = "model = dict(type='RPN')\nrunner = dict(type='EpochBasedRunner', max_epochs=7)\ngpu_ids = [3]\n"
LOG = (
    "2022-05-01 10:00:00,1 - mmdet - INFO - Environment info:\nMMDetection: 2.24.1+abc\n"
    "2022-05-01 10:00:01,2 - mmdet - INFO - Config:\n{}\n2022-05-01 10:00:02,3 - mmdet - INFO - Start\n"
)
DETECT = """
import json, sys
from mmdet.apis import inference_detector, init_detector
found = inference_detector(init_detector(*sys.argv[1:3], device="cpu"), "shapes/images/val0.png")
if isinstance(found, list):
    rows = [[*row, label] for label, of_class in enumerate(found) for row in of_class.tolist()]
else:
    columns = (found.pred_instances.get(key).tolist() for key in ("bboxes", "scores", "labels"))
    rows = [[*box, *rest] for box, *rest in zip(*columns)]
print(json.dumps(sorted(rows, key=lambda row: -row[4])))
"""


def checkpoint(**meta):
    return handmade.zipped(dict(meta=meta, state_dict=handmade.tensors({"w": (2,)})))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("epoch_7.pth", checkpoint(config=CONFIG, mmdet_version="2.24.1")),
        ("train.log", LOG.format(CONFIG).encode()),
        ("resumed.log", (LOG.format("model = None") + LOG.format(CONFIG)).encode()),
        ("windows.log", LOG.format(CONFIG).replace("\n", "\r\n").encode("utf-16")),
        ("nohup.out", LOG.format(CONFIG).encode()),
        ("train.log.json", json.dumps(dict(config=CONFIG)).encode() + b'\n{"mode": "train"}\n'),
        ("pasted.py", f"/home/me/old.py\n{CONFIG}".encode()),
        ("chain.py", f"/c/base.py\n{CONFIG}\n/c/mine/old.py\n_base_ = '../base.py'\n".encode()),
    ],
)
def test_it_gives_what_the_config_itself_gives(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    (tmp_path / "old.py").write_text(CONFIG)
    found, expected = (migrate_config(tmp_path / one, to="3.3").text for one in (name, "old.py"))
    assert "max_epochs=7" in found
    assert found.split() == expected.split()


def test_a_finding_has_its_line_in_the_log(tmp_path):
    (tmp_path / "train.log").write_text(LOG.format(CONFIG))
    findings = migrate_config(tmp_path / "train.log", to="3.3").findings
    assert [one.line for one in findings if "gpu_ids" in one.message] == [6]


@pytest.mark.parametrize(("name", "content"), [("a.pth", checkpoint()), ("a.log", b"Epoch [1][50/99]\n")])
def test_a_file_without_one_says_what_else_to_name(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(MigrateError, match="holds no config") as caught:
        migrate_config(tmp_path / name)
    assert "log" in caught.value.finding.fix


@pytest.mark.fork
@pytest.mark.mmdet(3)
def test_a_lone_checkpoint_of_real_2x_detects_the_same(tmp_path, stack_python, cli):
    import numpy as np

    def run(python, *words):
        environment = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
        done = subprocess.run([python, *words], cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-2000:]
        return done.stdout.splitlines()[-1] if done.stdout else ""

    shapes.draw_dataset(tmp_path / "shapes")
    (tmp_path / "base.py").write_text(migrate_config(shapes.CONFIG, geometry="modern").text.split("\n", 1)[1])
    convert_weights(shapes.WEIGHTS, tmp_path / "start.pth", to="2.28")
    train = os.path.join(
        run(stack_python(2), "-c", "import mmdet; print(*mmdet.__path__)"), ".mim/tools/train.py"
    )
    options = "runner.max_epochs=1 load_from=start.pth optimizer.lr=1e-4 data.train.ann_file=shapes/val.json"
    options += " data.samples_per_gpu=10 checkpoint_config.interval=1"
    run(stack_python(2), train, "base.py", "--no-validate", "--cfg-options", *options.split())

    assert cli("config", "work/epoch_1.pth", "--to", TARGET, "-o", "new.py").code == 0
    assert cli("weights", "convert", "work/epoch_1.pth", "--to", TARGET, "-o", "new.pth").code == 0
    before = json.loads(run(stack_python(2), "-c", DETECT, "base.py", "work/epoch_1.pth"))
    assert before
    np.testing.assert_allclose(
        json.loads(run(sys.executable, "-c", DETECT, "new.py", "new.pth")), before, atol=0.01
    )
    for log in (tmp_path / "work").glob("2*.log*"):
        assert migrate_config(log, to=TARGET).text == (tmp_path / "new.py").read_text()
