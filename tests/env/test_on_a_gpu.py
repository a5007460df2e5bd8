"""Old and moved projects on a GPU, through mmdet's own tools. They are skipped where there is none."""

import pickle
import re
import shutil

import pytest

from mmmigrate import make_environment, migrate_project
from tests.env.conftest import free_port, run_in, tool
from tests.project.comparison import draw_dataset
from tests.project.fixtures import PLUGIN, write

pytestmark = [pytest.mark.env, pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="needs a GPU")]

# Ported parts, a carried RoI head with masks, and a carried head with its data, hook and optimizer.
CONFIGS = pytest.mark.parametrize("name", ["leaves", "masks", "everything"])
DETECT = """if True:
    import pickle, sys
    from mmdet.apis import inference_detector, init_detector
    config, weights, result = sys.argv[1:]
    models = [init_detector(config, weights, device=one) for one in ("cuda", "cpu")]
    found = [inference_detector(one, "data/0.png") for one in models]
    assert found[0].pred_instances.scores.is_cuda
    open(result, "wb").write(pickle.dumps([one.pred_instances.scores.tolist() for one in found]))
"""


@pytest.fixture(scope="module")
def old(tmp_path_factory, torch_python):
    folder = tmp_path_factory.mktemp("old")
    draw_dataset(write(folder / "project", PLUGIN) / "data")
    made = make_environment(folder / "project", output=folder / "env", source="2.28", python=torch_python())
    assert made.ran_on == "cuda", made.findings
    return folder / "project", made.python


@pytest.fixture(scope="module", params=["3.3", "3.5"])
def moved(request, old, tmp_path_factory, torch_python):
    folder = tmp_path_factory.mktemp("moved")
    migrate_project(old[0], output=folder / "project", to=request.param, mmdet=old[0].with_name("env"))
    made = make_environment(folder / "project", output=folder / "env", python=torch_python())
    assert made.ran_on == "cuda", made.findings
    return folder / "project", made.python


def train(project, python, name, work, *options, with_nccl=False):
    launch = ("-m", "torch.distributed.launch", "--master-addr=127.0.0.1", f"--master-port={free_port()}")
    words = (tool(python, "train"), f"configs/{name}.py", "--work-dir", work)
    log = run_in(
        python, *launch * with_nccl, *words, *["--launcher=pytorch"] * with_nccl, *options, cwd=project
    )
    losses = re.findall(r"\bloss: ([\w.]+)", log)
    assert "CUDA available: True" in log and re.search(r"memory: [1-9]", log), log[-3000:]
    assert losses and all(0 < float(loss) < 1e4 for loss in losses), losses
    return log


@CONFIGS
def test_an_old_project_trains_in_half_precision_and_resumes_with_nccl(name, old, tmp_path):
    half = ("--cfg-options", "fp16.loss_scale=8.0", "log_level=INFO", "workflow=[(train,1)]")
    assert "bbox_mAP" in train(*old, name, tmp_path, *half)
    more = ("runner.max_epochs=2", "dist_params.backend=nccl", "find_unused_parameters=True")
    log = train(*old, name, tmp_path, "--resume-from", tmp_path / "epoch_1.pth", *half, *more, with_nccl=True)
    assert "resumed epoch 1" in log and (tmp_path / "epoch_2.pth").exists()


@CONFIGS
def test_a_moved_project_does_too_and_detects_as_on_the_cpu(name, moved, tmp_path):
    assert "bbox_mAP" in train(*moved, name, tmp_path, "--amp")
    more = ("train_cfg.max_epochs=2", "env_cfg.dist_cfg.backend=nccl", "find_unused_parameters=True")
    again = ("--amp", "--resume", tmp_path / "epoch_1.pth", "--cfg-options", *more)
    assert "resumed epoch: 1" in train(*moved, name, tmp_path, *again, with_nccl=True)
    words = ("-c", DETECT, f"configs/{name}.py", tmp_path / "epoch_2.pth", tmp_path / "scores")
    run_in(moved[1], *words, cwd=moved[0], NVIDIA_TF32_OVERRIDE="0")
    on_gpu, on_cpu = pickle.loads((tmp_path / "scores").read_bytes())
    assert on_cpu and on_gpu == pytest.approx(on_cpu, abs=1e-4)


def test_the_proof_is_not_disturbed_by_a_gpu(old, moved):
    words = ("verify", "configs/everything.py", "--against", old[0], "--old-python", old[1])
    assert "proved: it detects and trains" in run_in(moved[1], "-m", "mmmigrate", *words, cwd=moved[0])
